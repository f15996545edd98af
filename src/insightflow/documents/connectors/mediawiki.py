"""The pages of a MediaWiki site, through its Action API."""

from collections.abc import Callable, Iterator
from typing import BinaryIO

from pydantic import AliasPath, BaseModel, Field

from insightflow.documents.connectors.base import RemoteItem, build_access_error, build_page_name, render_page
from insightflow.documents.connectors.json_client import JsonClient
from insightflow.errors import Unavailable
from insightflow.schemas.connectors import NewConnector

_PAGE_SIZE = 500
_ACCESS_ERROR_CODES = ("readapidenied", "assertuserfailed", "permissiondenied")


class _Page(BaseModel):
    pageid: int
    missing: bool = False
    redirect: bool = False
    ns: int | None = None
    title: str = ""
    lastrevid: int = 0
    touched: str = ""  # also changes when a template that the page uses is edited
    canonicalurl: str = ""


class _Reply(BaseModel):
    """The API reports an error with HTTP 200, and omits every field that does not apply."""

    error_code: str | None = Field(None, validation_alias=AliasPath("error", "code"))
    login_token: str = Field("", validation_alias=AliasPath("query", "tokens", "logintoken"))
    login_result: str | None = Field(None, validation_alias=AliasPath("login", "result"))
    pages: list[_Page] = Field([], validation_alias=AliasPath("query", "pages"))
    continuation: dict[str, str] = Field({}, validation_alias="continue")
    is_complete: bool = Field(False, validation_alias="batchcomplete")
    html: str | None = Field(None, validation_alias=AliasPath("parse", "text"))
    title: str = Field("", validation_alias=AliasPath("parse", "title"))


class MediaWikiSource:
    def __init__(self, config: NewConnector, sleep: Callable[[float], None]) -> None:
        self._config = config
        self._namespaces = [int(number) for number in (config.scope or "0").split(",")]
        self._client = JsonClient(sleep)
        self._common_params = {"format": "json", "formatversion": "2"}

    def close(self) -> None:
        self._client.close()

    def connect(self) -> None:
        if username := self._config.username:
            token = self._call_api("query", meta="tokens", type="login").login_token
            reply = self._call_api(
                "login", lgname=username, lgpassword=self._config.secret or "", lgtoken=token
            )
            if reply.login_result != "Success":
                raise build_access_error(self._config.url, "the login failed")
            self._common_params["assert"] = "user"  # an expired session must not list as a visitor
        for namespace in self._namespaces:
            self._list_pages(namespace, 1, {})

    def list_items(self) -> Iterator[RemoteItem]:
        for namespace in self._namespaces:
            continuation: dict[str, str] = {}
            while True:
                reply = self._list_pages(namespace, _PAGE_SIZE, continuation)
                for page in reply.pages:
                    version = f"{page.lastrevid}:{page.touched}"
                    yield RemoteItem(
                        str(page.pageid), version, build_page_name(page.title), page.canonicalurl
                    )
                if not reply.continuation:
                    break
                if reply.continuation == continuation:
                    raise Unavailable(f"{self._config.url} repeats a page of its listing. Try again later.")
                continuation = reply.continuation

    def fetch_item(self, item: RemoteItem, output: BinaryIO) -> None:
        reply = self._call_api(
            "parse",
            pageid=item.key,
            prop="text",
            disableeditsection="1",
            disabletoc="1",
            disablelimitreport="1",
        )
        if reply.html is None:
            raise self._build_reply_error()
        output.write(render_page(reply.title, reply.html))

    def has_item(self, key: str) -> bool:
        if not (pages := self._call_api("query", pageids=key, prop="info").pages):
            raise self._build_reply_error()
        return not pages[0].missing and not pages[0].redirect and pages[0].ns in self._namespaces

    def _list_pages(self, namespace: int, limit: int, continuation: dict[str, str]) -> _Reply:
        params = {"gapnamespace": str(namespace), "gaplimit": str(limit), "gapfilterredir": "nonredirects"}
        reply = self._call_api(
            "query", generator="allpages", prop="info", inprop="url", **params | continuation
        )
        if not reply.is_complete and not reply.continuation:
            raise self._build_reply_error()
        return reply

    def _call_api(self, action: str, /, **params: str) -> _Reply:
        url, params = self._config.url, params | self._common_params | {"action": action}
        reply = self._client.fetch_json(_Reply, url, params, as_form=action == "login")
        if reply.error_code in _ACCESS_ERROR_CODES:
            raise build_access_error(url, reply.error_code)
        if reply.error_code:
            raise Unavailable(
                f"{url} returned the error {reply.error_code}. Check the scope and the wiki's log."
            )
        return reply

    def _build_reply_error(self) -> Unavailable:
        return Unavailable(f"{self._config.url} did not reply like MediaWiki. Give the URL of its api.php.")
