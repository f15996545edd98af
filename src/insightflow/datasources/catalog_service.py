"""Serves a source's catalog and stored values, and keeps its sample current."""

from collections.abc import Sequence
from contextlib import suppress
from time import monotonic

from sqlglot import exp

from insightflow.auth.callers import Caller
from insightflow.datasources.access import SourceAccess, SourceHandle
from insightflow.datasources.catalog_cache import CatalogState
from insightflow.datasources.engines.session import QueryTimeout
from insightflow.datasources.outline import build_outline
from insightflow.datasources.repository import SourceRecord
from insightflow.datasources.tasks import SourceTasks
from insightflow.datasources.value_index import EXACT_SCORE
from insightflow.datasources.workers.pool import WorkerPool
from insightflow.errors import InvalidInput, TooLarge
from insightflow.schemas.databases import Outline
from insightflow.sql.catalog import Catalog, ValueMatch
from insightflow.sql.guard import render_sql
from insightflow.sql.identifiers import format_relation, quote_identifier

LOOKUP_TIMEOUT_SECONDS = 2


class CatalogService:
    def __init__(self, access: SourceAccess, tasks: SourceTasks, pool: WorkerPool) -> None:
        self._access, self._tasks, self._pool = access, tasks, pool

    def get_catalog(self, caller: Caller, name: str, *, check_now: bool = False) -> Catalog:
        return self._get_state(caller, self._access.get_record(caller, name), check_now=check_now).catalog

    def get_outline(self, caller: Caller, name: str, *, hidden: bool = False) -> Outline:
        if not hidden:
            return build_outline(self.get_catalog(caller, name))
        state = self._get_state(caller, self._access.get_managed_record(caller, name, "see what is hidden"))
        return build_outline(state.catalog, state.structure.catalog)

    def match_values(self, caller: Caller, name: str, question: str) -> list[ValueMatch]:
        return self._get_state(caller, self._access.get_record(caller, name)).value_index.match_question(
            question
        )

    def find_value(
        self, caller: Caller, name: str, literal: str, table_keys: Sequence[str] = ()
    ) -> list[ValueMatch]:
        """Find `literal` in any spelling. Tables in `table_keys` are also searched beyond their sample."""
        record = self._access.get_record(caller, name)
        state = self._get_state(caller, record)
        matches = state.value_index.find_literal(literal)
        if any(match.score == EXACT_SCORE and match.table in table_keys for match in matches):
            return matches
        with self._access.open_source(caller, record) as source:
            return _query_value(self._pool, source, state, literal, table_keys) + matches

    def _get_state(self, caller: Caller, record: SourceRecord, *, check_now: bool = False) -> CatalogState:
        with self._access.open_source(caller, record) as source:
            state = source.get_state(check_now=check_now)
        self._tasks.resample_if_stale(record.id, source.cache, state)
        return state


def _query_value(
    pool: WorkerPool, source: SourceHandle, state: CatalogState, literal: str, table_keys: Sequence[str]
) -> list[ValueMatch]:
    """Query the database for a value that the sample does not contain."""
    dialect, matches = source.engine.dialect, []
    literal_sql = render_sql(exp.Literal.string(literal.replace("\0", "")), dialect)
    text_columns = [
        (state.catalog.by_key[key], name)
        for key in table_keys
        if key in state.catalog.by_key
        for name, column in state.sample.tables[key].columns.items()
        if column.kind == "text"
    ]
    if not text_columns:
        return []
    with pool.open_session(source.engine) as session, suppress(QueryTimeout):
        deadline = monotonic() + LOOKUP_TIMEOUT_SECONDS
        for table, name in text_columns:
            column = quote_identifier(name, dialect)
            text = {"postgres": f"CAST({column} AS TEXT)", "clickhouse": f"toString({column})"}.get(
                dialect, column
            )
            condition = f"LOWER(TRIM({text})) = LOWER(TRIM({literal_sql}))"
            sql = f"SELECT {column} FROM {format_relation(table, dialect)} WHERE {condition} LIMIT 1"
            if (remaining_seconds := deadline - monotonic()) > 0:
                with suppress(InvalidInput, TooLarge):
                    matches += [
                        ValueMatch(literal, table.key, name, str(row[0]), EXACT_SCORE)
                        for row in session.fetch_all(sql, remaining_seconds)
                    ]
    return matches
