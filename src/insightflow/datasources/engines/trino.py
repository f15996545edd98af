"""Trino clusters. A table's schema is `catalog.schema`, so one source can span and join catalogs."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from json import JSONDecodeError
from math import ceil
from typing import TYPE_CHECKING, Any

import requests
from trino.auth import BasicAuthentication
from trino.client import ClientSession, TrinoQuery, TrinoRequest
from trino.constants import HEADER_STARTED_TRANSACTION
from trino.exceptions import Error, HttpError, TrinoDataError, TrinoQueryError, TrinoUserError
from trino.mapper import RowMapperFactory
from trino.transaction import NO_TRANSACTION

from insightflow.datasources.cells import load_json
from insightflow.datasources.engines.base import CONNECT_TIMEOUT_SECONDS, Engine, Result, Row
from insightflow.datasources.engines.http_endpoint import TLS_OPTIONS, HttpEndpoint
from insightflow.datasources.engines.url_options import normalize_options
from insightflow.errors import InsightFlowError, InvalidInput, Unavailable

if TYPE_CHECKING:  # worker processes do not load SQLAlchemy
    import sqlalchemy as sa

_INTERNAL_CATALOGS = ("system", "jmx")
# Python has no exact type for these, so their values stay as the server's text.
_TEXT_ONLY_TYPE = re.compile(r"\binterval |\btime(stamp)?\(([7-9]|1\d)\)", re.IGNORECASE)
_TEXT_COLUMN = {"typeSignature": {"rawType": "varchar", "arguments": []}}


@dataclass
class _Connection:
    http_session: requests.Session
    client_session: ClientSession
    query: TrinoQuery | None = None

    def record_transaction(self, response: requests.Response, **_: object) -> None:
        """A response hook. The client's own transactions cannot be read-only."""
        if transaction_id := response.headers.get(HEADER_STARTED_TRANSACTION):
            self.client_session.transaction_id = transaction_id

    def close(self) -> None:
        self.http_session.close()


