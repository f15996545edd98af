"""The address, account and TLS options of a database that is reached over HTTP."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Self

from insightflow.datasources.engines.url_options import parse_boolean
from insightflow.errors import InvalidInput, Unavailable

if TYPE_CHECKING:  # worker processes do not load SQLAlchemy
    import sqlalchemy as sa

TLS_OPTIONS = ("ssl", "ssl_ca", "ssl_verify_cert")
_TLS_PORTS = (443, 8443)


@dataclass(frozen=True)
class HttpEndpoint:
    host: str
    port: int
    user: str
    password: str = field(repr=False)
    uses_tls: bool
    ca_path: str | None
    verifies_certificate: bool

    @classmethod
    def from_url(cls, url: sa.URL, options: Mapping[str, str], *, http_port: int, https_port: int) -> Self:
        """Without the option `ssl`, TLS is used if the port or another TLS option implies it."""
        if not url.host:
            raise InvalidInput("The URL has no host.")
        if (ca_path := options.get("ssl_ca")) and not Path(ca_path).is_file():
            raise Unavailable(f"The URL option ssl_ca names {ca_path}, which is not a file.")
        implies_tls = url.port in _TLS_PORTS or any(name in options for name in TLS_OPTIONS)
        uses_tls = parse_boolean("ssl", options.get("ssl", str(implies_tls)))
        return cls(
            host=url.host,
            port=url.port or (https_port if uses_tls else http_port),
            user=url.username or "",
            password=url.password or "",
            uses_tls=uses_tls,
            ca_path=ca_path,
            verifies_certificate=parse_boolean("ssl_verify_cert", options.get("ssl_verify_cert", "true")),
        )

    @property
    def scheme(self) -> str:
        return "https" if self.uses_tls else "http"

    def build_login_error(self, product: str) -> Unavailable:
        return Unavailable(
            f"{product} rejected the user name or password. Correct them in the URL, and connect again."
        )

    def build_connection_error(self, product: str, error: BaseException) -> Unavailable:
        """Name the root cause of `error`, which HTTP clients wrap in several layers."""
        while cause := error.__cause__ or error.__context__:
            error = cause
        remedy = (
            "Give its certificate authority's file in the URL option ssl_ca."
            if "CERTIFICATE_VERIFY_FAILED" in str(error)
            else f"Check that it is running, that {self.port} is its {self.scheme.upper()} port, "
            "and that the URL option ssl matches."
        )
        reason = str(error)[:200].rstrip(".")
        return Unavailable(f"{product} cannot be reached at {self.host}:{self.port}: {reason}. {remedy}")
