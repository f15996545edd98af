"""Downloads an untrusted URL, with protection against server-side request forgery."""

import socket
from collections.abc import Callable, Sequence
from contextlib import aclosing, suppress
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

import anyio
import httpx2

from insightflow.errors import Refused, TooLarge, Unavailable
from insightflow.settings import Settings

Resolver = Callable[[str], Sequence[str]]

_MAX_REDIRECTS = 5
_CONNECT_SECONDS = 3
_MEDIA_TYPES = ("text/html", "application/xhtml+xml", "text/plain")
_HEADERS = {"User-Agent": "InsightFlow", "Accept": ", ".join(_MEDIA_TYPES), "Accept-Encoding": "gzip"}
_GLOBAL_UNICAST = ip_network("2000::/3")
_NAT64 = ip_network("64:ff9b::/96")


@dataclass(frozen=True)
class Download:
    url: str  # after redirects
    content: bytes
    charset: str | None
    is_html: bool


def resolve_host(host: str) -> list[str]:
    return [str(info[4][0]) for info in socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)]


def is_public(address: IPv4Address | IPv6Address) -> bool:
    if isinstance(address, IPv6Address):
        embedded = IPv4Address(address.packed[-4:]) if address in _NAT64 else address.sixtofour
        return is_public(embedded) if embedded else address in _GLOBAL_UNICAST and address.is_global
    return address.is_global and not address.is_multicast


class PageFetcher:
    def __init__(
        self,
        settings: Settings,
        resolver: Resolver = resolve_host,
        transport: Callable[[], httpx2.AsyncBaseTransport] = httpx2.AsyncHTTPTransport,
    ) -> None:
        self._seconds, self._megabytes = settings.page_seconds, settings.max_page_megabytes
        self._resolver, self._transport = resolver, transport

    def fetch_page(self, url: str) -> Download:
        # A socket timeout resets with every byte, so an async task enforces the total deadline.
        try:
            return anyio.run(self._follow_redirects, url)
        except (TimeoutError, httpx2.TimeoutException) as error:
            raise Unavailable(f"The page took longer than {self._seconds:g} seconds.") from error
        except (httpx2.HTTPError, httpx2.InvalidURL, OSError, ValueError) as error:
            raise Unavailable("The page could not be fetched.") from error

    async def _follow_redirects(self, start: str) -> Download:
        url = httpx2.URL(start)
        with anyio.fail_after(self._seconds):
            for _ in range(_MAX_REDIRECTS + 1):
                addresses = await self._resolve_public_addresses(url)
                # A raw transport has no cookies or proxy. A new one shares no connection between hosts.
                async with (
                    self._transport() as transport,
                    aclosing(await _send_request(transport, url, addresses)) as response,
                ):
                    if not response.has_redirect_location:
                        return await self._read_response(url, response)
                    url = url.join(response.headers["location"])
        raise Unavailable(f"The page redirects more than {_MAX_REDIRECTS} times.")

    async def _resolve_public_addresses(self, url: httpx2.URL) -> Sequence[str]:
        if url.scheme not in ("http", "https") or not url.host or (url.port or 0) > 65535:
            raise Refused("Only http and https addresses are fetched.")
        host = url.raw_host.decode()
        try:
            addresses: Sequence[str] = [str(ip_address(host))]
        except ValueError:
            addresses = await anyio.to_thread.run_sync(self._resolver, host, abandon_on_cancel=True)
        if not all(is_public(ip_address(address)) for address in addresses):
            raise Refused(f"{url.host} is not on the public internet.")
        return addresses

    async def _read_response(self, url: httpx2.URL, response: httpx2.Response) -> Download:
        if response.status_code != 200:
            raise Unavailable(f"The site answered HTTP {response.status_code}.")
        media_type = response.headers.get("content-type", "text/html").partition(";")[0].strip().lower()
        if media_type not in _MEDIA_TYPES:
            raise Refused("The address is not that of a web page.")
        content = bytearray()
        async with aclosing(response.aiter_bytes()) as chunks:
            async for chunk in chunks:
                content += chunk
                if len(content) > self._megabytes * 1e6:
                    raise TooLarge(f"The page is larger than {self._megabytes:g} MB.")
        return Download(str(url), bytes(content), response.charset_encoding, media_type != "text/plain")


async def _send_request(
    transport: httpx2.AsyncBaseTransport, url: httpx2.URL, addresses: Sequence[str]
) -> httpx2.Response:
    """Connect to one of the validated `addresses`. A second DNS lookup could return a private one."""
    for address in addresses:
        request = httpx2.Request(
            "GET",
            url.copy_with(host=address),
            headers={"Host": url.netloc.decode(), **_HEADERS},
            extensions={"sni_hostname": url.raw_host.decode(), "timeout": {"connect": _CONNECT_SECONDS}},
        )
        with suppress(httpx2.ConnectError, httpx2.ConnectTimeout):
            return await transport.handle_async_request(request)
    raise Unavailable(f"No trusted connection to {url.host} could be made.")
