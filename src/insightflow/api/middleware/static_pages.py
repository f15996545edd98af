"""Serves the web app's static export, with a Content-Security-Policy that allows only its own scripts."""

import gzip
import mimetypes
import re
from base64 import b64encode
from dataclasses import dataclass
from functools import lru_cache
from hashlib import sha256
from pathlib import Path

from fastapi import Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import HTMLResponse
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Receive, Scope, Send

from insightflow.api.middleware.base import HttpMiddleware
from insightflow.api.middleware.route_patterns import is_api_request

_STATIC_DIRECTORY = Path(__file__).parents[1] / "static"

_CSP_TEMPLATE = (
    "default-src 'none'; script-src {scripts}; style-src 'self' 'unsafe-inline'; img-src 'self' data: blob:; "
    "font-src 'self' data:; connect-src 'self'; worker-src 'self'; base-uri 'none'; form-action 'self'; "
    "frame-ancestors 'none'"
)
_INLINE_SCRIPT = re.compile(rb"<script\b[^>]*>(.*?)</script>", re.S)
_IMMUTABLE_PREFIX = "/_next/static/"
# Ignores the system's table, which on Windows can map .js to text/plain.
_MIME_TYPES = mimetypes.MimeTypes()
_MIME_TYPES.add_type("application/wasm", ".wasm")
_MIME_TYPES.add_type("font/woff2", ".woff2")
_NOT_BUILT_PAGE = """<!doctype html>
<html lang="en">
<title>InsightFlow</title>
<h1>The web app has not been built</h1>
<p>Run <code>./scripts/web</code> in the source directory, and reload this page.
The command line and the API work without it.</p>
</html>
"""


@dataclass(frozen=True)
class _StaticFile:
    content: bytes
    compressed: bytes
    headers: dict[str, str]


def _load_file(path: Path, mtime_ns: int) -> _StaticFile:
    """`mtime_ns` is only a cache key, so that a new build is served without a restart."""
    content = path.read_bytes()
    inline = filter(None, _INLINE_SCRIPT.findall(content)) if path.suffix == ".html" else ()
    hashes = (f"'sha256-{b64encode(sha256(script).digest()).decode()}'" for script in inline)
    media_type = _MIME_TYPES.guess_type(path)[0] or "application/octet-stream"
    headers = {
        "Content-Type": f"{media_type}; charset=utf-8" if media_type.startswith("text/") else media_type,
        # Also set on scripts, because a web worker uses the policy of its own script's response.
        "Content-Security-Policy": _CSP_TEMPLATE.format(
            scripts=" ".join(["'self'", "'wasm-unsafe-eval'", *hashes])
        ),
        "ETag": f'W/"{sha256(content).hexdigest()[:32]}"',
        "Vary": "Accept-Encoding",
    }
    return _StaticFile(content, gzip.compress(content, 6), headers)


class StaticPagesMiddleware(HttpMiddleware):
    """Serves every path outside the API from `directory`. The files hold no data, so they are public."""

    def __init__(self, app: ASGIApp, directory: Path = _STATIC_DIRECTORY) -> None:
        super().__init__(app)
        self._files = StaticFiles(directory=directory, check_dir=False)
        self._load_cached_file = lru_cache(512)(_load_file)

    async def handle_request(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope)
        handler = (
            self._app if is_api_request(request) else await run_in_threadpool(self._build_response, request)
        )
        await handler(scope, receive, send)

    def _build_response(self, request: Request) -> Response:
        if request.method not in ("GET", "HEAD"):
            return Response(status_code=405, headers={"Allow": "GET, HEAD"})
        path = request.scope["path"]
        requested_file = self._find_file(path) or self._find_file(f"{path}/index.html")
        file = requested_file or self._find_file("404.html")
        if file is None:
            return HTMLResponse(_NOT_BUILT_PAGE, 503)
        is_immutable = requested_file and path.startswith(_IMMUTABLE_PREFIX)
        headers = file.headers | {
            "Cache-Control": "max-age=31536000, immutable" if is_immutable else "no-cache"
        }
        if requested_file and headers["ETag"] in request.headers.get("if-none-match", ""):
            return Response(status_code=304, headers=headers)
        status = 200 if requested_file else 404
        if "gzip" in request.headers.get("accept-encoding", "") and len(file.compressed) < len(file.content):
            return Response(file.compressed, status, headers | {"Content-Encoding": "gzip"})
        return Response(file.content, status, headers)

    def _find_file(self, name: str) -> _StaticFile | None:
        try:
            path, stat_result = self._files.lookup_path(name.lstrip("/"))  # cannot escape the directory
        except OSError, ValueError:  # not a valid file name
            return None
        return (
            self._load_cached_file(Path(path), stat_result.st_mtime_ns)
            if stat_result and Path(path).is_file()
            else None
        )
