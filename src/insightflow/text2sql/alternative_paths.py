"""Finds the other key paths by which a query could have joined the same two tables."""

from dataclasses import dataclass

from sqlglot import exp

from insightflow.sql.explain.wording import get_row_noun, humanize_name, join_phrases
from insightflow.text2sql.join_graph import JoinPath
from insightflow.text2sql.resolved_query import ResolvedQuery

MAX_ALTERNATIVES = 4


@dataclass(frozen=True)
class AlternativePaths:
    caveat: str
    labels: list[str]  # one per path that was not used


def find_alternative_paths(query: ResolvedQuery) -> AlternativePaths | None:
    select, graph = query.tree, query.join_graph
    if not isinstance(select, exp.Select) or (start := query.get_grain_table(select)) is None:
        return None
    used_keys = {binding.key for binding in query.find_bindings(select)}
    outputs = [binding for item in select.expressions for binding in query.find_bindings(item)]
    goal_keys = [
        *(key for binding in outputs for key, _ in sorted(graph.get_referenced_columns(binding.key))),
        *(table.key for _, _, table in query.get_tables(select)),
    ]
    for goal_key in dict.fromkeys(goal_keys):
        paths: dict[str, JoinPath] = {}
        used_label = None
        for path in sorted(graph.iter_to_one_paths(start.key, goal_key), key=len):
            label = _label_path(path, query)
            if used_label is None and all((join.table, join.columns[0]) in used_keys for join in path):
                used_label, paths[label] = label, path
            paths.setdefault(label, path)
        if used_label is None or any(join.origin == "taught" for join in paths[used_label]):
            continue
        is_direct = len(paths.pop(used_label)) == 1  # only another direct key competes with a direct key
        if labels := [label for label, path in paths.items() if len(path) == 1 or not is_direct]:
            labels = labels[:MAX_ALTERNATIVES]
            goal = get_row_noun(query.catalog.by_key[goal_key].name)
            caveat = (
                f"Each row of {humanize_name(start.name)} is matched to its {goal} through {used_label}; "
                f"it could also go through {join_phrases(labels, 'or')}."
            )
            return AlternativePaths(caveat, labels)
    return None


def _label_path(path: JoinPath, query: ResolvedQuery) -> str:
    last = path[-1]
    name = query.catalog.by_key[last.table].name if len(path) > 1 else last.columns[0]
    return humanize_name(name).removesuffix(" id")
