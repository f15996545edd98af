"""MySQL and MariaDB servers."""

from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from math import ceil
from typing import TYPE_CHECKING, Any

import pymysql
from pymysql.constants import FIELD_TYPE

from insightflow.datasources.cells import load_json
from insightflow.datasources.engines.base import (
    CONNECT_TIMEOUT_SECONDS,
    Engine,
    Result,
    get_column_names,
    iter_cursor_rows,
)
from insightflow.datasources.engines.mysql_tls import TLS_OPTIONS, TlsSettings
from insightflow.datasources.engines.url_options import normalize_options
from insightflow.errors import InsightFlowError, InvalidInput, Unavailable

if TYPE_CHECKING:  # worker processes do not load SQLAlchemy
    import sqlalchemy as sa

# A URL that names a database exposes that one. Without a name, each database is a schema.
_SCHEMA_FILTER = """(table_schema = DATABASE() OR DATABASE() IS NULL
           AND table_schema NOT IN ('mysql', 'sys', 'information_schema', 'performance_schema'))"""
# Under these SQL modes the server would tokenize strings and identifiers differently from the guard.
_INCOMPATIBLE_MODES = {
    "ANSI",
    "ANSI_QUOTES",
    "NO_BACKSLASH_ESCAPES",
    "ORACLE",
    "MSSQL",
    "DB2",
    "POSTGRESQL",
    "MAXDB",
}
_CONVERSIONS = {
    **pymysql.converters.conversions,
    FIELD_TYPE.TIME: str,
    FIELD_TYPE.JSON: load_json,
    FIELD_TYPE.BIT: lambda bits: int.from_bytes(bits),
}


class MySQL(Engine):
    dialect = "mysql"
    errors = (pymysql.MySQLError, OSError)

    DEFAULT_SCHEMA = "SELECT coalesce(DATABASE(), '')"
    TABLES = f"""
        SELECT table_schema, table_name, table_type = 'VIEW', IF(table_type = 'VIEW', '', table_comment),
               table_rows, view_definition
        FROM information_schema.tables LEFT JOIN information_schema.views USING (table_schema, table_name)
        WHERE {_SCHEMA_FILTER} AND table_type != 'SEQUENCE' ORDER BY 1, 2"""
    COLUMNS = f"""
        SELECT table_schema, table_name, column_name, column_type, is_nullable = 'YES', column_comment
        FROM information_schema.columns WHERE {_SCHEMA_FILTER} ORDER BY ordinal_position"""
    KEYS = f"""
        SELECT table_schema, table_name, constraint_name,
               CASE WHEN referenced_table_name IS NOT NULL THEN 'F'
                    WHEN constraint_name = 'PRIMARY' THEN 'P' ELSE 'U' END,
               column_name, referenced_table_schema, referenced_table_name, referenced_column_name
        FROM information_schema.key_column_usage WHERE {_SCHEMA_FILTER} ORDER BY ordinal_position"""
    GENERATED_COLUMNS = """
        SELECT table_schema, table_name, column_name, generation_expression FROM information_schema.columns
        WHERE generation_expression != '' AND (table_schema = DATABASE() OR DATABASE() IS NULL)"""
    FINGERPRINT = f"""
        SELECT sum(crc32(concat_ws(' ', table_schema, table_name, column_name,
                                   column_type, column_key, column_comment, generation_expression)))
        FROM information_schema.columns WHERE {_SCHEMA_FILTER}
        UNION ALL SELECT sum(crc32(view_definition)) FROM information_schema.views WHERE {_SCHEMA_FILTER}"""

    def __init__(self, url: sa.URL) -> None:
        options = normalize_options(url.query, {"unix_socket", *TLS_OPTIONS})
        self._tls = TlsSettings.from_options(options)
        self._options: dict[str, Any] = {
            **url.translate_connect_args(username="user"),
            "unix_socket": options.get("unix_socket"),
            "password": (url.password or "").encode(),
            "charset": "utf8mb4",
            "connect_timeout": CONNECT_TIMEOUT_SECONDS,
        }

    def _connect_driver(self, **options: Any) -> Any:
        return pymysql.connect(**self._options, **self._tls.build_connect_arguments(), **options)

    def _open_connection(self, **options: Any) -> Any:
        connection = self._connect_driver(**options)
        with connection.cursor() as cursor:
            cursor.execute("SELECT @@sql_mode")
            modes = set(cursor.fetchone()[0].split(",")) - _INCOMPATIBLE_MODES
            # By default MySQL truncates GROUP_CONCAT at 1,024 bytes, with only a warning.
            cursor.execute("SET sql_mode = %s, group_concat_max_len = 16777216", [",".join(modes)])
        return connection

    def connect(self) -> Any:
        return self._open_connection(
            conv=_CONVERSIONS,
            autocommit=True,
            init_command="SET SESSION TRANSACTION READ ONLY",
            read_timeout=CONNECT_TIMEOUT_SECONDS,
        )

    @contextmanager
    def execute(self, connection: Any, sql: str, timeout_seconds: float) -> Iterator[Result]:
        cursor, finished = connection.cursor(pymysql.cursors.SSCursor), False

        def iter_rows() -> Iterator[Any]:
            nonlocal finished
            yield from iter_cursor_rows(cursor)
            finished = True

        # For an unresponsive server. PyMySQL has no public way to set this after connecting.
        connection._read_timeout = timeout_seconds + 1
        cursor.execute(_build_timeout_statement(connection, timeout_seconds))
        cursor.execute(sql)
        try:
            yield get_column_names(cursor), iter_rows()
        finally:
            with suppress(*self.errors):
                if not connection.open:  # PyMySQL would try to read the remaining rows, and crash
                    cursor._result.unbuffered_active = False
                elif not finished:  # closing would otherwise read all remaining rows
                    self.interrupt(connection)
                cursor.close()

    def interrupt(self, connection: Any) -> None:
        with closing(self._connect_driver(read_timeout=CONNECT_TIMEOUT_SECONDS)) as control_connection:
            control_connection.query(f"KILL QUERY {connection.thread_id():d}")

    def translate_error(self, error: Exception) -> InsightFlowError:
        code = error.args[0] if len(error.args) == 2 and isinstance(error, pymysql.MySQLError) else 0
        is_unavailable = code in (0, 1040, 1053, 1927) or 2000 <= code < 3000
        return (Unavailable if is_unavailable else InvalidInput)(str(error.args[1] if code else error))

    @contextmanager
    def begin_write(self, timeout_seconds: float) -> Iterator[sa.Connection]:
        import sqlalchemy as sa

        def open_driver_connection() -> Any:
            connection = self._open_connection(
                client_flag=pymysql.constants.CLIENT.FOUND_ROWS, read_timeout=timeout_seconds + 1
            )
            connection.query(
                f"{_build_timeout_statement(connection, timeout_seconds)}, "
                f"innodb_lock_wait_timeout = {ceil(timeout_seconds)}"
            )
            return connection

        with sa.create_engine(
            "mysql+pymysql://", creator=open_driver_connection, poolclass=sa.NullPool
        ).connect() as connection:
            connection.exec_driver_sql("START TRANSACTION")
            yield connection


def _build_timeout_statement(connection: Any, timeout_seconds: float) -> str:
    if "MariaDB" in connection.get_server_info():
        return f"SET max_statement_time = {timeout_seconds:f}"
    return f"SET max_execution_time = {ceil(timeout_seconds * 1000)}"
