"""Runs callers' queries and exports in worker processes, and opens transactions for approved writes."""

from collections.abc import Generator, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import partial
from itertools import chain
from math import ceil
from threading import Event

import sqlalchemy as sa

from insightflow.auth.callers import Caller
from insightflow.auth.repository.restrictions import covers_policy
from insightflow.datasources.access import REDACTED_ERROR, SourceAccess, SourceHandle
from insightflow.datasources.cross_source.document_tables import DocumentTableStore
from insightflow.datasources.cross_source.service import CrossSourceService
from insightflow.datasources.engines.base import Engine
from insightflow.datasources.engines.registry import SERVER_KINDS
from insightflow.datasources.repository import SourceRecord, SourceRepository
from insightflow.datasources.results import build_result
from insightflow.datasources.workers.encoders import encode_export, encode_page
from insightflow.datasources.workers.limiter import ConcurrencyLimiter
from insightflow.datasources.workers.pool import WorkerPool
from insightflow.datasources.workers.protocol import Task
from insightflow.db.column_references import find_references
from insightflow.errors import InvalidInput, Refused
from insightflow.schemas.answers import COMBINED_SOURCE, Query
from insightflow.schemas.databases import ExportFormat
from insightflow.settings import Settings
from insightflow.sql.guard import validate_query


