"""Searches the web and reads pages, if an admin has enabled web search."""

from contextlib import suppress
from dataclasses import replace
from threading import Event
from urllib.parse import urldefrag

import httpx2

from insightflow.auth.masking import mask_sensitive_values
from insightflow.errors import Refused, Unavailable
from insightflow.research.fetching import Download, PageFetcher
from insightflow.research.providers import PROVIDERS, Page, parse_date
from insightflow.schemas.research import Period
from insightflow.settings import Settings

MAX_QUERY_LENGTH = 400  # Tavily's limit


def remove_secrets(text: str) -> str:
    return " ".join(mask_sensitive_values(text, " ").split())


def sanitize_query(text: str) -> str:
    """Return the exact query that a provider receives for `text`."""
    return remove_secrets(text)[:MAX_QUERY_LENGTH]


class WebSearchService:
    def __init__(self, settings: Settings, fetcher: PageFetcher | None = None) -> None:
        self._settings = settings
        self._fetcher = fetcher or PageFetcher(settings)

    @property
    def is_enabled(self) -> bool:
        return self._settings.web_search != "off"

    def require_enabled(self) -> None:
        if not self.is_enabled:
            raise Refused(
                "Web search is off. An admin can turn it on by setting INSIGHTFLOW_WEB_SEARCH to ddgs "
                "(no key needed), searxng or tavily, or on the Settings page."
            )

    def search_web(self, query: str, period: Period | None, cancelled: Event) -> list[Page]:
        """Return ranked results with the provider's excerpts. With `period`, search the news."""
        self.require_enabled()
        provider = PROVIDERS[self._settings.web_search]
        pages: dict[str, Page] = {}
        for page in provider(self._settings, sanitize_query(query), period, cancelled):
            with suppress(httpx2.InvalidURL, ValueError):
                url = httpx2.URL(urldefrag(page.url).url)
                # The URL is rendered as a link, so other schemes and credentials are dropped.
                if url.scheme in ("http", "https") and url.host and not url.userinfo:
                    title = " ".join(page.title.split()) or url.host
                    pages.setdefault(str(url), replace(page, url=str(url), title=title))
        return list(pages.values())

    def read_page(self, result: Page) -> Page:
        """Return `result` with the page's main text instead of the excerpt."""
        self.require_enabled()
        download = self._fetcher.fetch_page(result.url)
        text, published = _extract_text(download)
        if not text.strip():
            raise Unavailable("The page has no text to read.")
        return replace(result, text=text, published=parse_date(published) or result.published)


def _extract_text(download: Download) -> tuple[str, str | None]:
    from trafilatura import bare_extraction
    from trafilatura.settings import Document

    if not download.is_html:
        return _decode_content(download), None
    document = bare_extraction(
        # Without a charset from the server, the extractor reads the page's own.
        _decode_content(download) if download.charset else download.content,
        url=download.url,
        include_comments=False,
        with_metadata=True,
        # An extensive search mistakes any date on the page for the publication date.
        date_extraction_params={"extensive_search": False, "original_date": True},
    )
    return (document.text or "", document.date) if isinstance(document, Document) else ("", None)


def _decode_content(download: Download) -> str:
    headers = {"content-type": f"text/plain; charset={download.charset or 'utf-8'}"}
    return httpx2.Response(200, headers=headers, content=download.content).text
