"""Runs each input of a cross-source query under its source's guard, then the outer query in a workspace."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path, PurePath
from threading import Event

from sqlglot import exp

from insightflow.auth.callers import Caller
from insightflow.datasources.access import PreparedQuery, SourceAccess, SourceHandle
from insightflow.datasources.cross_source.document_tables import DocumentTableStore, load_text_table
from insightflow.datasources.cross_source.keys import describe_unmatched_keys, list_key_checks
from insightflow.datasources.cross_source.staging import NULL_TYPE, StagedTable, build_staging_task
from insightflow.datasources.engines.base import MEGABYTE, Engine, build_disk_error
from insightflow.datasources.engines.workspace import Workspace
from insightflow.datasources.percentages import find_percent_columns
from insightflow.datasources.quantities import find_quantity_columns
from insightflow.datasources.result_warnings import list_warnings
from insightflow.datasources.results import build_result
from insightflow.datasources.structure import classify_type
from insightflow.datasources.workers.encoders import encode_page, encode_rows
from insightflow.datasources.workers.limiter import ConcurrencyLimiter
from insightflow.datasources.workers.pool import WorkerPool
from insightflow.datasources.workers.protocol import Task
from insightflow.db.query_inputs import USAGE, DocumentInput, Input, SourceInput, list_inputs, replace_inputs
from insightflow.errors import InvalidInput, NotFound, Refused, TooLarge, Unavailable
from insightflow.schemas.answers import COMBINED_SOURCE, Query, QueryInput
from insightflow.settings import Settings
from insightflow.sql.catalog import Catalog, Column, Table
from insightflow.sql.explain import explain_query
from insightflow.sql.guard import parse_query, render_sql, validate_query
from insightflow.sql.identifiers import generate_unique_name, quote_identifier, quote_table
from insightflow.sql.query_rewriter import rewrite_query

MAX_INPUTS = 10
MAX_KEY_CHECKS = 20
_SCHEMA = "inputs"  # keeps the inputs' names apart from those of common table expressions


@dataclass(frozen=True)
class _LoadedInput:
    summary: QueryInput
    staged: StagedTable
    warnings: Sequence[str]
    percent_columns: Sequence[int]
    quantity_columns: Sequence[int] = ()
    source: SourceHandle | None = None


@dataclass(frozen=True)
class OpenWorkspace:
    engine: Workspace
    query: PreparedQuery
    inputs: Sequence[_LoadedInput]


class CrossSourceService:
    def __init__(
        self,
        settings: Settings,
        access: SourceAccess,
        pool: WorkerPool,
        limiter: ConcurrencyLimiter,
        documents: DocumentTableStore | None,
    ) -> None:
        self._settings, self._access, self._pool = settings, access, pool
        self._limiter, self._documents = limiter, documents

    def run_query(self, caller: Caller, sql: str, cancelled: Event) -> Query:
        settings = self._settings
        encode = partial(encode_page, max_rows=settings.query_rows, max_bytes=settings.query_bytes)
        with self.open_workspace(caller, sql, settings.query_seconds, cancelled) as workspace:
            query, inputs = workspace.query, workspace.inputs
            task = Task(workspace.engine, query.rewritten_sql, settings.query_seconds, encode)
            (page,) = self._pool.run_task(task, cancelled)
            result = build_result(query, page)
            result.warnings = [warning for each in inputs for warning in each.warnings]
            self._add_unmatched_keys(result, workspace, cancelled)
        quantities = [each.staged.columns[index] for each in inputs for index in each.quantity_columns]
        result.quantity_columns = find_quantity_columns(query.tree, quantities)
        result.sql, result.inputs = sql, [each.summary for each in inputs]
        return result

    @contextmanager
    def open_workspace(
        self, caller: Caller, sql: str, timeout_seconds: float, cancelled: Event
    ) -> Iterator[OpenWorkspace]:
        """Stage every input in full. `timeout_seconds` applies to each."""
        parse_query(sql, "duckdb")
        if not (items := list_inputs(sql)):
            raise InvalidInput(USAGE)
        if len(items) > MAX_INPUTS:
            raise TooLarge(f"The query has {len(items)} inputs; the limit is {MAX_INPUTS}.")
        with self._pool.create_shared_directory() as directory:
            inputs: dict[Input, _LoadedInput] = {}
            tables: dict[Input, Table] = {}
            for index, item in enumerate(items):
                path = directory / f"{index}.parquet"
                loaded = inputs[item] = (
                    self._load_source(caller, item, path, timeout_seconds, cancelled)
                    if isinstance(item, SourceInput)
                    else self._load_document(caller, item, path, cancelled)
                )
                tables[item] = _build_table(loaded, [table.name for table in tables.values()])
                megabytes = self._settings.query_disk_megabytes
                if sum(each.stat().st_size for each in directory.iterdir()) > megabytes * MEGABYTE:
                    raise build_disk_error(megabytes)
            catalog = Catalog(COMBINED_SOURCE, "duckdb", tuple(tables.values()))
            tree = validate_query(
                replace_inputs(sql, lambda item: quote_table(tables[item], "duckdb")), catalog
            )
            views = [_build_view(tables[item], inputs[item].staged) for item in items]
            yield OpenWorkspace(
                Workspace(directory, [f"CREATE SCHEMA {_SCHEMA}", *views]),
                PreparedQuery(tree, catalog, rewrite_query(tree, catalog)),
                list(inputs.values()),
            )

    def _load_source(
        self, caller: Caller, item: SourceInput, path: Path, timeout_seconds: float, cancelled: Event
    ) -> _LoadedInput:
        settings, record = self._settings, self._access.get_record(caller, item.source)
        try:
            with (
                self._access.open_source(caller, record) as source,
                self._limiter.acquire(
                    record.id, settings.source_concurrency, settings.query_seconds, cancelled
                ),
            ):
                query = source.prepare_query(item.sql)
                with source.redact_errors(query):
                    staged = self._stage_query(
                        source.engine, query.rewritten_sql, path, timeout_seconds, cancelled
                    )
        except (InvalidInput, Refused, TooLarge, Unavailable) as error:
            error.message = f"In the query on {record.name}: {error.message}"
            error.args = (error.message,)
            raise
        summary = QueryInput(
            name=record.name,
            sql=render_sql(query.tree, query.catalog.dialect),
            reading=explain_query(query.tree, query.catalog),
            row_count=staged.row_count,
        )
        return _LoadedInput(
            summary,
            staged,
            list_warnings(query.tree, query.catalog),
            find_percent_columns(query.tree, query.catalog),
            find_quantity_columns(query.tree),
            source,
        )

    def _load_document(
        self, caller: Caller, item: DocumentInput, path: Path, cancelled: Event
    ) -> _LoadedInput:
        if self._documents is None:
            raise NotFound("There is no such document.")
        settings = self._settings
        text_table = self._documents.get_table(caller, item.document_id, item.table_number)
        engine, table, notes = load_text_table(
            text_table, path.with_suffix(".duckdb"), settings.spreadsheet_bytes
        )
        sql = f"SELECT * FROM {quote_table(table, 'duckdb')}"
        staged = self._stage_query(engine, sql, path, settings.query_seconds, cancelled)
        summary = QueryInput(
            name=text_table.document,
            document_id=item.document_id,
            reading=text_table.description,
            row_count=staged.row_count,
        )
        percent_columns = [index for index, column in enumerate(table.columns) if column.is_percent]
        return _LoadedInput(summary, staged, notes, percent_columns)

    def _stage_query(
        self, engine: Engine, sql: str, path: Path, timeout_seconds: float, cancelled: Event
    ) -> StagedTable:
        task = build_staging_task(engine, sql, timeout_seconds, path)
        (staged,) = self._pool.run_task(task, cancelled)
        return replace(staged, columns=deduplicate_names(staged.columns))

    def _add_unmatched_keys(self, result: Query, workspace: OpenWorkspace, cancelled: Event) -> None:
        checks = list_key_checks(workspace.query.tree, workspace.query.catalog)
        is_complete = len(checks) <= MAX_KEY_CHECKS
        for check in checks[:MAX_KEY_CHECKS]:
            task = Task(workspace.engine, check.sql, self._settings.query_seconds, encode_rows)
            try:
                (rows,) = self._pool.run_task(task, cancelled)
            except InvalidInput, TooLarge, Unavailable:  # a lateral join, or a resource limit
                is_complete = False
                continue
            result.unmatched_keys += [check.build_report(rows)] if rows else []
        result.warnings += map(describe_unmatched_keys, result.unmatched_keys)
        if not is_complete:
            result.warnings.append("Not every join could be checked for keys that have no match.")


def deduplicate_names(names: Sequence[str]) -> list[str]:
    """Number the repeats of a column name. DuckDB compares names without case."""
    unique: dict[str, str] = {}
    for name in names:
        if not name or name.casefold() in unique:
            name = generate_unique_name(name or "column", {*unique, *map(str.casefold, names)})
        unique[name.casefold()] = name
    return list(unique.values())


def _build_table(loaded: _LoadedInput, existing_names: Sequence[str]) -> Table:
    summary, staged = loaded.summary, loaded.staged
    columns = tuple(
        Column(name, sql_type, classify_type(sql_type), is_percent=index in loaded.percent_columns)
        for index, (name, sql_type) in enumerate(zip(staged.columns, staged.types, strict=True))
    )
    name = PurePath(summary.name).stem if summary.document_id else summary.name
    return Table(_SCHEMA, generate_unique_name(name, existing_names), columns)


def _build_view(table: Table, staged: StagedTable) -> str:
    """An untyped NULL fits any use, so an input with no rows does not fail the outer query."""
    columns = ", ".join(
        f"{'NULL' if column.type == NULL_TYPE else f'c{index}'} AS {quote_identifier(column.name, 'duckdb')}"
        for index, column in enumerate(table.columns)
    )
    path = render_sql(exp.Literal.string(str(staged.path)), "duckdb")
    scan = f"read_parquet({path}, hive_partitioning = false)"
    return f"CREATE VIEW {quote_table(table, 'duckdb')} AS SELECT {columns} FROM {scan}"
