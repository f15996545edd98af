"""Web search providers. Each returns ranked results, or raises with a user-facing message."""

import math
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime
from email.utils import parsedate_to_datetime
from itertools import count
from threading import Event
from typing import Any

import httpx2
from pydantic import AliasChoices, BaseModel, Field, ValidationError

from insightflow.errors import Cancelled, Unavailable
from insightflow.network import is_loopback
from insightflow.schemas.research import Period
from insightflow.settings import Settings

_MAX_RESULTS = 20  # Tavily's limit
_MAX_RETRIES = 2
_MAX_RETRY_DELAY = 10
_RETRYABLE_STATUSES = {429, 500, 502, 503, 504}


@dataclass(frozen=True)
class Page:
    """A search result, whose `text` is the provider's excerpt or the fetched page's main text."""

    url: str
    title: str
    text: str
    published: date | None = None


# Takes the settings, the query, the period of a news search, and a cancellation event.
Provider = Callable[[Settings, str, Period | None, Event], list[Page]]


class _Result(BaseModel):
    url: str | None = None
    title: str | None = None
    content: str | None = None
    published: str | None = Field(None, validation_alias=AliasChoices("publishedDate", "published_date"))


class _SearchResponse(BaseModel):
    """SearXNG and Tavily responses have nearly the same schema."""

    results: list[_Result]
    unresponsive_engines: list[list[str]] = []

    def to_pages(self) -> list[Page]:
        return [
            Page(result.url, result.title or "", result.content or "", parse_date(result.published))
            for result in self.results
            if result.url
        ]


def parse_date(text: str | None) -> date | None:
    for parse in (datetime.fromisoformat, parsedate_to_datetime):
        with suppress(ValueError):
            return parse(text or "").date()
    return None


def search_searxng(settings: Settings, query: str, period: Period | None, cancelled: Event) -> list[Page]:
    # SearXNG reads a word with one of these prefixes as an engine, language or timeout.
    form = {"q": re.sub(r"(?<!\S)[!:<]+", "", query), "format": "json", "categories": "general"}
    if period:
        form |= {"categories": "news", "time_range": period}
    hints = {
        403: "Add json to search.formats in its settings.yml.",
        429: "Try again later, or let this machine past its limiter.",
    }
    reply = _post_search("SearXNG", str(settings.searxng_url), hints, settings, cancelled, data=form)
    if not reply.results and reply.unresponsive_engines:
        failures = "; ".join(": ".join(engine) for engine in reply.unresponsive_engines)
        raise Unavailable(f"SearXNG found nothing, and some of its engines did not answer ({failures}).")
    return reply.to_pages()


def search_tavily(settings: Settings, query: str, period: Period | None, cancelled: Event) -> list[Page]:
    assert settings.tavily_api_key
    body = {"query": query, "search_depth": "advanced", "max_results": _MAX_RESULTS, "topic": "general"}
    if period:
        body |= {"topic": "news", "time_range": period}
    hints = {
        401: "Check the Tavily API key.",
        403: "The key may not make this search.",
        429: "Too many searches were made. Try again later.",
        432: "The plan's credits are used up.",
        433: "The pay-as-you-go limit is reached.",
    }
    headers = {"Authorization": f"Bearer {settings.tavily_api_key.get_secret_value().strip()}"}
    url = str(settings.tavily_url)
    return _post_search("Tavily", url, hints, settings, cancelled, json=body, headers=headers).to_pages()


def search_ddgs(settings: Settings, query: str, period: Period | None, cancelled: Event) -> list[Page]:
    from ddgs import DDGS
    from ddgs.exceptions import DDGSException, TimeoutException

    # The timeout applies to each engine, and ddgs tries several in sequence.
    engines = DDGS(timeout=math.ceil(settings.search_seconds / 3))
    try:
        results = engines.news(query, timelimit=period[0]) if period else engines.text(query)
    except TimeoutException as error:
        raise Unavailable("The search engines did not answer in time. Try again later.") from error
    except DDGSException as error:
        if str(error) == "No results found.":
            return []
        raise Unavailable("The search engines could not be reached, or refused. Try again later.") from error
    # Dates are omitted: for one engine, ddgs parses "3 hours ago" as three days.
    return [Page(result["url" if period else "href"], result["title"], result["body"]) for result in results]


PROVIDERS: dict[str, Provider] = {"searxng": search_searxng, "tavily": search_tavily, "ddgs": search_ddgs}


def _post_search(
    name: str, base: str, hints: dict[int, str], settings: Settings, cancelled: Event, **request: Any
) -> _SearchResponse:
    url = httpx2.URL(base.rstrip("/").removesuffix("/search") + "/search")
    # A proxy named in the environment must not see what is meant for this machine.
    is_remote = not is_loopback(url.host)
    for attempt in count():
        try:
            response = httpx2.post(url, timeout=settings.search_seconds, trust_env=is_remote, **request)
        except httpx2.TimeoutException as error:
            raise Unavailable(f"{name} did not answer in {settings.search_seconds:g} seconds.") from error
        except httpx2.HTTPError as error:
            raise Unavailable(f"Cannot reach {name}. Check its address and the network.") from error
        if response.is_success:
            break
        status, retry_after = response.status_code, response.headers.get("retry-after", "")
        delay = int(retry_after) if retry_after.isdecimal() else 2**attempt
        if status not in _RETRYABLE_STATUSES or attempt == _MAX_RETRIES or delay > _MAX_RETRY_DELAY:
            raise Unavailable(f"{name} answered HTTP {status}. {hints.get(status, '')}".strip())
        if cancelled.wait(delay):
            raise Cancelled
    try:
        return _SearchResponse.model_validate_json(response.content)
    except ValidationError as error:
        raise Unavailable(f"{name} did not answer with search results. Check its address.") from error
