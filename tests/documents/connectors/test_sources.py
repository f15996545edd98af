"""Each `RemoteSource`, without an App."""

import socket
import sys
from io import BytesIO

import pytest
from pydantic import ValidationError

from insightflow.documents.connectors import mediawiki
from insightflow.documents.connectors.confluence import convert_storage_format
from insightflow.documents.connectors.registry import check_connection, open_source
from insightflow.documents.parsers.html import parse_html
from insightflow.errors import Unavailable
from insightflow.schemas.connectors import NewConnector
from tests.support.confluence import TOKEN, Page
from tests.support.drives import SECRET, USERNAME, run_minio, run_webdav
from tests.support.loopback import JsonRequestHandler, LoopbackServer
from tests.support.mediawiki import BOT_PASSWORD, BOT_USERNAME, run_mediawiki

SCOPES = {"confluence": "ENG", "mediawiki": "0", "s3": "bucket", "webdav": None}
UNUSUAL_PATH = "north/50% #1 é?+.txt"


class RecordingServer(LoopbackServer):
    def __init__(self, status=404, location=None):
        super().__init__()
        self.status, self.location, self.request_headers = status, location, []

    def parse_body(self, content):
        return content

    def handle_request(self, exchange):
        self.request_headers.append(exchange.headers)
        exchange.send_json({}, self.status, {"Location": self.location} if self.location else None)


@pytest.fixture(autouse=True)
def _answer_propfind(monkeypatch):
    monkeypatch.setattr(JsonRequestHandler, "do_PROPFIND", JsonRequestHandler.do_POST, raising=False)


def build_config(kind, url, **changes):
    fields = {"scope": SCOPES[kind], "username": USERNAME, "secret": SECRET} | changes
    return NewConnector(name="test", kind=kind, url=url, **fields)


def list_items(config, sleep=None):
    with open_source(config, sleep) as source:
        return {item.key: item for item in source.list_items()}


def fetch_text(config, item):
    with open_source(config) as source:
        source.fetch_item(item, output := BytesIO())
    return output.getvalue().decode()


def has_item(config, key):
    with open_source(config) as source:
        return source.has_item(key)


@pytest.mark.parametrize("changes", [{}, {"username": None}], ids=["cloud", "data center"])
def test_confluence_lists_every_page_and_rejects_a_wrong_token(confluence, changes):
    assert list(list_items(NewConnector(**confluence.build_config(**changes)))) == ["1", "2", "3"]
    with pytest.raises(Unavailable, match=r"denied access.*Check the username and the secret"):
        check_connection(NewConnector(**confluence.build_config(**changes, secret="wrong")))


@pytest.mark.parametrize("restriction", [{"users": ["ana"]}, {"groups": ["hr"]}, {"is_visible": False}])
def test_confluence_restrictions_are_inherited(confluence, restriction):
    confluence.pages["1"] = Page("Home", **restriction)
    confluence.pages["4"] = Page("Canteen")
    items = list_items(NewConnector(**confluence.build_config()))
    assert [key for key, item in items.items() if not item.is_restricted] == ["4"]


def test_confluence_waits_for_retry_after_and_gives_up_on_a_lasting_limit(confluence):
    config, delays = NewConnector(**confluence.build_config()), []
    confluence.intercept = lambda _, query: (
        "cursor" in query and len(delays) < 2 and (429, {"Retry-After": 7})
    )
    assert len(list_items(config, delays.append)) == 3
    assert delays == [7, 7]
    confluence.intercept = lambda *_: (429, {})
    with pytest.raises(Unavailable, match="limiting requests"):
        list_items(config, delays.append)
    assert delays[2:] == [1, 2, 4, 8]


def test_a_next_link_to_another_host_is_not_followed(confluence):
    with RecordingServer() as other:
        confluence.next_link_origin = other.origin
        assert len(list_items(NewConnector(**confluence.build_config()))) == 3
    assert other.request_headers == []


@pytest.mark.parametrize("kind", SCOPES)
def test_a_redirect_carries_no_credentials_to_another_host(kind):
    with RecordingServer() as other, RecordingServer(307, other.origin) as server, pytest.raises(Unavailable):
        check_connection(build_config(kind, server.origin))
    assert server.request_headers
    assert not any("Authorization" in headers for headers in other.request_headers)
    assert kind == "s3" or other.request_headers == []


@pytest.mark.parametrize("kind", SCOPES)
def test_an_unreachable_server_is_named(kind):
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{reserved.getsockname()[1]}"
        with pytest.raises(Unavailable, match=rf"Cannot reach {url}.*Check the URL"):
            check_connection(build_config(kind, url))


@pytest.mark.parametrize("kind", ["confluence", "mediawiki", "webdav"])
def test_another_kind_of_server_is_an_error(kind):
    with RecordingServer(200) as server, pytest.raises(Unavailable, match="URL"):
        check_connection(build_config(kind, server.origin, username=None, secret=None))


@pytest.mark.parametrize(("kind", "module"), [("s3", "s3fs"), ("webdav", "webdav4")])
def test_a_missing_extra_is_named(monkeypatch, confluence, kind, module):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(Unavailable, match=rf"{kind} extra is not installed.*uv tool install"):
        check_connection(build_config(kind, confluence.origin))


