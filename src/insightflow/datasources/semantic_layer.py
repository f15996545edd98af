"""Validates a semantic layer (`Teaching`) against the database, and applies it to a catalog."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace

from sqlglot import exp

from insightflow.datasources.metrics import attach_metrics, build_metric_query, require_unique_names
from insightflow.datasources.schema_snapshot import SchemaSnapshot
from insightflow.datasources.structure import Structure
from insightflow.datasources.terms import validate_term_sql
from insightflow.datasources.visibility import resolve_visibility
from insightflow.errors import InsightFlowError, InvalidInput
from insightflow.schemas.databases import ColumnLesson, MetricDefinition, TableLesson, Teaching
from insightflow.sql.catalog import Catalog, Column, Join, Table, Term, VerifiedQuery
from insightflow.sql.guard import parse_query, render_sql, validate_query
from insightflow.sql.identifiers import build_identifier, get_schema, list_name_parts, quote_table
from insightflow.sql.query_rewriter import rewrite_query

_JOIN_SYNTAX_MESSAGE = "Write it as orders.customer_id = customers.id."


def validate_teaching(
    teaching: Teaching,
    before: Teaching,
    structure: Structure,
    snapshot: SchemaSnapshot,
    run_sql: Callable[[str], None],
) -> Teaching:
    """Return `teaching` with table and column names normalized to the database's spelling.

    An entry that is unchanged from `before` blocks no other edit, even if it no longer runs. The exception is
    a default filter that this edit would break.
    """
    entries = {}
    for name, entry in teaching.tables.items():
        key, columns = _normalize_names(name, entry, before, structure.catalog)
        if key in entries or len(columns) < len(entry.columns):
            raise InvalidInput(f"{key}, or one of its columns, is listed twice.")
        entries[key] = entry.model_copy(update={"columns": columns})
    require_unique_names(teaching.metrics)
    metrics = [_normalize_metric_table(metric, structure.catalog) for metric in teaching.metrics]
    teaching = teaching.model_copy(update={"tables": entries, "metrics": metrics})
    unchanged = [*before.joins, *before.verified, *before.metrics]
    edited = teaching.model_copy(
        update={
            "joins": [join for join in teaching.joins if join not in unchanged],
            "verified": [pair for pair in teaching.verified if pair not in unchanged],
            "metrics": [metric for metric in teaching.metrics if metric not in unchanged],
        }
    )
    catalog = attach_metrics(resolve_visibility(structure, teaching, snapshot).catalog, teaching.metrics)
    if errors := collect_errors(edited, catalog, run_sql):
        previous_errors = collect_errors(
            before, resolve_visibility(structure, before, snapshot).catalog, run_sql
        )
        for (label, text), reason in errors.items():
            if (label, text) not in previous_errors:
                raise InvalidInput(f"{label} cannot be used. {reason}")
    return teaching


def _normalize_metric_table(metric: MetricDefinition, catalog: Catalog) -> MetricDefinition:
    tables = catalog.find_tables(metric.table)
    return metric.model_copy(update={"table": tables[0].key}) if len(tables) == 1 else metric


def _normalize_names(
    name: str, entry: TableLesson, before: Teaching, catalog: Catalog
) -> tuple[str, dict[str, ColumnLesson]]:
    previous_entry = before.tables.get(name)
    try:
        table = resolve_table(name, catalog)
    except InvalidInput:
        if previous_entry is None:
            raise
        return name, entry.columns
    dropped_columns = {
        column
        for column in (previous_entry.columns if previous_entry else ())
        if not table.get_column(column)
    }
    return table.key, {
        column_name if column_name in dropped_columns else resolve_column(table, column_name): column_entry
        for column_name, column_entry in entry.columns.items()
    }


def collect_errors(
    teaching: Teaching, catalog: Catalog, run_sql: Callable[[str], None]
) -> dict[tuple[str, str], str]:
    """Return the error of each invalid filter, join, term, metric or query, keyed by label and text."""
    errors = {}

    def dry_run(query: exp.Query) -> None:
        """Run with LIMIT 0: the database detects errors that the guard cannot, such as mismatched types."""
        run_sql(rewrite_query(validate_query(render_sql(query.limit(0), catalog.dialect), catalog), catalog))

    @contextmanager
    def record_error(label: str, text: str) -> Iterator[None]:
        try:
            yield
        except InsightFlowError as error:
            errors[label, text] = error.message

    for key, entry in teaching.tables.items():
        if entry.default_filter and key in catalog.by_key:
            with record_error(f"The default filter of {key}", entry.default_filter):
                dry_run(build_filter_query(catalog.by_key[key], entry.default_filter, catalog))
    for condition in teaching.joins:
        with record_error(f"The join {condition}", condition):
            parse_join(condition, catalog)
    term_names = [name for term in teaching.terms for name in (term.name, *term.synonyms)]
    for term in teaching.terms:
        with record_error(f"The term “{term.name}”", term.meaning):
            validate_term_sql(term.meaning, term_names, catalog)
    for metric in teaching.metrics:
        with record_error(f"The metric “{metric.name}”", metric.model_dump_json()):
            dry_run(build_metric_query(metric, catalog))
    for pair in teaching.verified:
        with record_error(f"The query for “{pair.question}”", pair.sql):
            dry_run(validate_query(pair.sql, catalog))
    return errors


def apply_teaching(catalog: Catalog, teaching: Teaching) -> Catalog:
    """Joins, metrics and verified queries that no longer match the schema are omitted."""
    catalog = attach_metrics(catalog, teaching.metrics)
    joins, verified = [], []
    for condition in teaching.joins:
        with suppress(InsightFlowError):
            joins.append(parse_join(condition, catalog))
    for pair in teaching.verified:
        with suppress(InsightFlowError):
            verified.append(
                VerifiedQuery(pair.question, render_sql(validate_query(pair.sql, catalog), catalog.dialect))
            )
    preferred = {(join.table, join.columns, join.target) for join in joins}
    return replace(
        catalog,
        description=teaching.description,
        tables=tuple(
            _apply_table_entry(table, teaching.tables.get(table.key), catalog) for table in catalog.tables
        ),
        joins=(*joins, *(j for j in catalog.joins if (j.table, j.columns, j.target) not in preferred)),
        terms=tuple(Term(term.name, term.meaning, tuple(term.synonyms)) for term in teaching.terms),
        verified=tuple(verified),
    )


def format_join_condition(join: Join, catalog: Catalog) -> str:
    """Return `join` in the syntax of `Teaching.joins`."""

    def format_column(key: str, column: str) -> str:
        table = catalog.by_key[key]
        parts = [*list_name_parts(table, catalog.dialect), column]
        return ".".join(build_identifier(part, catalog.dialect).sql(catalog.dialect) for part in parts)

    pairs = zip(join.columns, join.target_columns, strict=True)
    return " AND ".join(f"{format_column(join.table, a)} = {format_column(join.target, b)}" for a, b in pairs)


def _apply_table_entry(table: Table, entry: TableLesson | None, catalog: Catalog) -> Table:
    if entry is None:
        return table
    condition, is_broken = entry.default_filter, False
    if condition:
        try:
            condition = render_sql(
                build_filter_query(table, condition, catalog).args["where"].this, catalog.dialect
            )
        except InsightFlowError:
            is_broken = True
    return replace(
        table,
        description=entry.description or table.description,
        default_filter=condition or None,
        has_broken_filter=is_broken,
        columns=tuple(_apply_column_entry(c, entry.columns.get(c.name)) for c in table.columns),
    )


def _apply_column_entry(column: Column, entry: ColumnLesson | None) -> Column:
    if entry is None:
        return column
    description = entry.description or column.description
    return replace(column, description=description, accepted_values=tuple(entry.accepted_values))


def resolve_table(name: str, catalog: Catalog) -> Table:
    matches = [catalog.by_key[name]] if name in catalog.by_key else catalog.resolve_dotted_name(name)
    if len(matches) > 1:
        raise InvalidInput(
            f"{name} could be {' or '.join(table.key for table in matches)}. Qualify it with its schema."
        )
    if not matches:
        raise InvalidInput(f"There is no table named {name} in {catalog.source}.")
    return matches[0]


def resolve_column(table: Table, name: str) -> str:
    if not (column := table.get_column(name)):
        raise InvalidInput(f"There is no column named {name} in {table.key}.")
    return column.name


def build_filter_query(table: Table, condition: str, catalog: Catalog) -> exp.Query:
    sql = f"SELECT 1 FROM {quote_table(table, catalog.dialect)} WHERE {condition}"
    query = validate_query(sql, catalog)
    # SQLite reads a quoted name that matches no column as a string, which would make the filter a constant.
    if _count_column_predicates(query) < _count_column_predicates(parse_query(sql, catalog.dialect)):
        raise InvalidInput(f"A quoted name in it is not a column of {table.key}.")
    if {clause.arg_key for clause in query.iter_expressions()} != {"expressions", "from_", "where"}:
        raise InvalidInput("It must be one condition, such as status = 'paid'.")
    return query


def _count_column_predicates(query: exp.Query) -> int:
    """Count the comparisons that read a column, and the columns that are conditions by themselves."""
    predicates = sum(predicate.find(exp.Column) is not None for predicate in query.find_all(exp.Predicate))
    return predicates + sum(
        column.find_ancestor(exp.Predicate) is None for column in query.find_all(exp.Column)
    )


def parse_join(condition: str, catalog: Catalog) -> Join:
    selects = parse_query(f"SELECT {condition}", catalog.dialect).selects
    if len(selects) != 1:
        raise InvalidInput(_JOIN_SYNTAX_MESSAGE)
    [tree] = selects
    sides: list[list[tuple[str, str]]] = []
    for pair in tree.flatten() if isinstance(tree, exp.And) else [tree]:
        columns = [side for side in pair.iter_expressions() if isinstance(side, exp.Column) and side.table]
        if not isinstance(pair, exp.EQ) or len(columns) != 2:
            raise InvalidInput(_JOIN_SYNTAX_MESSAGE)
        tables = [resolve_table(".".join(filter(None, (get_schema(c), c.table))), catalog) for c in columns]
        side = [(table.key, resolve_column(table, c.name)) for table, c in zip(tables, columns, strict=True)]
        sides.append(side[::-1] if sides and side[0][0] != sides[0][0][0] else side)
    if len({(left[0], right[0]) for left, right in sides}) != 1:
        raise InvalidInput("It must join just two tables.")
    ends = [(side[0][0], tuple(name for _, name in side)) for side in zip(*sides, strict=True)]
    # Regardless of operand order, the target is the side whose columns are unique.
    ends.sort(key=lambda end: _rank_uniqueness(catalog.by_key[end[0]], end[1]))
    return Join(*ends[0], *ends[1], "taught")


def _rank_uniqueness(table: Table, names: tuple[str, ...]) -> tuple[bool, bool]:
    return set(names) == set(table.primary_key), any(c.is_unique for c in table.columns if c.name in names)
