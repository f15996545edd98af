"""Rewrites a validated query into the SQL that is executed, which reads no hidden column or row."""

from collections import defaultdict

from sqlglot import exp

from insightflow.errors import Refused
from insightflow.sql.catalog import Catalog, Table
from insightflow.sql.guard import parse_query, render_sql, validate_query
from insightflow.sql.identifiers import build_identifier, set_schema
from insightflow.sql.resolver import Relation, Resolution
from insightflow.sql.warehouse_syntax import make_empty_aggregates_null

# No engine pushes a predicate below a LIMIT, so the caller's expressions never see a filtered-out row.
_BARRIER_LIMIT = 10**18


def rewrite_query(validated: exp.Query, catalog: Catalog, *, row_limit: int = _BARRIER_LIMIT) -> str:
    """Replace each table that has hidden columns or a row filter with a subquery of its visible part.

    This covers `*`, NATURAL JOIN, whole-row references and aliases that shadow a hidden name.
    """
    _check_round_trip(validated, catalog)
    tree = validated.copy()
    replace_tables(tree, catalog, row_limit=row_limit)
    if catalog.dialect == "clickhouse":
        make_empty_aggregates_null(tree)
    return render_sql(tree, catalog.dialect)


def replace_tables(
    tree: exp.Query, catalog: Catalog, *, row_limit: int = _BARRIER_LIMIT, target: exp.Table | None = None
) -> None:
    """Rewrite `tree` in place, apart from the `target` of a write. `row_limit` applies to filtered tables."""
    resolution = Resolution(tree, catalog)
    tables = [(node, resolution.relations[id(node)]) for node in tree.find_all(exp.Table)]
    if any(relation.table and relation.table.row_source for _, relation in tables):
        _rename_ctes(tree, [node for node, relation in tables if not relation.table])
    uses_by_relation: dict[Relation | None, list[exp.Column]] = defaultdict(list)
    for column in tree.find_all(exp.Column):
        uses_by_relation[resolution.columns.get(id(column), [None])[0]].append(column)
    for node, relation in tables:
        if relation.table and relation.table.has_broken_filter:
            raise Refused(
                f"The default filter of {relation.table.key} no longer fits the table. "
                "An admin must edit or remove it before the table can be queried."
            )
        if not relation.table:
            continue
        check_readable(relation.table)
        row_source = relation.table.row_source
        if node is target or not (relation.table.has_hidden or row_source):
            continue
        uses = uses_by_relation[relation]
        if catalog.dialect != "sqlite" and node.parent_select:
            _extend_group_by(node.parent_select, relation, uses, catalog)
        for column in uses:
            set_schema(column, None, catalog.dialect)
        subquery = exp.Subquery(
            alias=node.args.pop("alias", None) or exp.TableAlias(this=node.this.copy()),
            joins=node.args.pop("joins", None),
        )
        node.replace(subquery)
        visible = [exp.Column(this=build_identifier(c.name, catalog.dialect)) for c in relation.table.columns]
        source: exp.Expr = node
        if row_source:
            subquery.set("sample", node.args.get("sample"))
            # Verbatim SQL. Trino's generator rejects a Subquery node that holds no query.
            name = render_sql(node.this, catalog.dialect)
            source = exp.Var(this=f"({row_source.sql} LIMIT {row_limit}) AS {name}")
        subquery.set("this", exp.Select(expressions=visible, from_=exp.From(this=source)))


def check_readable(table: Table) -> None:
    if table.row_source and table.row_source.error:
        raise Refused(f"Your grant on {table.key} cannot be applied. {table.row_source.error} Ask an admin.")


def _rename_ctes(tree: exp.Query, references: list[exp.Table]) -> None:
    """A CTE could otherwise shadow a table that a row filter reads."""
    new_names: dict[str, str] = {}
    for cte in tree.find_all(exp.CTE):
        new_name = new_names.setdefault(cte.alias, f"insightflow_cte_{len(new_names)}")
        cte.args["alias"].set("this", exp.to_identifier(new_name))
    for node in references:
        if isinstance(node.this, exp.Identifier):  # not a table function
            new_name = new_names[node.name]
            node.set("alias", node.args.get("alias") or exp.TableAlias(this=node.this))
            node.set("this", exp.to_identifier(new_name))


def _extend_group_by(
    select: exp.Select, relation: Relation, uses: list[exp.Column], catalog: Catalog
) -> None:
    """Grouping by a primary key allows selecting the table's other columns, but a subquery has no key."""
    group = select.args.get("group")
    if not (group and relation.table and relation.table.primary_key and relation.name):
        return
    terms = [
        select.expressions[term.to_py() - 1].unalias()
        if term.is_int and 0 < term.to_py() <= len(select.expressions)
        else term
        for term in group.expressions
    ]
    grouped = {column.name for column in uses if any(column is term for term in terms)}
    if not grouped >= set(relation.table.primary_key):
        return
    names = [column.name for column in uses if not column.find_ancestor(exp.AggFunc)]
    if select.is_star:
        names = [column.name for column in relation.table.columns]
    for name in dict.fromkeys(names):
        if name not in grouped:
            column = exp.Column(this=build_identifier(name, catalog.dialect), table=relation.name.copy())
            group.append("expressions", column)


def _check_round_trip(tree: exp.Query, catalog: Catalog) -> None:
    """sqlglot renders some strings (date units, JSON paths) unescaped. Refuse any that would become SQL."""

    def collect_names(query: exp.Query) -> set[tuple[str, str]]:
        return {(node.key, node.name) for node in query.find_all(exp.Table, exp.Column)}

    sql = render_sql(tree, catalog.dialect)
    reparsed = validate_query(sql, catalog)
    if (
        collect_names(reparsed) - collect_names(tree)
        or len(list(reparsed.find_all(exp.Table))) != len(list(tree.find_all(exp.Table)))
        or (any(marker in sql for marker in ("--", "/*", "#")) and _has_comment(sql, catalog))
    ):
        raise Refused("A quoted value in the query cannot be passed on safely.")


def _has_comment(sql: str, catalog: Catalog) -> bool:
    return any(node.comments for node in parse_query(sql, catalog.dialect).walk())
