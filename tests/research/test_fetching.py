import gzip
import ssl
from datetime import date
from threading import Event

import httpx2
import pytest
import trustme

from insightflow.errors import Refused, TooLarge, Unavailable
from insightflow.research.fetching import PageFetcher
from insightflow.research.providers import Page
from insightflow.settings import Settings
from tests.support.loopback import LoopbackServer
from tests.support.research import PUBLIC_ADDRESS, build_article

PRIVATE = ["127.0.0.1", "10.1.2.3", "172.16.0.9", "192.168.1.1", "169.254.1.1", "100.64.0.1", "0.0.0.0"]
PRIVATE += ["224.0.0.1", "::1", "fd00::1", "fe80::1", "::ffff:127.0.0.1", "64:ff9b::a00:1", "2002:a00:1::"]


def build_redirect(location):
    return httpx2.Response(302, headers={"location": location})


class Site(LoopbackServer):
    def __init__(self, handle_request):
        super().__init__()
        self.handle_request = handle_request

    def fetcher(self, settings, **options):
        """Whatever public address the fetcher picks, the connection goes to this server."""
        port = self._server.server_port

        class ToLoopback(httpx2.AsyncHTTPTransport):
            async def handle_async_request(self, request):
                request.url = request.url.copy_with(host="127.0.0.1", port=port)
                return await super().handle_async_request(request)

        return PageFetcher(settings, lambda host: [PUBLIC_ADDRESS], lambda: ToLoopback(**options))


@pytest.mark.parametrize("address", PRIVATE)
def test_a_private_address_is_refused_however_it_is_reached(web, settings, address):
    literal = f"http://[{address}]/" if ":" in address else f"http://{address}/"
    web.addresses["inside.example"] = [PUBLIC_ADDRESS, address]
    web.pages = {
        "a.example/name": build_redirect("//inside.example/"),
        "a.example/literal": build_redirect(literal),
    }
    for url in (literal, "http://inside.example/", "http://a.example/name", "http://a.example/literal"):
        with pytest.raises(Refused, match="not on the public internet"):
            web.create_fetcher(settings).fetch_page(url)
    assert [request.headers["host"] for request in web.requests] == ["a.example", "a.example"]


def test_a_server_on_this_machine_gets_no_request(settings):
    asked = []
    with Site(asked.append) as site, pytest.raises(Refused):
        PageFetcher(settings).fetch_page(site.origin)
    assert asked == []


def test_a_name_that_changes_its_address_is_reached_only_at_the_checked_one(web, settings):
    answers = iter([[PUBLIC_ADDRESS], ["127.0.0.1"]])
    web.resolve = lambda host: next(answers)
    web.pages["shifty.example/"] = build_redirect("/again")
    with pytest.raises(Refused):
        web.create_fetcher(settings).fetch_page("https://shifty.example/")
    assert [request.url.host for request in web.requests] == [PUBLIC_ADDRESS]


def test_a_certificate_is_checked_against_the_name_and_not_the_address(settings):
    authority, trusting = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    serving = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("news.example").configure_cert(serving)
    authority.configure_trust(trusting)

    def handle_request(exchange):
        exchange.start_response("text/plain", headers={"Content-Length": 12})
        exchange.write(exchange.headers["Host"])

    site = Site(handle_request)
    site._server.socket = serving.wrap_socket(site._server.socket, server_side=True)
    with site:
        fetcher = site.fetcher(settings, verify=trusting)
        assert fetcher.fetch_page("https://news.example/").content == b"news.example"
        with pytest.raises(Unavailable, match="No trusted connection"):
            fetcher.fetch_page("https://other.example/")


@pytest.mark.parametrize(
    ("response", "error", "message"),
    [
        (build_redirect("ftp://a.example/notes"), Refused, "Only http"),
        (build_redirect("http://a.example:99999/"), Refused, "Only http"),
        (build_redirect("http://a.example:port/"), Unavailable, "could not be fetched"),
        (build_redirect("/"), Unavailable, "more than 5"),
        (httpx2.Response(403), Unavailable, "HTTP 403"),
        (httpx2.Response(200, headers={"content-type": "video/mp4"}), Refused, "web page"),
        (httpx2.Response(200, html="x" * 10_001), TooLarge, "0.01 MB"),
    ],
)
def test_an_unreadable_response_is_rejected_with_the_cause(web, response, error, message):
    web.pages["a.example/"] = response
    with pytest.raises(error, match=message):
        web.create_fetcher(Settings(max_page_megabytes=0.01)).fetch_page("http://a.example/")


def test_the_size_limit_applies_after_decompression():
    def handle_request(exchange):
        exchange.start_response("text/html", headers={"Content-Encoding": "gzip"})
        exchange.wfile.write(gzip.compress(b"x" * int(exchange.path[1:])))

    with Site(handle_request) as site:
        fetcher = site.fetcher(Settings(max_page_megabytes=0.01))
        assert fetcher.fetch_page("http://a.example/10000").content == b"x" * 10_000
        with pytest.raises(TooLarge):
            fetcher.fetch_page("http://a.example/1000000")


@pytest.mark.parametrize("start", ["HTTP/1.1 200 OK\r\nX-Slow: ", "HTTP/1.1 200 OK\r\n\r\n"])
def test_a_slow_response_times_out(start):
    def handle_request(exchange):
        exchange.write(start)
        while not site.closed.wait(0.02):
            exchange.write("x")

    with Site(handle_request) as site, pytest.raises(Unavailable, match=r"longer than 0\.3 seconds"):
        site.fetcher(Settings(page_seconds=0.3)).fetch_page("http://a.example/")


def test_a_hanging_dns_lookup_times_out(web):
    released = Event()
    web.resolve = lambda host: released.wait()
    with pytest.raises(Unavailable, match="longer than"):
        web.create_fetcher(Settings(page_seconds=0.1)).fetch_page("http://a.example/")
    released.set()


def test_a_page_gives_its_main_text_and_date_in_the_servers_charset(web, research):
    text = "Müller opened the ferry line between the two harbours, after three years of building. " * 4
    page = build_article("Ferry", text, published="2020-03-04T10:00:00Z").encode("cp1252")
    headers = {"content-type": "text/html; charset=windows-1252"}
    web.pages["a.example/"] = httpx2.Response(200, headers=headers, content=page)
    read = research.read_page(Page("http://a.example/", "Ferry", "excerpt"))
    assert read == Page("http://a.example/", "Ferry", f"Ferry\n{text.strip()}", date(2020, 3, 4))
