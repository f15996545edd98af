"""Adds each table's taught default filter to a query."""

from dataclasses import dataclass

from sqlglot import exp

from insightflow.sql.catalog import Table
from insightflow.sql.conditions import split_conjuncts
from insightflow.sql.guard import parse_query
from insightflow.sql.resolver import Relation
from insightflow.text2sql.resolved_query import ResolvedQuery, find_local, get_from_items


@dataclass(frozen=True)
class FilterUse:
    table: Table
    condition: str
    is_applied: bool  # False: the query selects its own values of the condition's column


def apply_default_filters(query: ResolvedQuery) -> list[FilterUse]:
    """Modify `query.tree` in place. Each conjunct of a filter is applied or overridden independently."""
    uses = []
    additions: list[tuple[exp.Select, exp.Expr, exp.Expr]] = []
    for select in query.tree.find_all(exp.Select):
        for item, relation, table in query.get_tables(select):
            if not table.default_filter:
                continue
            where = parse_query(f"SELECT 1 WHERE {table.default_filter}", query.catalog.dialect)
            existing = [_qualify_condition(test, None) for test in split_conjuncts(select.args.get("where"))]
            selected_columns = _find_selected_columns(query, relation)
            qualifier = relation.name if len(get_from_items(select)) > 1 else None
            missing = []
            for condition in split_conjuncts(where.args["where"]):
                columns = {column.name for column in find_local(condition, exp.Column)}
                is_overridden = not selected_columns.isdisjoint(columns)
                is_present = is_overridden and _qualify_condition(condition, None) in existing
                uses.append(FilterUse(table, query.render_node(condition), is_present or not is_overridden))
                if not is_overridden:
                    missing.append(_qualify_condition(condition, qualifier))
            if missing:
                additions.append((select, item, exp.and_(*missing)))
    for select, item, condition in additions:
        add_table_condition(select, item, condition)
    return list(dict.fromkeys(uses))


def _find_selected_columns(query: ResolvedQuery, relation: Relation) -> set[str]:
    """Return the columns of `relation` for which the query names values. An exclusion does not count."""
    names = set()
    for column in query.tree.find_all(exp.Column):
        binding, test = query.get_binding(column), column.parent
        if binding is None or binding.relation is not relation or test is None:
            continue
        is_negated = isinstance(test.parent, exp.Not) or bool(test.args.get("negate"))
        has_constant = any(isinstance(node, exp.Literal | exp.Boolean) for node in test.iter_expressions())
        is_flag = isinstance(test, exp.Where | exp.Connector | exp.Not | exp.Is)
        if is_flag or (isinstance(test, exp.EQ | exp.In) and has_constant and not is_negated):
            names.add(binding.column.name)
    return names


def _qualify_condition(condition: exp.Expr, qualifier: exp.Identifier | None) -> exp.Expr:
    condition = condition.copy()
    for column in find_local(condition, exp.Column):
        column.set("table", qualifier.copy() if qualifier else None)
        column.set("db", None)
        column.set("catalog", None)
    return condition


def add_table_condition(select: exp.Select, item: exp.Expr, condition: exp.Expr) -> None:
    """In WHERE, a condition on the nullable side of an outer join would drop the unmatched rows."""
    join = item.parent if isinstance(item.parent, exp.Join) else None
    has_right_join = any(other.side in ("RIGHT", "FULL") for other in select.args.get("joins") or ())
    if not has_right_join and not (join and join.side):
        select.where(condition, copy=False)
    elif not has_right_join and join and join.args.get("on"):
        join.on(condition, copy=False)
    else:
        alias = item.args.get("alias") or exp.TableAlias(this=item.this.copy())
        filtered = exp.select("*").from_(item.copy()).where(condition)
        item.replace(exp.Subquery(this=filtered, alias=alias.copy()))
