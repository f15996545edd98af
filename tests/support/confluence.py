"""A stand-in for Confluence's REST API, written from its documentation. It serves one space, ENG."""

from base64 import b64encode
from dataclasses import dataclass, field
from urllib.parse import parse_qsl, urlencode, urlsplit

from tests.support.loopback import LoopbackServer

USERNAME, TOKEN = "sync@example.com", "confluence-token-7731"
PAGE_SIZE = 2  # Confluence may return fewer results than `limit`


@dataclass
class Page:
    title: str
    storage: str = "<p>Text.</p>"
    version: int = 1
    parent_id: str | None = None
    space_key: str = "ENG"
    users: list[str] = field(default_factory=list)  # the view restriction
    groups: list[str] = field(default_factory=list)
    is_visible: bool = True  # to the account that syncs
    is_indexed: bool = True  # in the search index


class FakeConfluence(LoopbackServer):
    def __init__(self):
        super().__init__()
        self.url = f"{self.origin}/wiki"
        self.pages = {}
        self.requests = []  # path and query of each
        self.token = TOKEN
        self.next_link_origin = ""
        self.intercept = lambda path, query: None  # may return a status and headers

    def build_config(self, name="handbook", **changes):
        config = {"name": name, "kind": "confluence", "url": self.url, "scope": "ENG"}
        return config | {"username": USERNAME, "secret": TOKEN} | changes

    def list_fetched_ids(self):
        return [path.split("/")[1] for path, query in self.requests if "body." in query.get("expand", "")]

    def handle_request(self, exchange):
        url = urlsplit(exchange.path)
        path, query = url.path.removeprefix("/wiki/rest/api/"), dict(parse_qsl(url.query))
        self.requests.append((path, query))
        if failure := self.intercept(path, query):
            exchange.send_json({"message": "Failed"}, *failure)
            return
        authorization = exchange.headers.get("Authorization", "")
        basic = b64encode(f"{USERNAME}:{self.token}".encode()).decode()
        is_known = authorization in (f"Basic {basic}", f"Bearer {self.token}")
        if not is_known and authorization.startswith("Basic"):
            exchange.send_json({"message": "Unauthorized"}, 401)
            return
        expand = query.get("expand", "").split(",")
        visible = {id: page for id, page in self.pages.items() if page.is_visible and is_known}
        match path.split("/"):
            case ["user", "current"]:
                exchange.send_json({"type": "known" if is_known else "anonymous"})
            case ["content", "search"]:
                exchange.send_json(self._search_pages(visible, query, expand))
            case ["content", page_id] if page_id in visible:
                exchange.send_json(self._render_page(page_id, expand))
            case ["content", page_id, "restriction", "byOperation", "read"] if page_id in visible:
                exchange.send_json(self._render_restriction(visible[page_id]))
            case _:
                exchange.send_json({"message": "No content found"}, 404)

    def _search_pages(self, visible, query, expand):
        ids = [
            id for id, page in visible.items() if page.is_indexed and f'"{page.space_key}"' in query["cql"]
        ]
        start = int(query.get("cursor", 0))
        end = start + min(PAGE_SIZE, int(query["limit"]))
        links = {"base": self.url, "context": "/wiki"}
        if end < len(ids):
            next_query = urlencode({"cql": query["cql"], "limit": query["limit"], "cursor": end})
            links["next"] = f"{self.next_link_origin}/rest/api/content/search?{next_query}"
        return {"results": [self._render_page(id, expand) for id in ids[start:end]], "_links": links}

    def _render_page(self, page_id, expand):
        page, ancestors = self.pages[page_id], []
        parent_id = page.parent_id
        while parent_id:
            ancestors.insert(0, {"id": parent_id, "type": "page"})
            parent_id = self.pages[parent_id].parent_id
        expansions = {
            "version": {"number": page.version},
            "space": {"key": page.space_key},
            "ancestors": ancestors,
            "restrictions": {"read": self._render_restriction(page)},
            "body": {"storage": {"value": page.storage, "representation": "storage"}},
        }
        expanded_names = {path.partition(".")[0] for path in expand}
        return {
            "id": page_id,
            "type": "page",
            "status": "current",
            "title": page.title,
            "_links": {"webui": f"/spaces/{page.space_key}/pages/{page_id}"},
            **{name: value for name, value in expansions.items() if name in expanded_names},
        }

    def _render_restriction(self, page):
        users = {"results": [{"type": "known", "accountId": user} for user in page.users]}
        groups = {"results": [{"type": "group", "name": group} for group in page.groups]}
        return {"operation": "read", "restrictions": {"user": users, "group": groups}}
