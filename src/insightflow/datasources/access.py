"""Authorizes a caller on a source, and opens the source for that caller."""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from sqlglot import exp

from insightflow.auth.callers import Caller
from insightflow.auth.repository.grants import require_manager
from insightflow.auth.repository.restrictions import AccessPolicy
from insightflow.datasources.catalog_cache import CatalogCache, CatalogState
from insightflow.datasources.engines.base import Engine
from insightflow.datasources.repository import SourceRecord, SourceRepository
from insightflow.datasources.restricted_state import get_restricted_state
from insightflow.datasources.source_registry import SourceRegistry
from insightflow.errors import InsightFlowError, InvalidInput, NotFound, Unavailable
from insightflow.sql.catalog import Catalog
from insightflow.sql.guard import validate_query
from insightflow.sql.query_rewriter import rewrite_query
from insightflow.sql.resolver import UnknownName, selects_whole_rows

logger = logging.getLogger(__name__)

REDACTED_ERROR = (
    "The database failed on a value, as in a cast or a division by zero. "
    "Its message is withheld, because your access to the rows is filtered."
)

_MAX_SUGGESTED_NAMES = 20
_MYSQL_ACCOUNT = re.compile(r" (?:to|for) user '.*?'@'.*?'")


@dataclass(frozen=True)
class PreparedQuery:
    tree: exp.Query  # validated; shown to the caller
    catalog: Catalog  # that `tree` was resolved against
    rewritten_sql: str  # sent to the database


@dataclass(frozen=True)
class SourceHandle:
    """A source that is open for one caller.

    Every catalog that a caller reads comes from `get_state`, and every query passes through `prepare_query`.
    """

    caller: Caller
    record: SourceRecord
    cache: CatalogCache
    policy: AccessPolicy | None  # None if the caller has full access

    @property
    def engine(self) -> Engine:
        return self.cache.engine

    def get_state(self, *, check_now: bool = False) -> CatalogState:
        state = self.cache.get_state(check_now=check_now)
        return get_restricted_state(self.cache, state, self.policy) if self.policy else state

    def prepare_query(self, sql: str) -> PreparedQuery:
        tree, catalog = self._validate_query(sql)
        return PreparedQuery(tree, catalog, rewrite_query(tree, catalog))

    @contextmanager
    def redact_errors(self, query: PreparedQuery) -> Iterator[None]:
        """Wrap the execution of `query`: a row filter or a view can fail on a filtered-out row, and quote it.

        An error that recurs with the filtered tables empty does not depend on their rows, and is shown.
        """
        try:
            yield
        except InvalidInput:
            probe = rewrite_query(query.tree, query.catalog, row_limit=0) if self.policy else None
            if probe is None or probe == query.rewritten_sql:
                raise
            self.cache.dry_run(probe)
            raise InvalidInput(REDACTED_ERROR) from None

    def _validate_query(self, sql: str) -> tuple[exp.Query, Catalog]:
        """Recheck the schema if a name is unknown (it may be new) or `*` could select a new secret column."""
        # A row filter's column that has just been renamed could resolve to a column of the caller's query.
        if not self.policy:
            catalog = self.get_state().catalog
            with suppress(UnknownName):
                tree = validate_query(sql, catalog)
                if not selects_whole_rows(tree):
                    return tree, catalog
        catalog = self.get_state(check_now=True).catalog
        return validate_query(sql, catalog), catalog


class SourceAccess:
    def __init__(self, repository: SourceRepository, registry: SourceRegistry) -> None:
        self._repository, self._registry = repository, registry

    def get_record(self, caller: Caller, name: str) -> SourceRecord:
        """Raise the same `NotFound` for a source that is not shared with `caller` as for a missing one."""
        if record := self._repository.find_by_name(name, usable_by=caller):
            return record
        records = self._repository.list_accessible(caller, None)[:_MAX_SUGGESTED_NAMES]
        names = ", ".join(record.name for record in records)
        hints = [names and f"The sources are: {names}.", self._repository.get_access_hint(caller)]
        hint = " ".join(filter(None, hints)) or "Connect one with `insightflow connect NAME URL`."
        raise NotFound(f"There is no source by that name. {hint}")

    def get_managed_record(self, caller: Caller, name: str, operation: str) -> SourceRecord:
        """`operation` is named in the error if `caller` may use the source but not manage it."""
        record = self.get_record(caller, name)
        require_manager(caller, record.keeper, operation)
        return record

    @contextmanager
    def open_source(self, caller: Caller, record: SourceRecord) -> Iterator[SourceHandle]:
        """Redact errors for non-admins: they can name hosts, accounts, paths and hidden cell values."""
        cache = None
        try:
            cache = self._registry.get_cache(record)
            yield SourceHandle(caller, record, cache, self._repository.load_policy(caller, record))
        except InsightFlowError as error:
            if caller.is_admin:
                raise
            if cache is None or type(error) is Unavailable:  # subclasses, such as a timeout, reveal nothing
                logger.warning("The source %s cannot be read: %s", record.id, error.message)
                raise Unavailable("The database is unavailable. The server's log has the cause.") from None
            error.message = _MYSQL_ACCOUNT.sub("", error.message)
            raise
