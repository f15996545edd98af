import os
from base64 import b64encode
from hashlib import sha256

import pytest
from fastapi import FastAPI
from starlette.testclient import TestClient

from insightflow.api.middleware.static_pages import StaticPagesMiddleware

SCRIPT = 'self.push("é <b>")'


@pytest.fixture
def directory(tmp_path):
    for name, text in {
        "index.html": f'<script src="/a.js"></script><script>{SCRIPT}</script>',
        "board/index.html": "<script>board()</script>",
        "404.html": "Lost",
        "_next/static/chunk.js": "let a = 1;" * 500,
        "pdf/worker.mjs": "",
        "pdf/decoder.wasm": "",
        "../private.txt": "not for the web",
    }.items():
        (path := tmp_path / "static" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
    return tmp_path / "static"


@pytest.fixture
def http(directory):
    return TestClient(StaticPagesMiddleware(FastAPI(), directory))


def get_allowed_scripts(response):
    rules = dict(rule.split(" ", 1) for rule in response.headers["content-security-policy"].split("; "))
    return rules["script-src"].removeprefix("'self' 'wasm-unsafe-eval'").split()


def hash_script(script):
    return f"'sha256-{b64encode(sha256(script.encode()).digest()).decode()}'"


def test_each_page_allows_only_its_own_inline_scripts_also_after_a_new_build(http, directory):
    assert get_allowed_scripts(http.get("/")) == [hash_script(SCRIPT)]
    assert (
        get_allowed_scripts(http.get("/board/"))
        == get_allowed_scripts(http.get("/board"))
        == [hash_script("board()")]
    )
    (directory / "index.html").write_text("<script>anew()</script>")
    os.utime(directory / "index.html", (1, 1))
    assert get_allowed_scripts(http.get("/")) == [hash_script("anew()")]


def test_hashed_files_are_compressed_and_immutable_and_pages_are_revalidated(http):
    chunk = http.get("/_next/static/chunk.js")
    assert chunk.headers["content-encoding"] == "gzip"
    assert chunk.text == "let a = 1;" * 500
    assert "immutable" in chunk.headers["cache-control"]
    assert "content-encoding" not in http.get(chunk.url, headers={"Accept-Encoding": "identity"}).headers
    page = http.get("/")
    assert page.headers["cache-control"] == "no-cache"
    assert http.get("/", headers={"If-None-Match": page.headers["etag"]}).status_code == 304


def test_modules_and_webassembly_have_the_required_media_types(http):
    assert http.head("/pdf/worker.mjs").headers["content-type"].split(";")[0].endswith("/javascript")
    assert http.get("/pdf/decoder.wasm").headers["content-type"] == "application/wasm"


@pytest.mark.parametrize(
    "path", ["/nothing", "/_next/static/old.js", "/pdf/", "/%2e%2e/private.txt", "/a%00b", "/" + "a" * 5000]
)
def test_anything_else_is_the_not_found_page(http, path):
    response = http.get(path)
    assert response.status_code == 404
    assert response.text == "Lost"
    assert response.headers["cache-control"] == "no-cache"


def test_without_a_build_the_page_says_how_to_make_one(tmp_path):
    response = TestClient(StaticPagesMiddleware(FastAPI(), tmp_path / "absent")).get("/")
    assert response.status_code == 503
    assert "./scripts/web" in response.text
