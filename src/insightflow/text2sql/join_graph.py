"""Paths between tables along declared, inferred and taught keys."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from functools import lru_cache

from insightflow.sql.catalog import Catalog, Join

MAX_PATH_LENGTH = 4

type JoinPath = tuple[Join, ...]
type ColumnKey = tuple[str, str]  # table key, column name


class JoinGraph:
    def __init__(self, catalog: Catalog) -> None:
        self._edges: dict[str, list[tuple[str, Join]]] = defaultdict(list)
        self._targets: dict[ColumnKey, set[ColumnKey]] = defaultdict(set)
        for join in sorted(catalog.joins, key=lambda join: join.origin != "taught"):
            self._edges[join.table].append((join.target, join))
            if join.target != join.table:
                self._edges[join.target].append((join.table, join))
            for column, target_column in zip(join.columns, join.target_columns, strict=True):
                self._targets[join.table, column].add((join.target, target_column))

    def get_foreign_keys(self, table_key: str) -> list[Join]:
        return [join for _, join in self._edges.get(table_key, ()) if join.table == table_key]

    def get_neighbors(self, table_key: str) -> list[str]:
        return [neighbor for neighbor, _ in self._edges.get(table_key, ())]

    def get_referenced_columns(self, column: ColumnKey) -> set[ColumnKey]:
        """Return `column` and every column that it references, directly or transitively."""
        referenced = frontier = {column}
        while frontier := {target for key in frontier for target in self._targets.get(key, ())} - referenced:
            referenced = referenced | frontier
        return referenced

    def find_shortest_path(self, start_keys: Collection[str], goal_key: str) -> JoinPath | None:
        """A taught join wins a tie."""
        return next(iter(self.list_shortest_paths(start_keys, goal_key)), None)

    def list_shortest_paths(self, start_keys: Collection[str], goal_key: str) -> list[JoinPath]:
        """Breadth-first search from any of `start_keys`. It keeps two paths to a table, to show a tie."""
        paths: dict[str, list[JoinPath]] = {key: [()] for key in start_keys}
        frontier = paths
        for _ in range(MAX_PATH_LENGTH):
            if goal_key in paths:
                break
            reached: dict[str, list[JoinPath]] = defaultdict(list)
            for key, prefixes in frontier.items():
                for neighbor, join in self._edges.get(key, ()):
                    if neighbor not in paths:
                        reached[neighbor] = [*reached[neighbor], *((*each, join) for each in prefixes)][:2]
            paths, frontier = paths | reached, reached
        return paths.get(goal_key, [])

    def iter_to_one_paths(self, start_key: str, goal_key: str, prefix: JoinPath = ()) -> Iterator[JoinPath]:
        """Yield every acyclic chain of many-to-one keys from `start_key` to `goal_key`."""
        for join in self.get_foreign_keys(start_key):
            path = (*prefix, join)
            if any(join.target == step.table for step in path):
                continue
            if join.target == goal_key:
                yield path
            elif len(path) < MAX_PATH_LENGTH - 1:
                yield from self.iter_to_one_paths(join.target, goal_key, path)


@lru_cache(maxsize=32)
def get_join_graph(catalog: Catalog) -> JoinGraph:
    return JoinGraph(catalog)