class Trino(Engine):
    dialect = "trino"
    errors = (Error, HttpError, OSError, JSONDecodeError)
    sample_timeout_seconds = 10
    allows_full_scans = False

    DEFAULT_SCHEMA = "SELECT coalesce(current_catalog || '.' || current_schema, '')"
    # The other metadata queries run once per catalog.
    TABLES = """
        SELECT table_catalog || '.' || table_schema, table_name,
               table_type = 'VIEW' OR definition IS NOT NULL, comment, NULL,
               coalesce(view_definition, definition)
        FROM {catalog}.information_schema.tables
        LEFT JOIN {catalog}.information_schema.views USING (table_catalog, table_schema, table_name)
        LEFT JOIN (SELECT schema_name AS table_schema, name AS table_name, definition
                   FROM system.metadata.materialized_views WHERE catalog_name = {catalog_name})
            USING (table_schema, table_name)
        LEFT JOIN (SELECT schema_name AS table_schema, table_name, comment
                   FROM system.metadata.table_comments WHERE catalog_name = {catalog_name})
            USING (table_schema, table_name)
        WHERE {schema_filter} ORDER BY 1, 2"""
    COLUMNS = """
        SELECT table_catalog || '.' || table_schema, table_name, column_name, data_type,
               is_nullable = 'YES', comment
        FROM {catalog}.information_schema.columns WHERE {schema_filter} ORDER BY ordinal_position"""
    KEYS = None
    GENERATED_COLUMNS = None
    FINGERPRINT = """
        SELECT (SELECT checksum((table_schema, table_name, column_name, ordinal_position, data_type, comment))
                FROM {catalog}.information_schema.columns WHERE {schema_filter}),
               (SELECT checksum((table_schema, table_name, view_definition))
                FROM {catalog}.information_schema.views WHERE {schema_filter}),
               (SELECT checksum((schema_name, name, definition))
                FROM system.metadata.materialized_views WHERE catalog_name = {catalog_name})"""

    def __init__(self, url: sa.URL) -> None:
        options = normalize_options(url.query, {"include", *TLS_OPTIONS})
        if url.password:
            options.setdefault("ssl", "true")
        self._endpoint = HttpEndpoint.from_url(url, options, http_port=8080, https_port=443)
        if not self._endpoint.user:
            raise InvalidInput("A Trino URL needs a user name, as in trino://user@host/catalog/schema.")
        if url.password and not self._endpoint.uses_tls:
            raise InvalidInput("Trino accepts a password only over TLS. Remove the password or ssl=false.")
        # Trino folds all names to lower case.
        path = (url.database or "").lower().strip("/").replace("/", ".")
        self._catalog, _, self._schema = path.partition(".")
        self._schemas_by_catalog: dict[str, list[str]] = {}  # "" stands for all of a catalog's schemas
        for name in filter(None, [path, *options.get("include", "").lower().split(",")]):
            catalog, _, schema = name.strip().partition(".")
            self._schemas_by_catalog.setdefault(catalog, []).append(schema)

    def fetch_metadata(self, sql: str, fetch_all: Callable[[str], list[Row]]) -> list[Row]:
        if sql == self.DEFAULT_SCHEMA:
            return fetch_all(sql)
        schemas_by_catalog = self._schemas_by_catalog or {
            name: [""] for (name,) in fetch_all("SHOW CATALOGS") if name not in _INTERNAL_CATALOGS
        }
        rows = []
        for catalog, schemas in schemas_by_catalog.items():
            schema_filter = "table_schema != 'information_schema'"
            if all(schemas):
                schema_filter += f" AND table_schema IN ({', '.join(_quote_text(s, "'") for s in schemas)})"
            query = sql.format(
                catalog=_quote_text(catalog, '"'),
                catalog_name=_quote_text(catalog, "'"),
                schema_filter=schema_filter,
            )
            try:
                rows += fetch_all(query)
            except InvalidInput as error:
                raise Unavailable(
                    f"The Trino catalog {catalog} cannot be read: {error.message}. "
                    "Name the catalogs to read in the URL's path or its option include."
                ) from None
        return rows

    def connect(self) -> _Connection:
        endpoint = self._endpoint
        client_session = ClientSession(
            user=endpoint.user,
            catalog=self._catalog or None,
            schema=self._schema or None,
            source="InsightFlow",
        )
        connection = _Connection(requests.Session(), client_session)
        connection.http_session.hooks["response"].append(connection.record_transaction)
        connection.http_session.verify = endpoint.verifies_certificate and (endpoint.ca_path or True)
        if endpoint.ca_path or not endpoint.verifies_certificate:
            connection.http_session.trust_env = False  # REQUESTS_CA_BUNDLE would override `verify`
        return connection

    @contextmanager
    def execute(self, connection: _Connection, sql: str, timeout_seconds: float) -> Iterator[Result]:
        """Each query has its own read-only transaction, since an error aborts one."""
        connection.client_session.transaction_id = NO_TRANSACTION
        connection.client_session.properties["query_max_run_time"] = f"{ceil(timeout_seconds)}s"
        list(self._create_query(connection, "START TRANSACTION READ ONLY").execute())
        query = connection.query = self._create_query(connection, sql)
        try:
            rows = query.execute()
            columns = query.columns or []
            yield [column["name"] for column in columns], _convert_rows(rows, columns)
        finally:
            with suppress(*self.errors):
                query.cancel()  # does nothing once all rows are read
            with suppress(*self.errors):
                list(self._create_query(connection, "ROLLBACK").execute())

    def interrupt(self, connection: _Connection) -> None:
        if connection.query:
            connection.query.cancel()

    def translate_error(self, error: Exception) -> InsightFlowError:
        if isinstance(error, TrinoQueryError):
            return (InvalidInput if isinstance(error, TrinoUserError) else Unavailable)(error.message)
        if isinstance(error, TrinoDataError):
            return InvalidInput(f"{error}. Cast the column to VARCHAR.")
        if isinstance(error, HttpError) and str(error).startswith(("error 401", "error 403")):
            return self._endpoint.build_login_error("Trino")
        return self._endpoint.build_connection_error("Trino", error)

    def _create_query(self, connection: _Connection, sql: str) -> TrinoQuery:
        endpoint = self._endpoint
        request = TrinoRequest(
            endpoint.host,
            endpoint.port,
            connection.client_session,
            connection.http_session,
            endpoint.scheme,
            BasicAuthentication(endpoint.user, endpoint.password) if endpoint.password else None,
            request_timeout=CONNECT_TIMEOUT_SECONDS,  # the server answers each poll within a second
        )
        return TrinoQuery(request, sql, legacy_primitive_types=True)


def _quote_text(text: str, quote: str) -> str:
    return quote + text.replace(quote, quote * 2) + quote


def _convert_rows(rows: Iterator[list[Any]], columns: list[Any]) -> Iterator[Row]:
    mapped_columns = [_TEXT_COLUMN if _TEXT_ONLY_TYPE.search(c["type"]) else c for c in columns]
    mapper = RowMapperFactory().create(mapped_columns, legacy_primitive_types=False)
    for row in rows:
        yield [
            load_json(value) if column["type"] == "json" and value is not None else value
            for column, value in zip(columns, mapper.map([row])[0], strict=True)
        ]