class QueryService:
    """Each source has its own concurrency limit. The `name` `COMBINED_SOURCE` runs a cross-source query."""

    def __init__(
        self,
        settings: Settings,
        repository: SourceRepository,
        access: SourceAccess,
        pool: WorkerPool,
        documents: DocumentTableStore | None,
    ) -> None:
        self._settings, self._repository, self._access, self._pool = settings, repository, access, pool
        self._limiter = ConcurrencyLimiter("This source")
        self._cross_source = CrossSourceService(settings, access, pool, self._limiter, documents)

    def check_query(self, caller: Caller, name: str, sql: str) -> str:
        """Raise unless `sql` passes the guard for `caller`. Return `name` in its stored spelling.

        The inputs of a cross-source query are run, since only their results give their columns.
        """
        if name == COMBINED_SOURCE:
            with self._cross_source.open_workspace(caller, sql, self._settings.query_seconds, Event()):
                return name
        with self._access.open_source(caller, self._access.get_record(caller, name)) as source:
            validate_query(sql, source.get_state().catalog)
        return source.record.name

    def run_query(
        self,
        caller: Caller,
        name: str,
        sql: str,
        cancelled: Event | None = None,
        *,
        reading: str | None = None,
    ) -> Query:
        """`reading` replaces the generated description of a query on one source."""
        settings, cancelled = self._settings, cancelled or Event()
        if name == COMBINED_SOURCE:
            return self._cross_source.run_query(caller, sql, cancelled)
        record = self._access.get_record(caller, name)
        encode = partial(encode_page, max_rows=settings.query_rows, max_bytes=settings.query_bytes)
        with (
            self._access.open_source(caller, record) as source,
            self._limiter.acquire(
                record.id,
                settings.source_concurrency,
                settings.query_seconds,
                cancelled,
                self._get_burst_limit(record),
            ) as is_burst,
        ):
            query = source.prepare_query(sql)
            task = Task(source.engine, query.rewritten_sql, settings.query_seconds, encode)
            with source.redact_errors(query):
                (page,) = self._pool.run_task(task, cancelled, is_burst=is_burst)
        return build_result(query, page, reading)

    def get_max_concurrency(self, caller: Caller, name: str) -> int:
        """Return how many queries can run at once on the source `name`, if no other source is busy."""
        record = self._repository.find_by_name(name, usable_by=caller)
        return self._settings.source_concurrency + (self._get_burst_limit(record) if record else 0)

    def _get_burst_limit(self, record: SourceRecord) -> int:
        """An embedded engine gets no burst slots, since its queries use this machine's memory and CPU."""
        return self._settings.server_burst if record.kind in SERVER_KINDS else 0

    def export_query(
        self, caller: Caller, name: str, sql: str, format: ExportFormat, cancelled: Event | None = None
    ) -> Generator[bytes]:
        """Closing the generator stops the export."""
        if name == COMBINED_SOURCE:
            chunks = self._generate_combined_chunks(caller, sql, format, cancelled or Event())
            next(chunks)
            return chunks
        with self._access.open_source(caller, self._access.get_record(caller, name)) as source:
            chunks = self._generate_chunks(source, sql, format, cancelled or Event())
            next(chunks)  # so that an invalid query gets an error response, not a truncated download
        return chunks

    @contextmanager
    def begin_write(self, caller: Caller, name: str) -> Iterator[sa.Connection]:
        """Open a transaction for an approved action. It is rolled back unless the caller commits it."""
        record = self._access.get_record(caller, name)
        if not record.writable:
            raise Refused(f"{record.name} is read-only. An admin can mark it as writable.")
        with self._access.open_source(caller, record) as source:
            try:
                with source.engine.begin_write(self._settings.query_seconds) as connection:
                    yield connection
            except sa.exc.DBAPIError as error:
                cause = error.orig if isinstance(error.orig, Exception) else error
                translated = source.engine.translate_error(cause)
                is_constraint = isinstance(error, sa.exc.IntegrityError)
                if source.policy and isinstance(translated, InvalidInput) and not is_constraint:
                    raise InvalidInput(REDACTED_ERROR) from None
                raise translated from None

    def _generate_chunks(
        self, source: SourceHandle, sql: str, format: ExportFormat, cancelled: Event
    ) -> Generator[bytes]:
        """Yield an empty chunk once the query has produced output, then the export's chunks."""
        settings = self._settings
        # Exports have a separate limit, so that long downloads do not block the source's other queries.
        limit = ceil(settings.source_concurrency / 2)
        with self._limiter.acquire((source.record.id, "export"), limit, settings.query_seconds, cancelled):
            query = source.prepare_query(sql)
            with source.redact_errors(query):
                yield from self._stream_export(
                    source.engine, query.rewritten_sql, format, [(source, sql)], cancelled
                )

    def _generate_combined_chunks(
        self, caller: Caller, sql: str, format: ExportFormat, cancelled: Event
    ) -> Generator[bytes]:
        settings = self._settings
        limit = ceil(settings.source_concurrency / 2)
        with (
            self._limiter.acquire((COMBINED_SOURCE, "export"), limit, settings.query_seconds, cancelled),
            self._cross_source.open_workspace(caller, sql, settings.export_seconds, cancelled) as workspace,
        ):
            reads = [(each.source, each.summary.sql) for each in workspace.inputs if each.source]
            rewritten_sql = workspace.query.rewritten_sql
            yield from self._stream_export(workspace.engine, rewritten_sql, format, reads, cancelled)

    def _stream_export(
        self,
        engine: Engine,
        rewritten_sql: str,
        format: ExportFormat,
        reads: Sequence[tuple[SourceHandle, str]],
        cancelled: Event,
    ) -> Generator[bytes]:
        """Access to each source and SQL in `reads` is checked again before every chunk."""
        encode = partial(encode_export, format=format)
        task = Task(engine, rewritten_sql, self._settings.export_seconds, encode)
        with closing(self._pool.run_task(task, cancelled)) as chunks:
            first_chunk = next(chunks)
            yield b""
            for chunk in chain([first_chunk], chunks):
                for source, sql in reads:
                    self._check_export_access(source, sql)
                yield chunk

    def _check_export_access(self, source: SourceHandle, sql: str) -> None:
        """Raise if, since `source` was opened, access narrowed or a column in `sql` became hidden."""
        record = source.record
        has_changed = self._access.get_record(source.caller, record.name).revision != record.revision
        if has_changed and self._repository.is_hidden_since(record, find_references(sql, record.kind)):
            raise Refused("The export reads something that has just been hidden.")
        if not covers_policy(self._repository.load_policy(source.caller, record), source.policy):
            raise Refused("The export was stopped, because your access to the source has changed.")
