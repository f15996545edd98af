"""The pages of a Confluence space, through the REST API that Cloud and Data Center share."""

import re
from base64 import b64encode
from collections.abc import Callable, Iterator
from html import escape
from typing import BinaryIO
from urllib.parse import parse_qsl, quote, urlsplit

from bs4 import BeautifulSoup
from pydantic import AliasPath, BaseModel, Field

from insightflow.documents.connectors.base import (
    NothingVisible,
    RemoteAccessDenied,
    RemoteItem,
    RemoteNotFound,
    build_access_error,
    build_page_name,
    render_page,
)
from insightflow.documents.connectors.json_client import JsonClient
from insightflow.errors import Unavailable
from insightflow.schemas.connectors import NewConnector

_PAGE_SIZE = 100
_EXPAND = "version,space,ancestors,restrictions.read.restrictions.user,restrictions.read.restrictions.group"
_CDATA = re.compile(r"<!\[CDATA\[(.*?)\]\]>", re.DOTALL)
_HTML_TAGS = {"ac:plain-text-body": "pre", "ac:task-list": "ul", "ac:task": "li"}
_METADATA_TAGS = ["ac:parameter", "ac:task-id", "ac:task-uuid", "ac:placeholder", "ac:adf-attribute"]


class _Restriction(BaseModel):
    users: list[object] = Field(validation_alias=AliasPath("restrictions", "user", "results"))
    groups: list[object] = Field(validation_alias=AliasPath("restrictions", "group", "results"))

    def is_set(self) -> bool:
        return bool(self.users or self.groups)


class _Ancestor(BaseModel):
    id: str


class _Page(BaseModel):
    id: str
    title: str
    status: str
    ancestors: list[_Ancestor]
    version: int = Field(validation_alias=AliasPath("version", "number"))
    space_key: str = Field(validation_alias=AliasPath("space", "key"))
    restriction: _Restriction = Field(validation_alias=AliasPath("restrictions", "read"))
    path: str = Field(validation_alias=AliasPath("_links", "webui"))


class _PageWithBody(_Page):
    storage: str = Field(validation_alias=AliasPath("body", "storage", "value"))


class _SearchResults(BaseModel):
    results: list[_Page]
    next_link: str | None = Field(None, validation_alias=AliasPath("_links", "next"))


class _User(BaseModel):
    type: str


class ConfluenceSource:
    def __init__(self, config: NewConnector, sleep: Callable[[float], None]) -> None:
        self._url, self._space_key = config.url.rstrip("/"), config.scope or ""
        self._authorization = _build_authorization(config.username, config.secret)
        self._client = JsonClient(sleep, self._authorization)
        self._restricted_ancestors: dict[str, bool] = {}

    def close(self) -> None:
        self._client.close()

    def connect(self) -> None:
        # Data Center treats an invalid token as an anonymous visitor, who sees fewer pages.
        if self._authorization and self._fetch_reply(_User, "user/current").type == "anonymous":
            raise build_access_error(self._url, "the token was not accepted")
        if not self._fetch_reply(_SearchResults, "content/search", **self._build_query(limit=1)).results:
            raise NothingVisible(
                f"The space {self._space_key} has no page that this account can view. "
                "Check the space key and the account's permissions."
            )

    def list_items(self) -> Iterator[RemoteItem]:
        query, seen_links = self._build_query(_PAGE_SIZE), set[str]()
        while True:
            reply = self._fetch_reply(_SearchResults, "content/search", **query)
            for page in reply.results:
                yield RemoteItem(
                    page.id,
                    str(page.version),
                    build_page_name(page.title),
                    f"{self._url}/{page.path.lstrip('/')}",
                    is_restricted=self._is_restricted(page),
                )
            if not reply.next_link:
                return
            if reply.next_link in seen_links:
                raise Unavailable(f"{self._url} repeats a page of its listing. Try again later.")
            seen_links.add(reply.next_link)
            # Only the link's query is used, so that credentials go to no other host.
            query |= dict(parse_qsl(urlsplit(reply.next_link).query)) | {"expand": _EXPAND}

    def fetch_item(self, item: RemoteItem, output: BinaryIO) -> None:
        # A rendered body would contain the pages that macros include, even restricted ones.
        page = self._fetch_reply(
            _PageWithBody, f"content/{quote(item.key)}", expand=f"{_EXPAND},body.storage"
        )
        if self._is_restricted(page):
            raise Unavailable("It was restricted during the sync.")
        output.write(render_page(page.title, convert_storage_format(page.storage)))

    def has_item(self, key: str) -> bool:
        try:
            page = self._fetch_reply(_Page, f"content/{quote(key)}", expand=_EXPAND)
        except RemoteNotFound, RemoteAccessDenied:
            return False
        is_in_space = page.space_key.lower() == self._space_key.lower()
        return page.status == "current" and is_in_space and not self._is_restricted(page)

    def _fetch_reply[Reply: BaseModel](self, reply_type: type[Reply], path: str, /, **params: str) -> Reply:
        return self._client.fetch_json(reply_type, f"{self._url}/rest/api/{path}", params)

    def _build_query(self, limit: int) -> dict[str, str]:
        cql = f'type=page and space="{self._space_key}" order by created'
        return {"cql": cql, "expand": _EXPAND, "limit": str(limit)}

    def _is_restricted(self, page: _Page) -> bool:
        """A page inherits its ancestors' view restrictions, which the API does not report on the page."""
        return page.restriction.is_set() or any(
            self._is_ancestor_restricted(ancestor.id) for ancestor in page.ancestors
        )

    def _is_ancestor_restricted(self, content_id: str) -> bool:
        if content_id not in self._restricted_ancestors:
            path = f"content/{quote(content_id)}/restriction/byOperation/read"
            try:
                restriction = self._fetch_reply(
                    _Restriction, path, expand="restrictions.user,restrictions.group"
                )
                self._restricted_ancestors[content_id] = restriction.is_set()
            except RemoteNotFound, RemoteAccessDenied:  # hidden from this account
                self._restricted_ancestors[content_id] = True
        return self._restricted_ancestors[content_id]


def _build_authorization(username: str | None, secret: str | None) -> str | None:
    if username:
        return f"Basic {b64encode(f'{username}:{secret}'.encode()).decode()}"
    return f"Bearer {quote(secret, safe='+/=')}" if secret else None


def convert_storage_format(storage: str) -> str:
    """Converts Confluence's XHTML to HTML, keeping the text that it stores in CDATA and in attributes."""
    page = BeautifulSoup(_CDATA.sub(lambda match: escape(match[1]), storage), "html.parser")
    for tag in page.find_all(_METADATA_TAGS):
        if tag.get("ac:name") != "title":
            tag.extract()
    for tag in page.find_all(list(_HTML_TAGS)):
        tag.name = _HTML_TAGS[tag.name]
    for tag in page.find_all("ac:task-status"):
        tag.string = f"[{tag.get_text()}] "
    for tag in page.find_all("time"):
        tag.string = str(tag.get("datetime", tag.get_text()))
    for tag in page.find_all("ac:link"):
        if not tag.get_text().strip() and (target := tag.find("ri:page")):
            tag.string = str(target.get("ri:content-title", ""))
    return str(page)
