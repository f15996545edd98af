import re
from datetime import date

import httpx2
import pytest

from insightflow.agents.base import Finding, Run, StepResult, Task
from insightflow.agents.critic import Critic
from insightflow.agents.researcher.agent import Researcher
from insightflow.auth.callers import OWNER
from insightflow.llm.chat import Scope
from insightflow.llm.reranking.reranker import Reranker
from insightflow.research.service import WebSearchService
from insightflow.schemas.answers import Citation
from insightflow.schemas.events import ToolEnd, ToolStart
from insightflow.settings import Settings

QUESTION = "How many passengers does the Skarvik ferry carry?"
FACT = "The Skarvik ferry can carry 240 passengers."
FILLER = "Gulls nest along the cliffs, and visitors walk the coastal path in all weathers. " * 4


@pytest.fixture
def planner(scripted):
    return scripted.auxiliary["web_search"]


def create_plan(query, kind="fact", period="any"):
    return {"kind": kind, "period": period, "query": query}


@pytest.fixture
def events():
    return []


@pytest.fixture
def run(events):
    return Run(Scope(OWNER), emit=events.append, today=date(2020, 3, 10))


def test_while_the_web_is_off_it_says_how_to_turn_it_on(models, run):
    settings = Settings()
    researcher = Researcher(
        settings, models, WebSearchService(settings), Reranker(settings), Critic(settings, models)
    )
    finding = researcher.answer_task(Task(QUESTION), run)
    assert finding.status == "blocked"
    assert "An admin can turn it on by setting INSIGHTFLOW_WEB_SEARCH" in finding.text


def test_an_answer_has_address_date_and_quotation(planner, researcher, provider, web, scripted, run):
    provider.results = [
        web.add_article("ferry", "Island travel", *[FILLER] * 30, FACT, published="2020-01-02")
    ]
    planner.reply(create_plan("Skarvik ferry passengers"))
    scripted.reply("It can carry 240 passengers.")
    finding = researcher.answer_task(Task(f"Search the web for: {QUESTION}"), run)
    assert finding.status == "answered"
    assert finding.text == "It can carry 240 passengers [1]."
    assert finding.citations == [
        Citation(
            n=1,
            document="Island travel",
            page=None,
            quote=FACT,
            url="https://news.example/ferry",
            date="2020-01-02",
        )
    ]
    assert provider.queries == ["Skarvik ferry passengers"]


def test_a_figure_that_no_page_gives_is_unsure(researcher, provider, web, scripted, run):
    provider.results = [web.add_article("ferry", "Island travel", FILLER, FACT)]
    scripted.reply("It can carry 900 passengers.")
    finding = researcher.answer_task(Task(QUESTION), run)
    assert finding.status == "unsure"
    assert "900" in finding.reasons[0]


def test_a_tables_cells_keep_their_column_names(researcher, provider, web, scripted, run):
    rows = "<tr><td>Skarvik</td><td>240</td></tr><tr><td>Holm</td><td>90</td></tr>"
    table = f"<table><tr><th>Ferry</th><th>Passengers carried</th></tr>{rows}</table>"
    provider.results = [web.add_article("fleet", "Fleet", FILLER, html=table)]
    scripted.reply("240 passengers.")
    assert researcher.answer_task(Task(QUESTION), run).citations[0].quote == "Skarvik | 240"
    assert re.search(r"Ferry \| Passengers carried\n\[\d+\] Skarvik \| 240", scripted.prompts[0])


def test_an_unreadable_page_falls_back_to_its_excerpt(researcher, provider, web, scripted, run, events):
    provider.results = [provider.build_result("Ferries", FACT)]
    scripted.reply(FACT)
    assert researcher.answer_task(Task(QUESTION), run).citations[0].quote == FACT
    [read] = [event for event in events if isinstance(event, ToolEnd) and event.tool == "read_page"]
    assert "not on the public internet" in read.detail
    assert web.requests == []


def test_a_later_query_builds_on_earlier_results(planner, researcher, provider, web, scripted, run):
    provider.replies += [
        [web.add_article("coast", "Coast", FILLER, excerpt="The boat is called Havorn.")],
        [web.add_article("boat", "Havorn", FILLER, FACT)],
    ]
    planner.reply(create_plan(QUESTION), create_plan("Havorn capacity"))
    scripted.reply("NOT_FOUND", FACT)
    assert researcher.answer_task(Task(QUESTION), run).status == "answered"
    assert "The boat is called Havorn." in planner.prompts[1]
    assert provider.queries == [QUESTION, "Havorn capacity"]


