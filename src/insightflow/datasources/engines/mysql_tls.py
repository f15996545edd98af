"""The TLS settings of a MySQL URL. PyMySQL's own options skip verification unless they are combined."""

import ssl
from collections.abc import Mapping
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, Self

from insightflow.datasources.engines.url_options import parse_boolean, parse_choice
from insightflow.errors import InvalidInput


class TlsMode(IntEnum):
    DISABLED = 0
    PREFERRED = 1
    REQUIRED = 2
    VERIFY_CA = 3
    VERIFY_IDENTITY = 4


_MODE_NAMES = {
    **TlsMode.__members__,
    "disable": TlsMode.DISABLED,
    "prefer": TlsMode.PREFERRED,
    "require": TlsMode.REQUIRED,
    "verify-full": TlsMode.VERIFY_IDENTITY,
}
# The mode that each boolean option requests when true, and when false.
_SWITCHES = {
    "ssl": (TlsMode.REQUIRED, TlsMode.DISABLED),
    "use_ssl": (TlsMode.REQUIRED, TlsMode.DISABLED),
    "require_ssl": (TlsMode.REQUIRED, None),
    "ssl_disabled": (TlsMode.DISABLED, None),
    "ssl_verify_cert": (TlsMode.VERIFY_CA, TlsMode.REQUIRED),
    "ssl_verify_identity": (TlsMode.VERIFY_IDENTITY, None),
}
_SSL_ACCEPT = {"strict": TlsMode.VERIFY_IDENTITY, "accept_invalid_certs": TlsMode.REQUIRED}
TLS_OPTIONS = frozenset({"ssl_mode", "sslaccept", "ssl_ca", "ssl_cert", "ssl_key", *_SWITCHES})


@dataclass(frozen=True)
class TlsSettings:
    mode: TlsMode
    ca_path: str | None
    certificate_path: str | None
    key_path: str | None

    @classmethod
    def from_options(cls, options: Mapping[str, str]) -> Self:
        """The strictest mode that any of `options` requests applies."""
        switches = {name: parse_boolean(name, options[name]) for name in _SWITCHES if name in options}
        modes = {_SWITCHES[name][0 if is_on else 1] for name, is_on in switches.items()}
        for name, choices in (("ssl_mode", _MODE_NAMES), ("sslaccept", _SSL_ACCEPT)):
            if name in options:
                modes.add(parse_choice(name, options[name], choices))
        if "ssl_ca" in options and switches.get("ssl_verify_cert", True):
            modes.add(TlsMode.VERIFY_CA)
        if "ssl_cert" in options:
            modes.add(TlsMode.REQUIRED)
        mode = max((mode for mode in modes if mode is not None), default=TlsMode.PREFERRED)
        if TlsMode.DISABLED in modes and mode != TlsMode.DISABLED:
            raise InvalidInput("The URL both disables TLS and sets TLS options. Remove one or the other.")
        return cls(mode, options.get("ssl_ca"), options.get("ssl_cert"), options.get("ssl_key"))

    def build_connect_arguments(self) -> dict[str, Any]:
        if self.mode < TlsMode.REQUIRED:
            return {"ssl_disabled": self.mode == TlsMode.DISABLED}
        try:
            context = ssl.create_default_context(cafile=self.ca_path)
            if self.certificate_path:
                context.load_cert_chain(self.certificate_path, self.key_path, password="")
        except OSError as error:
            raise OSError(f"Cannot load ssl_ca, ssl_cert or ssl_key: {error.strerror}.") from None
        context.verify_flags &= ~ssl.VERIFY_X509_STRICT  # the certificates that MySQL generates fail it
        context.check_hostname = self.mode == TlsMode.VERIFY_IDENTITY
        context.verify_mode = ssl.CERT_NONE if self.mode == TlsMode.REQUIRED else ssl.CERT_REQUIRED
        return {"ssl": context}
