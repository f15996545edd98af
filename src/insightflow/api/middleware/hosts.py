"""Validates the Host header, which prevents DNS rebinding."""

from fastapi import Request
from starlette.types import ASGIApp

from insightflow.api.middleware.base import ValidatingMiddleware
from insightflow.api.middleware.route_patterns import is_monitoring_request
from insightflow.errors import Refused
from insightflow.settings import Settings

_DEFAULT_HOSTS = ("localhost", "127.0.0.1", "::1")


class AllowedHostsMiddleware(ValidatingMiddleware):
    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        super().__init__(app)
        self._allowed_hosts = {*_DEFAULT_HOSTS, *(host.lower() for host in settings.allowed_hosts)}
        if settings.public_url:
            self._allowed_hosts.add(_parse_hostname(settings.public_url.partition("://")[2]))

    def validate_request(self, request: Request) -> None:
        hostname = _parse_hostname(request.headers.get("host", ""))
        if hostname not in self._allowed_hosts and not is_monitoring_request(request):
            raise Refused(
                "This server does not answer to that host name. Set INSIGHTFLOW_PUBLIC_URL to where people "
                "reach it, or list the name in INSIGHTFLOW_ALLOWED_HOSTS."
            )


def _parse_hostname(authority: str) -> str:
    name, _, port = authority.rpartition(":")
    return (name if port.isdigit() and name else authority).strip("[]").lower()
