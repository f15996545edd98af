"""A fake search provider and a fake web. No DNS lookup is made, and no request leaves loopback."""

import json
from collections import deque
from http.server import BaseHTTPRequestHandler
from urllib.parse import parse_qsl

import httpx2

from insightflow.research.fetching import PageFetcher
from tests.support.loopback import LoopbackServer

PUBLIC_ADDRESS = "93.184.216.34"  # passed only to an injected transport


class _SearchHandler(BaseHTTPRequestHandler):
    def do_POST(self):
        provider, raw = self.server.owner, self.rfile.read(int(self.headers["Content-Length"])).decode()
        fields = json.loads(raw) if "json" in self.headers["Content-Type"] else dict(parse_qsl(raw))
        provider.requests.append(fields)
        provider.wire += f"{self.requestline}\n{self.headers}{fields}\n"
        reply = provider.replies.popleft() if provider.replies else provider.results
        if reply is None:
            provider.closed.wait()
            return
        if isinstance(reply, list):
            reply = httpx2.Response(200, json={"results": reply})
        self.send_response(reply.status_code if self.path == "/search" else 404)
        for name, value in reply.headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(reply.content)

    def log_message(self, *_):
        pass


class FakeSearchProvider(LoopbackServer):
    """Imitates SearXNG or Tavily. A reply is a result list, an httpx2.Response, or None to hang."""

    def __init__(self):
        super().__init__()
        self._server.RequestHandlerClass = _SearchHandler
        self.replies = deque()
        self.results = []  # the default when `replies` is empty
        self.requests = []
        self.wire = ""  # the raw text of all requests
        self.settings = {"web_search": "searxng", "searxng_url": self.origin}

    @property
    def queries(self):
        return [request["q"] for request in self.requests]

    def build_result(self, title, content, **fields):
        """A result on loopback, so that even the real fetcher makes no request for it."""
        return {"url": f"{self.origin}/{title}", "title": title, "content": content, **fields}


def build_article(title, *paragraphs, published=None, html=""):
    meta = f'<meta property="article:published_time" content="{published}">' if published else ""
    body = "".join(f"<p>{paragraph}</p>" for paragraph in paragraphs)
    return (
        f'<html><head><title>{title}</title>{meta}</head><body><nav><a href="/">Subscribe now</a></nav>'
        f"<article><h1>{title}</h1>{body}{html}</article><footer>Cookie settings</footer></body></html>"
    )


class FakeWeb:
    """Pages by host and path, behind an injected resolver and transport."""

    def __init__(self):
        self.pages = {}
        self.addresses = {}
        self.requests = []

    def add_article(self, path, title, *paragraphs, excerpt="", **options):
        """Add an article, and return the search result that links to it."""
        self.pages[f"news.example/{path}"] = httpx2.Response(
            200, html=build_article(title, *paragraphs, **options)
        )
        return {"url": f"https://news.example/{path}", "title": title, "content": excerpt}

    def create_fetcher(self, settings):
        return PageFetcher(settings, self.resolve, lambda: httpx2.MockTransport(self._handle_request))

    def resolve(self, host):
        return self.addresses.get(host, [PUBLIC_ADDRESS])

    def _handle_request(self, request):
        self.requests.append(request)
        page = self.pages.get(request.headers["host"] + request.url.path, httpx2.Response(404))
        return httpx2.Response(page.status_code, headers=page.headers, stream=page.stream)
