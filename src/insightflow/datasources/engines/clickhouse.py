"""ClickHouse servers, through their HTTP interface."""

import re
import struct
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime, tzinfo
from math import ceil
from typing import TYPE_CHECKING, Any
from uuid import uuid4

import clickhouse_connect
import urllib3
from clickhouse_connect.datatypes.base import ClickHouseType
from clickhouse_connect.datatypes.numeric import Float32
from clickhouse_connect.datatypes.registry import get_from_name
from clickhouse_connect.datatypes.temporal import DateTime64
from clickhouse_connect.driver.exceptions import ClickHouseError, InternalError, NotSupportedError

from insightflow.datasources.engines.base import CONNECT_TIMEOUT_SECONDS, Engine, Result, Row
from insightflow.datasources.engines.http_endpoint import TLS_OPTIONS, HttpEndpoint
from insightflow.datasources.engines.url_options import normalize_options
from insightflow.errors import InsightFlowError, InvalidInput, Unavailable

if TYPE_CHECKING:  # worker processes do not load SQLAlchemy
    import sqlalchemy as sa

# With ClickHouse's defaults, standard SQL gives other results than on every other database.
_QUERY_SETTINGS = {
    "enable_global_with_statement": "1",  # in a subquery, a CTE's name would otherwise mean a table
    "final": "1",  # rows that a ReplacingMergeTree has replaced are not counted
    "except_default_mode": "DISTINCT",
    "intersect_default_mode": "DISTINCT",
    # An account's limit raises an error instead of returning a partial result.
    "read_overflow_mode": "throw",
    "result_overflow_mode": "throw",
    "timeout_overflow_mode": "throw",
}
_OUTER_JOIN = re.compile(r"\b(LEFT|RIGHT|FULL)( \w+){0,2} JOIN\b")  # as sqlglot renders it
_LOGIN_ERROR_CODES = (192, 193, 194, 516)
_UNKNOWN_DATABASE_CODE = 81
_ACCESS_DENIED_CODE = 497
# Too many queries, and failures to reach a shard or a remote table. Their messages name hosts.
_UNAVAILABLE_CODES = (202, 209, 210, 279, 519)
_SERVER_MESSAGE = re.compile(r"Code: (\d+)\. DB::\w*Exception: (.*)", re.DOTALL)

# A URL that names a database exposes that one. Without a name, each database is a schema.
_ALL_DATABASES = "database NOT IN ('system', 'information_schema', 'INFORMATION_SCHEMA')"
_CURRENT_DATABASE = "database = currentDatabase()"


@dataclass
class _Connection:
    client: Any
    query_id: str = ""

    def close(self) -> None:
        self.client.close()


