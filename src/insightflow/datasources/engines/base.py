"""The interface that each database system implements."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from insightflow.errors import InsightFlowError, Refused, TooLarge
from insightflow.sql.catalog import Dialect

if TYPE_CHECKING:  # worker processes do not load SQLAlchemy
    import sqlalchemy as sa

CONNECT_TIMEOUT_SECONDS = 10
BATCH_ROWS = 100
MEGABYTE = 1_000_000

Row = Sequence[Any]
Result = tuple[list[str], Iterator[Row]]


@dataclass(frozen=True)
class ResourceLimits:
    memory_megabytes: float
    disk_megabytes: float
    temporary_directory: Path


def build_memory_error(megabytes: float) -> TooLarge:
    return TooLarge(
        f"The query needed more than {megabytes:,g} MB of memory. "
        "Ask for less, or raise INSIGHTFLOW_QUERY_MEMORY_MEGABYTES."
    )


def build_disk_error(megabytes: float) -> TooLarge:
    return TooLarge(
        f"The query needed more than {megabytes:,g} MB of temporary disk space. "
        "Ask for less, or raise INSIGHTFLOW_QUERY_DISK_MEGABYTES."
    )


class Engine(ABC):
    """Connections are opened per operation and then closed, so none goes stale or holds a lock."""

    dialect: ClassVar[Dialect]
    errors: ClassVar[tuple[type[Exception], ...]]
    is_embedded: ClassVar[bool] = False  # evaluates queries in the calling process
    sample_timeout_seconds: ClassVar[float] = 2  # per profiling query
    allows_full_scans: ClassVar[bool] = True  # False if profiling a whole column could be billed
    limits: ResourceLimits | None = None  # set in a worker process

    # One row: the default schema.
    DEFAULT_SCHEMA: ClassVar[str]
    # Rows of schema, table, is a view, comment, estimated rows, the view's definition.
    TABLES: ClassVar[str]
    # Rows of schema, table, column, type, may be NULL, comment, and optionally: may be read, is an
    # enumeration, a composite type's field names; in each table's own order.
    COLUMNS: ClassVar[str]
    # Rows of schema, table, constraint, P(rimary) U(nique) or F(oreign), column, then the target's
    # schema, table and column; in each constraint's own order.
    KEYS: ClassVar[str | None]
    # Rows of a table's schema and name, then those of one of its partitions.
    PARTITIONS: ClassVar[str | None] = None
    # Rows of table, column or NULL, and warning. The query fails if the database stores no warnings.
    WARNINGS: ClassVar[str | None] = None
    # Rows of schema, table, column and expression. SQLite returns the whole CREATE TABLE statement.
    GENERATED_COLUMNS: ClassVar[str | None]
    # Rows that change whenever the schema does.
    FINGERPRINT: ClassVar[str]

    @abstractmethod
    def connect(self) -> Any:
        """Open a read-only connection."""

    @abstractmethod
    def execute(self, connection: Any, sql: str, timeout_seconds: float) -> AbstractContextManager[Result]:
        """Stream the result of `sql`. A server also enforces `timeout_seconds`, in case this process dies."""

    @abstractmethod
    def interrupt(self, connection: Any) -> None:
        """Stop the running query, from another thread."""

    @abstractmethod
    def translate_error(self, error: Exception) -> InsightFlowError:
        """Convert a driver exception, one of `errors`, to a user-facing error."""

    def fetch_metadata(self, sql: str, fetch_all: Callable[[str], list[Row]]) -> list[Row]:
        """Run one of the metadata queries above. An engine whose queries are templates fills them in here."""
        return fetch_all(sql)

    def build_column_queries(self, tables: Iterable[str]) -> list[str]:
        return [self.COLUMNS]

    def get_data_version(self) -> str:
        """Return a value that changes when the rows may have, or "" if there is no cheap way to tell."""
        return ""

    def begin_write(self, timeout_seconds: float) -> AbstractContextManager[sa.Connection]:
        """Open a connection in a transaction, which is rolled back unless the caller commits it."""
        raise Refused("Only SQLite, PostgreSQL, MySQL and MariaDB sources can be written to.")


def iter_cursor_rows(cursor: Any) -> Iterator[Row]:
    while batch := cursor.fetchmany(BATCH_ROWS):
        yield from batch


def get_column_names(cursor: Any) -> list[str]:
    return [column[0] for column in cursor.description or ()]