def test_it_stops_at_four_searches_and_shows_each(planner, researcher, provider, web, scripted, run, events):
    provider.results = [web.add_article("coast", "Coast", FILLER)]
    planner.reply(*map(create_plan, [QUESTION, "ferry seats", "ferry size", "ferry deck"]))
    scripted.reply("NOT_FOUND")
    finding = researcher.answer_task(Task(QUESTION), run)
    shown = [event.detail for event in events if isinstance(event, ToolStart) and event.tool == "search_web"]
    assert shown == provider.queries == [QUESTION, "ferry seats", "ferry size", "ferry deck"]
    assert finding.status == "not_found"
    assert "“ferry deck”" in finding.text
    assert len(web.requests) == 1


@pytest.mark.parametrize("reply", ["", "Skarvik ferry: how many passengers does the ferry carry"])
def test_an_empty_or_repeated_query_ends_the_search(researcher, provider, planner, run, reply):
    planner.reply(create_plan(QUESTION), create_plan(reply))
    assert researcher.answer_task(Task(QUESTION), run).status == "not_found"
    assert provider.queries == [QUESTION]


def test_secrets_notes_and_feedback_reach_no_query(planner, researcher, provider, scripted, run):
    provider.results = [
        provider.build_result("Ferries", "How many passengers the Skarvik ferry can carry is unknown.")
    ]
    scripted.reply("NOT_FOUND MARKER")
    planner.reply(create_plan(QUESTION), create_plan("ferry 5555 5555 5555 4444"))
    earlier = StepResult("MARKER", Finding(agent="analyst", status="answered", text="MARKER"))
    task = Task(f"{QUESTION} 4111 1111 1111 1111", notes=("MARKER",), feedback=("MARKER",), inputs=(earlier,))
    researcher.answer_task(task, run)
    assert provider.queries == [QUESTION, "ferry"]
    assert any("MARKER" in prompt for prompt in scripted.prompts)
    assert not any("MARKER" in prompt or "4111" in prompt for prompt in planner.prompts)


def test_a_question_that_is_only_a_secret_is_not_searched(researcher, provider, run):
    assert researcher.answer_task(Task("4111 1111 1111 1111?"), run).status == "blocked"
    assert provider.requests == []


def test_a_provider_error_is_reported_as_failed_rather_than_not_found(researcher, provider, run):
    provider.results = httpx2.Response(403)
    finding = researcher.answer_task(Task(QUESTION), run)
    assert finding.status == "failed"
    assert "search.formats" in finding.text


def test_a_news_summary_covers_the_past_week_without_duplicates(
    planner, researcher, provider, web, scripted, run
):
    fare = "The Holm ferry fare rises to 12 euros."
    provider.results = [
        web.add_article("listed-old", "Old route", FILLER) | {"publishedDate": "2020-02-01T00:00:00"},
        web.add_article("really-old", "Older route", FILLER, published="2019-01-01"),
        web.add_article("new", "New ferry", FACT, FILLER, published="2020-03-09"),
        web.add_article("reprint", "NEW FERRY", FACT, FILLER),
        provider.build_result("Fares", fare),
    ]
    planner.reply(create_plan("ferries", "roundup"))
    scripted.reply(f"{FACT} It cost 75 million.", fare)
    finding = researcher.answer_task(Task("What's the latest news on ferries?"), run)
    assert finding.text == f"- {FACT[:-1]} [1].\n- {fare[:-1]} [2]."
    assert [(cited.n, cited.date, cited.quote) for cited in finding.citations] == [
        (1, "2020-03-09", FACT),
        (2, None, fare),
    ]
    assert provider.requests == [
        {"q": "ferries", "format": "json", "categories": "news", "time_range": "week"}
    ]


@pytest.mark.parametrize(("planned", "expected"), [("day", "day"), ("any", "week")])
def test_the_model_chooses_how_far_back_news_reaches(researcher, provider, planner, run, planned, expected):
    planner.reply(create_plan("Skarvik line buyer", period=planned))
    researcher.answer_task(Task("Who bought the Skarvik line?", news=True), run)
    assert provider.requests[0]["time_range"] == expected