class ClickHouse(Engine):
    dialect = "clickhouse"
    errors = (ClickHouseError, urllib3.exceptions.HTTPError, OSError)

    DEFAULT_SCHEMA = "SELECT currentDatabase()"
    # Engines that expose another table's rows count as views, so that hiding follows them.
    # Reading a queue would consume its messages, and `.inner` tables store materialized views.
    TABLES = r"""
        SELECT database, name,
               engine LIKE '%View' OR engine IN ('Distributed', 'Buffer', 'Merge', 'Dictionary', 'Alias'),
               comment, total_rows,
               if(engine IN ('Distributed', 'Buffer'),
                  concat('SELECT ', column_list, ' FROM ', replaceRegexpOne(engine_full,
                         '^(?:Distributed\\([^,]*, |Buffer\\()\'([^\']*)\', \'([^\']*)\'.*', '"\\1"."\\2"')),
                  as_select)
        FROM system.tables JOIN (
            SELECT database, table AS name, arrayStringConcat(
                arraySort((text, index) -> index, groupArray(concat('"', c.name, '"')), groupArray(position)),
                ', ') AS column_list
            FROM system.columns AS c WHERE {database_filter} GROUP BY database, table
        ) AS column_lists USING (database, name)
        WHERE {database_filter} AND name NOT LIKE '.inner%'
          AND engine NOT IN ('Kafka', 'RabbitMQ', 'NATS', 'FileLog', 'S3Queue', 'AzureQueue')
        ORDER BY 1, 2"""
    COLUMNS = """
        SELECT database, table, name, type, type LIKE '%Nullable(%', comment FROM system.columns
        WHERE {database_filter} AND default_kind != 'EPHEMERAL' ORDER BY position"""
    KEYS = None  # a primary key only sorts the rows, and is not unique
    GENERATED_COLUMNS = """
        SELECT database, table, name, default_expression FROM system.columns
        WHERE {database_filter} AND default_kind IN ('DEFAULT', 'MATERIALIZED', 'ALIAS')"""
    FINGERPRINT = """
        SELECT (SELECT sum(cityHash64(database, table, name, position, type, comment, default_expression))
                FROM system.columns WHERE {database_filter}),
               (SELECT sum(cityHash64(database, name, engine_full, as_select, comment))
                FROM system.tables WHERE {database_filter})"""

    def __init__(self, url: sa.URL) -> None:
        options = normalize_options(url.query, TLS_OPTIONS)
        self._endpoint = HttpEndpoint.from_url(url, options, http_port=8123, https_port=8443)
        self._database = url.database or None

    def fetch_metadata(self, sql: str, fetch_all: Callable[[str], list[Row]]) -> list[Row]:
        return fetch_all(sql.format(database_filter=_CURRENT_DATABASE if self._database else _ALL_DATABASES))

    def connect(self) -> _Connection:
        endpoint = self._endpoint
        client = clickhouse_connect.get_client(
            interface=endpoint.scheme,
            host=endpoint.host,
            port=endpoint.port,
            username=endpoint.user or "default",
            password=endpoint.password,
            database=self._database,
            verify=endpoint.verifies_certificate,
            ca_cert=endpoint.ca_path,
            connect_timeout=CONNECT_TIMEOUT_SECONDS,
            send_receive_timeout=CONNECT_TIMEOUT_SECONDS,
            query_retries=0,
            client_name="InsightFlow",
            tz_source="server",
            show_clickhouse_errors="scrub",
            autogenerate_session_id=False,  # a session would block `interrupt` while its query runs
        )
        settings = client.server_settings
        for name in (*_QUERY_SETTINGS, "join_use_nulls", "max_execution_time"):
            if name in settings and settings[name].readonly:
                client.close()
                raise Unavailable(
                    f"The ClickHouse account may not change the setting {name}, which queries need. "
                    "Make it read-only with `ALTER USER name SETTINGS readonly = 2`, not with readonly = 1."
                )
        for name, value in _QUERY_SETTINGS.items():
            client.set_client_setting(name, value)
        if settings["readonly"].value == "0":  # a read-only account may not set it again
            client.set_client_setting("readonly", "1")
        return _Connection(client)

    @contextmanager
    def execute(self, connection: _Connection, sql: str, timeout_seconds: float) -> Iterator[Result]:
        client, finished = connection.client, False
        client.timeout = urllib3.Timeout(connect=CONNECT_TIMEOUT_SECONDS, read=timeout_seconds + 1)

        settings: dict[str, object] = {"max_execution_time": ceil(timeout_seconds)}
        # An outer join must fill in NULL, not 0. The setting is not sent with other queries,
        # since a view that has an outer join and was created without it then fails.
        if _OUTER_JOIN.search(sql):
            settings["join_use_nulls"] = 1

        def create_settings() -> dict[str, object]:
            connection.query_id = str(uuid4())
            return settings | {"query_id": connection.query_id}

        # An empty result has no header, and the driver needs to know the types that it would round.
        description = client.query(f"DESCRIBE (\n{sql}\n)", settings=create_settings()).result_rows
        columns = [(name, get_from_name(type_name)) for name, type_name, *_ in description]

        def iter_rows(stream: Iterable[Row]) -> Iterator[Row]:
            nonlocal finished
            converters = [_get_converter(column_type, client.server_tz) for _, column_type in columns]
            for row in stream:
                yield [
                    convert(value) if convert and value is not None else value
                    for convert, value in zip(converters, row, strict=True)
                ]
            finished = True

        with client.query_rows_stream(
            sql,
            settings=create_settings(),
            # The result itself lacks a column's time zone if a proxy drops the protocol version.
            column_tzs={name: zone for name, each in columns if (zone := getattr(each, "tzinfo", None))},
            query_formats={"FixedString": "string"},
            column_formats={name: "int" for name, column_type in columns if _has_nanoseconds(column_type)},
        ) as stream:
            try:
                yield [name for name, _ in columns], iter_rows(stream)
            finally:
                if not finished:  # closing would otherwise read all remaining rows
                    with suppress(*self.errors):
                        self.interrupt(connection)

    def interrupt(self, connection: _Connection) -> None:
        """Replace the query, since KILL QUERY can need a grant on system.processes."""
        connection.client.command(
            "SELECT 1", settings={"query_id": connection.query_id, "replace_running_query": 1}
        )

    def translate_error(self, error: Exception) -> InsightFlowError:
        if isinstance(error, InternalError | NotSupportedError):  # a type that the driver cannot read
            return InvalidInput(f"{error}. Leave that column out of the query.")
        if not (match := _SERVER_MESSAGE.search(str(error))):
            return self._endpoint.build_connection_error("ClickHouse", error)
        code, message = int(match[1]), match[2].strip()
        if code in _LOGIN_ERROR_CODES:
            return self._endpoint.build_login_error("ClickHouse")
        if code == _UNKNOWN_DATABASE_CODE:
            return Unavailable(f"{message} Check the database name in the URL.")
        if code == _ACCESS_DENIED_CODE:
            return InvalidInput(message.partition(": ")[2] or message)  # without the account's name
        return (Unavailable if code in _UNAVAILABLE_CODES else InvalidInput)(message)


def _has_nanoseconds(column_type: ClickHouseType) -> bool:
    return isinstance(column_type, DateTime64) and column_type.scale > 6


def _get_converter(column_type: Any, server_zone: tzinfo) -> Callable[[Any], object] | None:
    if _has_nanoseconds(column_type):
        return lambda ticks: _format_ticks(ticks, column_type.scale, column_type.tzinfo or server_zone)
    return _shorten_float32 if isinstance(column_type, Float32) else None


def _format_ticks(ticks: int, scale: int, zone: tzinfo) -> str:
    """Return ISO 8601 text, since `datetime` holds only microseconds."""
    seconds, fraction = divmod(ticks, 10**scale)
    text = datetime.fromtimestamp(seconds, zone).isoformat()
    return f"{text[:19]}.{fraction:0{scale}d}{text[19:]}"


def _shorten_float32(value: float) -> float:
    """Return the shortest decimal for the same 32-bit float: 0.1, not 0.10000000149011612."""
    candidates = (float(f"{value:.{digits}g}") for digits in range(6, 10))
    return next(
        (each for each in candidates if struct.unpack("f", struct.pack("f", each))[0] == value), value
    )