@pytest.mark.parametrize("credentials", [{}, {"username": None, "secret": None}], ids=["keys", "anonymous"])
def test_s3_ignores_the_machines_aws_configuration(monkeypatch, credentials):
    with RecordingServer(403) as endpoint, RecordingServer() as other:
        for name in ("EC2_METADATA_SERVICE_ENDPOINT", "CONTAINER_CREDENTIALS_FULL_URI", "ENDPOINT_URL_S3"):
            monkeypatch.setenv(f"AWS_{name}", other.origin)
        monkeypatch.setenv("AWS_DEFAULTS_MODE", "auto")
        monkeypatch.setenv("AWS_PROFILE", "missing")
        with pytest.raises(Unavailable, match="denied access"):
            check_connection(build_config("s3", endpoint.origin, **credentials))
    assert other.request_headers == []
    assert (USERNAME in endpoint.request_headers[0].get("Authorization", "")) == (not credentials)


@pytest.mark.parametrize(
    "changes",
    [
        {"url": f"https://ana:{TOKEN}@wiki.example.com"},
        {"url": f"https://wiki.example.com?token={TOKEN}"},
        {"url": f"https://ana:{TOKEN}"},
        {"url": "file:///srv"},
        {"scope": 'ENG" or space="HR'},
        {"scope": None},
        {"secret": f"{TOKEN}\nX: y"},
        {"secret": None},
    ],
)
def test_an_invalid_configuration_is_rejected_without_quoting_the_secret(confluence, changes):
    with pytest.raises(ValidationError) as raised:
        NewConnector(**confluence.build_config(**changes))
    assert TOKEN not in str(raised.value)


def test_the_storage_format_keeps_code_links_and_dates():
    storage = (
        '<ac:structured-macro ac:name="code"><ac:parameter ac:name="language">sql</ac:parameter>'
        "<ac:plain-text-body><![CDATA[a <b> c]]></ac:plain-text-body></ac:structured-macro>"
        '<p> See <ac:link><ri:page ri:content-title="Leave" /></ac:link> by '
        '<time datetime="2031-04-01" /></p>'
    )
    assert parse_html(convert_storage_format(storage)).get_text() == "a <b> c See Leave by 2031-04-01"


def check_drive(config, write_file, prefix):
    for path in (UNUSUAL_PATH, "gate.md", "film.mp4", ".trash/old.md"):
        write_file(path, b"First")
    write_file("empty.txt", b"")
    key, items = prefix + UNUSUAL_PATH, list_items(config)
    assert sorted(items) == [f"{prefix}gate.md", key]
    assert items[key].url == f"{config.url.rstrip('/')}/{prefix}north/50%25%20%231%20%C3%A9%3F%2B.txt"
    write_file(UNUSUAL_PATH, b"Second")
    assert [each for each, item in list_items(config).items() if item != items[each]] == [key]
    assert fetch_text(config, items[key]) == "Second"
    assert has_item(config, key)
    assert not has_item(config, f"{prefix}deleted.md")
    with pytest.raises(Unavailable, match=r"denied access.*Check the username and the secret"):
        check_connection(config.model_copy(update={"secret": "wrong"}))
    with pytest.raises(Unavailable, match="was not found"):
        check_connection(config.model_copy(update={"scope": "missing"}))


@pytest.mark.parametrize("prefix", ["", "team/"])
def test_webdav(tmp_path, prefix):
    def write_file(path, content):
        (tmp_path / prefix / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / prefix / path).write_bytes(content)

    with run_webdav(tmp_path, failing_paths := set()) as url:
        config = build_config("webdav", f"{url}/", scope=prefix or None)
        check_drive(config, write_file, prefix)
        failing_paths.add(f"{prefix}north")
        with pytest.raises(Unavailable, match="north denied access"):
            list_items(config)


@pytest.mark.integration
def test_s3(tmp_path):
    from s3fs import S3FileSystem

    with run_minio(tmp_path) as url:
        options = {
            "client_kwargs": {"region_name": "us-east-1"},
            "config_kwargs": {"defaults_mode": "legacy"},
        }
        bucket = S3FileSystem(endpoint_url=url, key=USERNAME, secret=SECRET, **options)
        bucket.mkdir("files")
        bucket.pipe_file("files/team-other/pay.md", b"Outside the prefix")

        def write_file(path, content):
            bucket.pipe_file(f"files/team/{path}", content)

        check_drive(build_config("s3", url, scope="files/team"), write_file, "files/team/")


@pytest.mark.integration
def test_mediawiki(tmp_path, monkeypatch):
    monkeypatch.setattr(mediawiki, "_PAGE_SIZE", 1)
    with run_mediawiki(tmp_path) as wiki:
        url = f"{wiki.origin}/api.php"
        config = build_config("mediawiki", url, username=BOT_USERNAME, secret=BOT_PASSWORD)
        wiki.run_script("edit", "Depot/Gate", text="== Code ==\nThe gate code is '''4417'''.")
        wiki.run_script("edit", "Entrance", text="#REDIRECT [[Depot/Gate]]")
        page, main_page = list_items(config).values()
        assert page.name == "Depot-Gate.html"
        assert page.url == f"{wiki.origin}/index.php/Depot/Gate"
        assert "The gate code is <b>4417</b>" in fetch_text(config, page)

        wiki.run_script("edit", "Depot/Gate", text="The gate code is 9902.")
        items = list_items(config)
        assert items[page.key].version != page.version
        assert items[main_page.key] == main_page
        assert has_item(config, page.key)
        wiki.run_script("deleteBatch", text="Depot/Gate")
        assert list(list_items(config)) == [main_page.key]
        assert not has_item(config, page.key)

        for credentials in ({"secret": "w" * 32}, {"username": None, "secret": None}):
            with pytest.raises(Unavailable, match="denied access"):
                check_connection(config.model_copy(update=credentials))
