"""Checks of grouping, ranking and conditions."""

from collections import defaultdict
from collections.abc import Iterator

from sqlglot import exp

from insightflow.sql.conditions import split_conjuncts
from insightflow.text2sql.column_formats import is_numeric_text
from insightflow.text2sql.resolved_query import ResolvedQuery, find_aggregates, find_local, get_clause_terms
from insightflow.text2sql.validation.defect import Defect


def check_ungrouped_columns(query: ResolvedQuery) -> Iterator[Defect]:
    """SQLite takes such a column from an arbitrary row, except beside a single MIN or MAX."""
    for select in query.tree.find_all(exp.Select):
        aggregates = [node for item in select.expressions for node in find_aggregates(item)]
        aggregates = [node for node in aggregates if node.parent_select is select]
        is_extreme_row = len(aggregates) == 1 and isinstance(aggregates[0], exp.Min | exp.Max)
        if select.args.get("group") or not aggregates or is_extreme_row:
            continue
        fixed_relations = {
            binding.relation
            for test in split_conjuncts(select.args.get("where"))
            if isinstance(test, exp.EQ) and test.find(exp.Literal)
            for binding in query.find_bindings(test)
        }
        for item in select.expressions:
            binding = query.get_binding(item.unalias())
            if binding and binding.relation not in fixed_relations:
                reason = f"{binding} is shown beside a figure for all rows, so its value is arbitrary."
                yield Defect("ungrouped_column", reason, "Add GROUP BY, or remove that column.")


def check_counted_conditions(query: ResolvedQuery) -> Iterator[Defect]:
    """COUNT counts every value that is not NULL, so it counts a false condition and an ELSE 0 too."""
    for count in query.tree.find_all(exp.Count):
        operand = count.this.unnest() if count.this else None
        has_default = isinstance(operand, exp.Case) and isinstance(operand.args.get("default"), exp.Literal)
        if has_default or isinstance(operand, exp.Predicate | exp.And):
            reason = f"{query.render_node(count)} counts the rows that fail its condition too."
            yield Defect("counted_condition", reason, "Use SUM(CASE WHEN condition THEN 1 ELSE 0 END).")


def check_rankings(query: ResolvedQuery) -> Iterator[Defect]:
    for select in query.tree.find_all(exp.Select):
        terms = get_clause_terms(select, "order")
        binding = query.get_binding(terms[0]) if terms and select.args.get("limit") else None
        if binding is None:
            continue
        column, where = binding.column, select.args.get("where")
        is_filtered = where is not None and binding in query.find_bindings(where)
        if column.has_nulls and not is_filtered and select.args["order"].expressions[0].args["nulls_first"]:
            fix = f"Add the condition {query.render_node(terms[0])} IS NOT NULL."
            yield Defect("null_ranking", f"Rows with no {binding} are ranked first.", fix)
        is_category = column.kind == "text" and not column.is_unique and not is_numeric_text(column)
        is_only_output = [query.get_binding(item.unalias()) for item in select.expressions] == [binding]
        if is_category and is_only_output and not select.args.get("distinct"):
            reason = f"{binding} is ranked alphabetically, and nothing is counted or measured."
            yield Defect(
                "alphabetical_ranking", reason, "To rank by frequency, GROUP BY it and ORDER BY COUNT(*)."
            )


def check_unsatisfiable_conditions(query: ResolvedQuery) -> Iterator[Defect]:
    """Explains an empty result."""
    for where in query.tree.find_all(exp.Where):
        required_values = defaultdict(set)
        for test in split_conjuncts(where):
            is_equality = isinstance(test, exp.EQ) and isinstance(test.expression, exp.Literal)
            if is_equality and (binding := query.get_binding(test.this)):
                required_values[binding].add(test.expression.name)
        for binding, values in required_values.items():
            if len(values) > 1:
                reason = f"{binding} is required to have two values in one row."
                yield Defect("contradiction", reason, "Use IN for either value, or INTERSECT for both.")
        for test in find_local(where, exp.In):
            subquery = test.args["query"].unnest() if test.args.get("query") else None
            if not isinstance(test.parent, exp.Not) or not isinstance(subquery, exp.Select):
                continue
            binding = query.get_binding(subquery.expressions[0].unalias())
            if binding and binding.column.has_nulls and not subquery.find(exp.Is):
                reason = f"{binding} has empty values, which make NOT IN false for every row."
                yield Defect("null_in_list", reason, "Use NOT EXISTS.")
