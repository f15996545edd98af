"""The relations of a query, and the columns that join them."""

from dataclasses import dataclass

from sqlglot import exp

from insightflow.sql.catalog import Catalog
from insightflow.sql.conditions import split_conjuncts
from insightflow.sql.resolver import Output, Relation, Resolution


@dataclass(frozen=True)
class JoinLink:
    """An equi-join on one column of each relation. If `is_many_to_one`, `target` is the "one" side."""

    source: Relation
    column: str
    target: Relation
    target_column: str
    is_many_to_one: bool


class QueryRelations:
    def __init__(self, tree: exp.Expr, catalog: Catalog) -> None:
        self._resolution = Resolution(tree, catalog)
        self._joins = catalog.joins
        self._sources: dict[int, list[tuple[exp.Expr, Relation]]] = {}  # by the id of a SELECT

    def list_sources(self, select: exp.Expr) -> list[tuple[exp.Expr, Relation]]:
        if id(select) not in self._sources:
            nodes = select.dfs(prune=lambda node: isinstance(node, exp.Select) and node is not select)
            relations = self._resolution.relations
            self._sources[id(select)] = [(n, relations[id(n)]) for n in nodes if id(n) in relations]
        return list(self._sources[id(select)])

    def list_relations(self, select: exp.Expr | None) -> list[Relation]:
        return [relation for _, relation in self.list_sources(select)] if select else []

    def resolve_column(self, node: exp.Expr) -> tuple[Relation | None, Output | None]:
        return self._resolution.columns.get(id(node), (None, None))

    def is_correlated(self, select: exp.Select) -> bool:
        inside = {self._resolution.relations.get(id(node)) for node in select.walk()}
        return any(self.resolve_column(column)[0] not in inside for column in select.find_all(exp.Column))

    def list_joins(self, select: exp.Select) -> list[exp.Join]:
        return [join for join in select.find_all(exp.Join, bfs=False) if join.parent_select is select]

    def get_link(self, condition: exp.Expr, select: exp.Select) -> JoinLink | None:
        if not isinstance(condition, exp.EQ):
            return None
        (left, _), (right, _) = self.resolve_column(condition.left), self.resolve_column(condition.right)
        if left and right and left is not right and {left, right} <= set(self.list_relations(select)):
            return self._orient_link(left, condition.left.name, right, condition.right.name)
        return None

    def list_links(self, select: exp.Select) -> list[JoinLink]:
        links, relations = [], self.list_relations(select)
        conditions = []
        for join in self.list_joins(select):
            conditions += split_conjuncts(join.args.get("on"))
            joined = self.list_relations(join.this)
            for name in (shared.name for shared in join.args.get("using") or ()):
                owners = [r for r in relations if any(o.name and o.name.name == name for o in r.outputs)]
                if right := next((relation for relation in owners if relation in joined), None):
                    links.append(self._orient_link(owners[0], name, right, name))
        conditions += split_conjuncts(select.args.get("where"))
        return links + [link for condition in conditions if (link := self.get_link(condition, select))]

    def get_grain(self, select: exp.Select) -> Relation | None:
        """The relation that sets the join's grain: the only one that no other relation refers to."""
        targets = {link.target for link in self.list_links(select) if link.is_many_to_one}
        unreferenced = [relation for relation in self.list_relations(select) if relation not in targets]
        return unreferenced[0] if len(unreferenced) == 1 else None

    def _orient_link(self, left: Relation, left_column: str, right: Relation, right_column: str) -> JoinLink:
        candidates = [
            JoinLink(left, left_column, right, right_column, is_many_to_one=True),
            JoinLink(right, right_column, left, left_column, is_many_to_one=True),
        ]
        for test in (self._is_known, _targets_primary_key):
            for link in filter(test, candidates):
                return link
        return JoinLink(left, left_column, right, right_column, is_many_to_one=False)

    def _is_known(self, link: JoinLink) -> bool:
        keys = [relation.table and relation.table.key for relation in (link.source, link.target)]
        return any(
            [join.table, join.target] == keys
            and (link.column, link.target_column) in zip(join.columns, join.target_columns, strict=True)
            for join in self._joins
        )


def _targets_primary_key(link: JoinLink) -> bool:
    return link.target.table is not None and link.target.table.primary_key == (link.target_column,)
