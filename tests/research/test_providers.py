from datetime import date
from threading import Event
from types import SimpleNamespace

import httpx2
import pytest
from ddgs import DDGS
from ddgs.exceptions import DDGSException, TimeoutException
from ddgs.results import NewsResult, TextResult
from pydantic import ValidationError

from insightflow.errors import Cancelled, Refused, Unavailable
from insightflow.research.providers import Page
from insightflow.research.service import WebSearchService
from insightflow.settings import Settings

RESULT = {"url": "https://a.example/x", "title": "Ferry", "content": "It sails."}
PAGE = Page("https://a.example/x", "Ferry", "It sails.")


def run_search(query="ferry", period=None, **settings):
    return WebSearchService(Settings(**settings)).search_web(query, period, Event())


@pytest.fixture
def tavily(provider):
    return {"web_search": "tavily", "tavily_url": provider.origin, "tavily_api_key": "the-key"}


def test_nothing_is_searched_until_a_provider_is_chosen(provider):
    with pytest.raises(Refused, match="INSIGHTFLOW_WEB_SEARCH"):
        run_search(searxng_url=provider.origin, tavily_url=provider.origin, tavily_api_key="the-key")
    assert provider.requests == []


@pytest.mark.parametrize(("name", "needed"), [("searxng", "searxng_url"), ("tavily", "tavily_api_key")])
def test_a_provider_without_its_setting_is_an_error_at_start(name, needed):
    with pytest.raises(ValidationError, match=needed):
        Settings(web_search=name)


def test_searxng_gets_plain_words_and_the_news_category(provider):
    provider.results = [RESULT | {"publishedDate": "2026-05-01T08:00:00"}]
    [page] = run_search("!!g ferry :fr <3 a:b", "week", **provider.settings)
    assert page.published == date(2026, 5, 1)
    assert provider.requests == [
        {"q": "g ferry fr 3 a:b", "format": "json", "categories": "news", "time_range": "week"}
    ]


def test_searxng_distinguishes_an_outage_from_no_results(provider):
    down = [["bing", "timeout"]]
    provider.replies += [
        [],
        httpx2.Response(200, json={"results": [RESULT], "unresponsive_engines": down}),
        httpx2.Response(200, json={"results": [], "unresponsive_engines": down}),
    ]
    assert run_search(**provider.settings) == []
    assert run_search(**provider.settings) == [PAGE]
    with pytest.raises(Unavailable, match="bing: timeout"):
        run_search(**provider.settings)


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        (httpx2.Response(403), r"search\.formats"),
        (httpx2.Response(200, html="<html>Sign in</html>"), "did not answer with search results"),
        (None, r"did not answer in 0\.5 seconds"),
    ],
)
def test_a_searxng_error_names_its_cause(provider, reply, message):
    provider.replies.append(reply)
    with pytest.raises(Unavailable, match=message):
        run_search(**provider.settings, search_seconds=0.5)


def test_tavily_is_searched_in_depth_with_its_news_topic(provider, tavily):
    provider.results = [RESULT | {"published_date": "Fri, 01 May 2026 08:00:00 GMT"}]
    [page] = run_search("f" * 500, "day", **tavily)
    assert page.published == date(2026, 5, 1)
    assert "Bearer the-key" in provider.wire
    assert provider.requests == [
        {
            "query": "f" * 400,
            "search_depth": "advanced",
            "max_results": 20,
            "topic": "news",
            "time_range": "day",
        }
    ]


@pytest.mark.parametrize(
    ("status", "pause", "tries", "message"),
    [
        (401, "0", 1, "Tavily API key"),
        (403, "0", 1, "may not"),
        (432, "0", 1, "credits"),
        (433, "0", 1, "pay-as-you-go"),
        (429, "0", 3, "Try again later"),
        (429, "60", 1, "Try again later"),
    ],
)
def test_only_a_transient_error_is_retried(provider, tavily, status, pause, tries, message):
    provider.results = httpx2.Response(status, headers={"retry-after": pause})
    with pytest.raises(Unavailable, match=message):
        run_search(**tavily)
    assert len(provider.requests) == tries


def test_a_rate_limited_search_is_retried_unless_cancelled(provider, research):
    limited, stopped = httpx2.Response(429, headers={"retry-after": "0"}), Event()
    provider.replies += [limited, [RESULT], limited]
    assert research.search_web("ferry", None, stopped) == [PAGE]
    stopped.set()
    with pytest.raises(Cancelled):
        research.search_web("ferry", None, stopped)


def test_only_distinct_web_addresses_are_kept(provider):
    urls = [
        "https://a.example/x#top",
        "javascript:alert(1)",
        "https://bank.example@b.example/",
        "http://a.example:port/",
        None,
    ]
    provider.results = [RESULT, *(RESULT | {"url": url} for url in urls)]
    assert run_search(**provider.settings) == [PAGE]


@pytest.fixture
def engine(monkeypatch):
    """The ddgs library runs, with this in place of all its engines."""
    engine = SimpleNamespace(name="stand-in", provider="stand-in", asked=[], outcome=None)

    def answer(query, timelimit, **_):
        engine.asked.append((query, timelimit))
        if isinstance(engine.outcome, Exception):
            raise engine.outcome
        return engine.outcome

    engine.search = answer
    monkeypatch.setattr(type(DDGS()), "_get_engines", lambda *_: [engine])
    return engine


def test_ddgs_searches_pages_and_news(engine):
    engine.outcome = [TextResult(title="Ferry", href=PAGE.url, body="It sails.")]
    assert run_search(web_search="ddgs") == [PAGE]
    engine.outcome = [NewsResult(title="Ferry", url=PAGE.url, body="It sails.", date="3 hours ago")]
    assert run_search(period="month", web_search="ddgs") == [PAGE]
    engine.outcome = None
    assert run_search(web_search="ddgs") == []
    assert engine.asked == [("ferry", None), ("ferry", "m"), ("ferry", None)]


@pytest.mark.parametrize(
    ("error", "message"), [(TimeoutException("timed out"), "in time"), (DDGSException("reset"), "reached")]
)
def test_a_ddgs_error_is_not_reported_as_no_results(engine, error, message):
    engine.outcome = error
    with pytest.raises(Unavailable, match=message):
        run_search(web_search="ddgs")
