"""PostgreSQL servers."""

import re
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from decimal import Decimal
from math import ceil
from typing import TYPE_CHECKING, Any

import psycopg
from psycopg.abc import Buffer
from psycopg.adapt import Loader
from psycopg.types.datetime import DateLoader, TimeLoader, TimestampLoader, TimestamptzLoader
from psycopg.types.json import set_json_loads
from psycopg.types.string import TextLoader

from insightflow.datasources.cells import load_json
from insightflow.datasources.engines.base import (
    CONNECT_TIMEOUT_SECONDS,
    Engine,
    Result,
    get_column_names,
    iter_cursor_rows,
)
from insightflow.datasources.engines.url_options import normalize_options, parse_choice
from insightflow.errors import InsightFlowError, InvalidInput, Unavailable

if TYPE_CHECKING:  # worker processes do not load SQLAlchemy
    import sqlalchemy as sa

# Partitions, and child tables with no extra columns, are read through their parent.
_RELATIONS = """
    pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace AND c.relkind IN ('r', 'p', 'v', 'm', 'f')
    AND n.nspname !~ '^pg_' AND n.nspname != 'information_schema' AND has_schema_privilege(n.oid, 'USAGE')"""
_TABLE_FILTER = """
    NOT c.relispartition
    AND NOT EXISTS (SELECT FROM pg_inherits i JOIN pg_class p ON p.oid = i.inhparent
                    WHERE i.inhrelid = c.oid AND p.relnatts = c.relnatts)
    AND NOT EXISTS (SELECT FROM pg_depend d
                    WHERE d.classid = 'pg_class'::regclass AND d.objid = c.oid AND d.deptype = 'e')"""

# A superuser can read the server's files even in a read-only transaction, so switch to a role that cannot.
# The switch is skipped if that role would see different rows: under row security, or with a foreign table.
_CONFIGURE_TRANSACTION = """
    SELECT set_config('statement_timeout', %s, true), set_config('cursor_tuple_fraction', '1', true),
           set_config('standard_conforming_strings', 'on', true), set_config('DateStyle', 'ISO', true),
           set_config('IntervalStyle', 'iso_8601', true),
           CASE WHEN %s THEN set_config('role', 'pg_read_all_data', true) END"""
_CAN_DROP_PRIVILEGES = """
    SELECT current_setting('is_superuser') = 'on' AND to_regrole('pg_read_all_data') IS NOT NULL
    AND current_schema() IS DISTINCT FROM current_user
    AND NOT EXISTS (SELECT FROM pg_class WHERE relrowsecurity OR relkind = 'f')"""

# Set in each transaction: PgBouncer refuses it as a startup parameter, and shares sessions between clients.
_SET_SEARCH_PATH = """
    SELECT set_config('search_path', coalesce(nullif(%s, ''), current_setting('search_path')), true)"""

_LIBPQ_OPTIONS = {option.keyword.decode() for option in psycopg.pq.Conninfo.get_defaults()}
_SCHEMA_OPTIONS = ("schema", "current_schema", "search_path")
_SSL_MODES = {
    **{mode: mode for mode in ("disable", "allow", "prefer", "require", "verify-ca", "verify-full")},
    **dict.fromkeys(("true", "1", "required", "no-verify"), "require"),
    **dict.fromkeys(("false", "0", "disabled"), "disable"),
    "preferred": "prefer",
    "verify_identity": "verify-full",
}


def _build_money_loader(connection: psycopg.Connection[Any]) -> type[Loader]:
    """The server formats `money` by its locale, which also fixes the number of decimal places."""
    scale = connection.execute("SELECT scale(0::money::numeric)").fetchall()[0][0]

    class MoneyLoader(Loader):
        def load(self, data: Buffer) -> Decimal:
            text = bytes(data).decode()
            sign = "-" if re.search("[-−(]", text) else ""
            return Decimal(sign + re.sub("[^0-9]", "", text)).scaleb(-scale)

    return MoneyLoader


def _add_text_fallback(loader: type[Loader]) -> type[Loader]:
    """Fall back to text for values that Python cannot represent: `infinity`, years before 1 and 24:00."""

    class Lenient(Loader):
        def __init__(self, *arguments: Any) -> None:
            super().__init__(*arguments)
            self._strict = loader(*arguments)

        def load(self, data: Buffer) -> Any:
            try:
                return self._strict.load(data)
            except psycopg.DataError:
                return bytes(data).decode()

    return Lenient


