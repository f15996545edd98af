"""Parses and validates a source's URL or file path."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote

import sqlalchemy as sa

from insightflow.datasources.engines.registry import KINDS_BY_URL_SCHEME
from insightflow.errors import InvalidInput, Refused
from insightflow.schemas.databases import SourceKind
from insightflow.sql.catalog import Catalog

SPREADSHEET_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".xlsm", ".xlsb", ".xls", ".ods", ".parquet")

_FORMAT_HINT = (
    "Give a URL such as postgresql://user:password@host/database (or mysql://, clickhouse://, trino://), "
    "or the path of a SQLite, DuckDB, CSV, Excel or Parquet file."
)
_OWN_STORE_MESSAGE = "InsightFlow's own records and keys cannot be a source."


@dataclass(frozen=True)
class Location:
    kind: SourceKind
    display_name: str  # without secrets, so safe to display and log
    url: str = field(repr=False)


def parse_location(text: str, home: Path) -> Location:
    """Errors quote `text` only if it is clearly a path, since it may contain a password."""
    text = text.strip()
    scheme, is_url, rest = text.partition("://")
    scheme = scheme.lower().removeprefix("jdbc:").partition("+")[0]
    if not text or not text.isprintable():
        raise InvalidInput(_FORMAT_HINT)
    if not is_url:
        return _parse_file_location(text, home)
    if scheme in ("sqlite", "duckdb", "file"):
        path = unquote(rest.partition("?")[0])
        return _parse_file_location(path if scheme == "file" else path.removeprefix("/"), home)
    if scheme not in KINDS_BY_URL_SCHEME:
        raise InvalidInput(f"That kind of database is not supported. {_FORMAT_HINT}")
    # Passwords are often pasted unescaped. The host follows the last @, so earlier ones are in the password.
    account, at_sign, address = rest.rpartition("@")
    if re.match(r"[^:@/]*(:\d+)?/[^@]*\?", account):  # the last @ is in the query string
        account, at_sign, address = "", "", rest
    user, colon, password = account.partition(":")
    try:
        url = sa.make_url(f"{scheme}://{address}")
        if at_sign:
            url = url.set(username=unquote(user), password=unquote(password) if colon else None)
    except ValueError, sa.exc.ArgumentError:
        raise InvalidInput(f"The URL cannot be read. {_FORMAT_HINT}") from None
    if not 0 < (url.port or 1) < 65536 or not all(isinstance(value, str) for value in url.query.values()):
        raise InvalidInput("The URL has a port above 65535, or an option that is given twice.")
    options = {
        name: value for name, value in url.query.items() if not re.search("pass|secret|key|pwd", name, re.I)
    }
    display_url = sa.URL.create(scheme, url.username, None, url.host, url.port, url.database, options)
    return Location(KINDS_BY_URL_SCHEME[scheme], str(display_url), url.render_as_string(hide_password=False))


def _parse_file_location(text: str, home: Path) -> Location:
    try:
        path = Path(text).expanduser().resolve()
        if not path.is_file():
            description = "by that name" if re.search("[@=]", text) else f"at {path}"
            raise InvalidInput(f"There is no file {description}. {_FORMAT_HINT}")
        with path.open("rb") as file:
            header = file.read(16)
    except (OSError, RuntimeError) as error:
        raise InvalidInput(f"Cannot read that file: {getattr(error, 'strerror', error)}.") from None
    if any(home_file.is_file() and path.samefile(home_file) for home_file in home.iterdir()):
        raise Refused(f"{_OWN_STORE_MESSAGE} Keep your own files outside {home}.")
    kind: SourceKind
    if header.startswith(b"SQLite format 3"):
        kind = "sqlite"
    elif header[8:12] == b"DUCK" and path.suffix.lower() not in SPREADSHEET_SUFFIXES:
        kind = "duckdb"
    elif path.suffix.lower() in SPREADSHEET_SUFFIXES:
        kind = "spreadsheet"
    else:
        raise InvalidInput(f"{path} is not a SQLite, DuckDB, CSV, Excel or Parquet file.")
    return Location(kind, str(path), str(path))


def require_tables(catalog: Catalog, location: str) -> None:
    if not catalog.tables:
        raise InvalidInput(f"{location} has no readable table. Check the name and the account's privileges.")


def reject_own_store(catalog: Catalog) -> None:
    """Detect the store by its columns, since a server has many addresses and a file can be copied."""
    if any(table.get_column("sealed_url") and table.get_column("teaching") for table in catalog.tables):
        raise Refused(
            f"{_OWN_STORE_MESSAGE} Keep them in a database of their own, or connect with an "
            f"account that cannot read them."
        )