_LOADERS: dict[str, type[Loader]] = {
    "date": _add_text_fallback(DateLoader),
    "time": _add_text_fallback(TimeLoader),
    "timestamp": _add_text_fallback(TimestampLoader),
    "timestamptz": _add_text_fallback(TimestamptzLoader),
    "interval": TextLoader,  # a timedelta would turn a month into 30 days
    **{
        f"{subtype}{kind}": TextLoader  # psycopg prints an unbounded end as None
        for subtype in ("int4", "int8", "num", "date", "ts", "tstz")
        for kind in ("range", "multirange")
    },
}


class _Connection(psycopg.Connection[Any]):
    drops_privileges = False


class Postgres(Engine):
    dialect = "postgres"
    errors = (psycopg.Error,)

    DEFAULT_SCHEMA = "SELECT coalesce(current_schema(), '')"
    TABLES = f"""
        SELECT n.nspname, c.relname, c.relkind IN ('v', 'm'), obj_description(c.oid, 'pg_class'),
               CASE WHEN c.reltuples > 0 THEN c.reltuples::bigint END,
               CASE WHEN c.relkind IN ('v', 'm') THEN pg_get_viewdef(c.oid, true) END
        FROM {_RELATIONS} WHERE {_TABLE_FILTER} ORDER BY 1, 2"""
    COLUMNS = f"""
        SELECT n.nspname, c.relname, a.attname,
               CASE t.typtype WHEN 'd' THEN format_type(t.typbasetype, t.typtypmod)
                    ELSE format_type(a.atttypid, a.atttypmod) END,
               NOT a.attnotnull, col_description(c.oid, a.attnum),
               has_column_privilege(c.oid, a.attnum, 'SELECT'), t.typtype = 'e',
               ARRAY(SELECT f.attname::text FROM pg_attribute f
                     WHERE f.attrelid = t.typrelid AND f.attnum > 0 AND NOT f.attisdropped ORDER BY f.attnum)
        FROM {_RELATIONS}
        JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped
        JOIN pg_type t ON t.oid = a.atttypid ORDER BY c.oid, a.attnum"""
    KEYS = f"""
        SELECT n.nspname, c.relname, k.conname, upper(k.contype::text), a.attname,
               tn.nspname, t.relname, ta.attname
        FROM {_RELATIONS} JOIN pg_constraint k ON k.conrelid = c.oid AND k.contype IN ('p', 'u', 'f')
        CROSS JOIN unnest(k.conkey, k.confkey) WITH ORDINALITY AS part(own, target, position)
        JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum = part.own
        LEFT JOIN pg_class t ON t.oid = k.confrelid LEFT JOIN pg_namespace tn ON tn.oid = t.relnamespace
        LEFT JOIN pg_attribute ta ON ta.attrelid = t.oid AND ta.attnum = part.target
        ORDER BY k.oid, part.position"""
    # A partition that is read directly is not subject to its parent's row security.
    PARTITIONS = f"""
        WITH RECURSIVE descendants AS (
            SELECT n.nspname, c.relname, c.oid AS child, 0 AS depth FROM {_RELATIONS}
            WHERE c.relhassubclass AND NOT c.relrowsecurity AND {_TABLE_FILTER}
            UNION SELECT d.nspname, d.relname, i.inhrelid, d.depth + 1
            FROM descendants d JOIN pg_inherits i ON i.inhparent = d.child
            JOIN pg_class p ON p.oid = i.inhparent
            JOIN pg_class k ON k.oid = i.inhrelid AND (k.relispartition OR k.relnatts = p.relnatts))
        SELECT d.nspname, d.relname, n.nspname, c.relname
        FROM {_RELATIONS} JOIN descendants d ON d.child = c.oid AND d.depth > 0 ORDER BY 3, 4"""
    GENERATED_COLUMNS = """
        SELECT n.nspname, c.relname, a.attname, pg_get_expr(d.adbin, d.adrelid)
        FROM pg_attrdef d JOIN pg_attribute a ON a.attrelid = d.adrelid AND a.attnum = d.adnum
        JOIN pg_class c ON c.oid = d.adrelid JOIN pg_namespace n ON n.oid = c.relnamespace
        WHERE a.attgenerated != ''"""
    # A system catalog row gets a new xmin whenever it is changed.
    FINGERPRINT = f"""
        WITH own AS MATERIALIZED (SELECT c.oid, c.xmin FROM {_RELATIONS})
        SELECT count(*), sum(version::text::bigint) FROM (
            SELECT xmin AS version FROM own
            UNION ALL SELECT xmin FROM pg_attribute WHERE attrelid IN (SELECT oid FROM own) AND attnum > 0
            UNION ALL SELECT xmin FROM pg_constraint WHERE conrelid IN (SELECT oid FROM own)
            UNION ALL SELECT xmin FROM pg_rewrite WHERE ev_class IN (SELECT oid FROM own)
            UNION ALL SELECT xmin FROM pg_description WHERE objoid IN (SELECT oid FROM own)
            UNION ALL SELECT xmin FROM pg_namespace WHERE nspname !~ '^pg_'
        ) versions"""

    def __init__(self, url: sa.URL) -> None:
        options = normalize_options(url.query, _LIBPQ_OPTIONS | {"ssl", *_SCHEMA_OPTIONS})
        if ssl := options.pop("ssl", None):
            options.setdefault("sslmode", parse_choice("ssl", ssl, _SSL_MODES))
        if "sslmode" in options:
            options["sslmode"] = parse_choice("sslmode", options["sslmode"], _SSL_MODES)
        schemas = [name for option in _SCHEMA_OPTIONS for name in options.pop(option, "").split(",") if name]
        self._search_path = ", ".join('"' + name.strip().replace('"', '""') + '"' for name in schemas)
        self._options: dict[str, Any] = {
            "connect_timeout": CONNECT_TIMEOUT_SECONDS,
            "application_name": "insightflow",
            **url.translate_connect_args(username="user", database="dbname"),
            **options,
            "client_encoding": "utf8",
            "prepare_threshold": None,
        }

    def connect(self) -> _Connection:
        connection = _Connection.connect(**self._options)
        connection.read_only = True
        for name, loader in _LOADERS.items():
            connection.adapters.register_loader(name, loader)
        set_json_loads(load_json, connection)
        connection.execute(_SET_SEARCH_PATH, [self._search_path])
        connection.drops_privileges = connection.execute(_CAN_DROP_PRIVILEGES).fetchall()[0][0]
        connection.adapters.register_loader("money", _build_money_loader(connection))
        return connection

    @contextmanager
    def execute(self, connection: _Connection, sql: str, timeout_seconds: float) -> Iterator[Result]:
        try:
            connection.execute(
                _CONFIGURE_TRANSACTION, [str(ceil(timeout_seconds * 1000)), connection.drops_privileges]
            )
            connection.execute(_SET_SEARCH_PATH, [self._search_path])
            # A server-side cursor streams its rows, and accepts only a single SELECT.
            with connection.cursor("result") as cursor:
                cursor.execute(sql.encode())
                yield get_column_names(cursor), iter_cursor_rows(cursor)
        finally:
            with suppress(psycopg.Error):
                connection.rollback()

    def interrupt(self, connection: _Connection) -> None:
        try:
            connection.cancel_safe(timeout=CONNECT_TIMEOUT_SECONDS)
        except psycopg.OperationalError:  # the server is unreachable, so unblock the pending read
            with (
                suppress(OSError),
                socket.socket(fileno=socket.dup(connection.fileno())) as connection_socket,
            ):
                connection_socket.shutdown(socket.SHUT_RDWR)

    def translate_error(self, error: Exception) -> InsightFlowError:
        assert isinstance(error, psycopg.Error)
        message = ". ".join(filter(None, (error.diag.message_primary, error.diag.message_hint)))
        is_unavailable = (error.sqlstate or "08").startswith(("08", "53", "57", "58"))
        return (Unavailable if is_unavailable else InvalidInput)(
            message or str(error).strip().partition("\n")[0]
        )

    @contextmanager
    def begin_write(self, timeout_seconds: float) -> Iterator[sa.Connection]:
        import sqlalchemy as sa

        engine = sa.create_engine("postgresql+psycopg://", connect_args=self._options, poolclass=sa.NullPool)
        with engine.connect() as connection:
            connection.exec_driver_sql(f"SET LOCAL statement_timeout = {ceil(timeout_seconds * 1000)}")
            connection.exec_driver_sql("SET LOCAL standard_conforming_strings = on")
            connection.exec_driver_sql(_SET_SEARCH_PATH, (self._search_path,))
            yield connection
