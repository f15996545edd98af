"""Searches, reads the best pages, and searches again until the question is answered."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from insightflow.agents.base import Finding, Reviewer, Run, Task
from insightflow.agents.reader import Reader
from insightflow.agents.researcher.news import Story, build_news_finding, describe_no_news, render_digest
from insightflow.agents.researcher.passages import rank_passages, split_page
from insightflow.agents.researcher.queries import SearchPlan, plan_search
from insightflow.errors import InsightFlowError, Refused, Unavailable
from insightflow.llm.chat import Scope
from insightflow.llm.gateway import LLMGateway
from insightflow.llm.reranking.reranker import Reranker
from insightflow.rag.citations import append_marks, remove_marks
from insightflow.rag.context import Source
from insightflow.research.periods import get_period_start
from insightflow.research.providers import Page
from insightflow.research.service import WebSearchService, remove_secrets, sanitize_query
from insightflow.schemas.answers import Status
from insightflow.schemas.research import Period
from insightflow.search.keywords import extract_terms
from insightflow.settings import Settings

_STORY_PASSAGE_COUNT = 6  # an article's opening holds its main facts
_SUMMARY_REQUEST = "Summarise this article in two or three short sentences."


class Researcher:
    name = "researcher"

    def __init__(
        self,
        settings: Settings,
        models: LLMGateway,
        research: WebSearchService,
        reranker: Reranker,
        critic: Reviewer,
    ) -> None:
        self._settings, self._models, self._research = settings, models, research
        self._reranker, self._critic = reranker, critic
        self._reader = Reader(self.name, models)

    def answer_task(self, task: Task, run: Run) -> Finding:
        try:
            self._research.require_enabled()
        except Refused as error:
            return self._build_finding("blocked", error.message)
        question = remove_secrets(task.question)
        if not any(map(str.isalnum, question)):
            return self._build_finding(
                "blocked", "Card numbers, ids and secrets are never searched for on the web."
            )
        try:
            plan = plan_search(self.name, self._models, run.scope, question, is_news=task.news)
            plan.query = plan.query or sanitize_query(question)
            period = None if plan.period == "any" else plan.period
            if plan.kind == "fact":
                default_period: Period | None = "week" if task.news else None
                return self._answer_question(
                    replace(task, question=question), plan, period or default_period, run
                )
            if stories := self._collect_stories(plan.query, period or "week", run, language=task.language):
                return build_news_finding(self.name, stories)
            return self._build_finding("not_found", describe_no_news(plan.query, period or "week"))
        except Unavailable as error:
            # Running the step again would only spend searches against the same limit or outage.
            return self._build_finding("failed", error.told(is_admin=run.caller.is_admin))

    def write_digest(self, topic: str, period: Period, scope: Scope) -> str:
        run = Run(scope)
        return render_digest(
            topic, period, run.today, self._collect_stories(topic, period, run, in_background=True)
        )

    def _answer_question(self, task: Task, plan: SearchPlan, period: Period | None, run: Run) -> Finding:
        page_count = self._settings.pages_per_search * (2 if task.effort == "thorough" else 1)
        tried: list[str] = []
        seen_urls: set[str] = set()
        while extract_terms(plan.query) not in map(extract_terms, tried) and plan.query:
            tried.append(plan.query)
            results = self._search_web(plan.query, period, run)
            unread = [page for page in results if page.url not in seen_urls][:page_count]
            seen_urls |= {page.url for page in unread}
            pages = self._read_pages(unread, period, run)
            if sources := self._select_sources(
                rank_passages(f"{task.question} {plan.query}", pages, self._reranker)
            ):
                finding = self._reader.answer_task(task, run, sources)
                if finding.status != "not_found":
                    return finding
            if len(tried) >= self._settings.max_searches:
                break
            # Notes, inputs, feedback and drafts can hold rows and passages, so none is passed.
            plan = plan_search(
                self.name,
                self._models,
                run.scope,
                task.question,
                is_news=task.news,
                tried_queries=tried,
                results=results,
            )
        location = f"in the past {period}'s news" if period else "on the web"
        searched = ", ".join(f"“{query}”" for query in tried)
        return self._build_finding(
            "not_found", f"I could not find that {location}. I searched for {searched}."
        )

    def _collect_stories(
        self,
        topic: str,
        period: Period,
        run: Run,
        *,
        language: str | None = None,
        in_background: bool = False,
    ) -> list[Story]:
        # Papers reprint each other's stories under the same headline.
        distinct: dict[str, Page] = {}
        for page in self._search_web(sanitize_query(topic), period, run):
            distinct.setdefault(page.title.casefold(), page)
        unread = list(distinct.values())
        stories: list[Story] = []
        while unread and (missing_count := self._settings.news_articles - len(stories)):
            batch, unread = unread[:missing_count], unread[missing_count:]
            for page in self._read_pages(batch, period, run):
                if in_background:
                    self._models.priority.wait_until_idle()
                if sources := self._select_sources(split_page(page)[:_STORY_PASSAGE_COUNT]):
                    task = Task(_SUMMARY_REQUEST, language=language)
                    stories.append(
                        Story(page, self._summarize_article(task, sources, run, needs_review=in_background))
                    )
        return stories

    def _summarize_article(
        self, task: Task, sources: Sequence[Source], run: Run, *, needs_review: bool
    ) -> Finding:
        """A rejected summary is replaced by the article's first sentence. In a turn, the graph reviews it."""
        summary = self._reader.answer_task(task, run, sources)
        if summary.status == "answered" and not (
            needs_review and self._critic.review_finding(task, summary, run).problems
        ):
            return summary
        source = sources[0]
        spans = source.spans
        start, end = next((s for s in spans if source.text[s[0] : s[1]] != source.document_label), spans[0])
        citation = source.origin.model_copy(update={"n": 1, "quote": source.text[start:end]})
        text = append_marks(remove_marks(citation.quote), "[1]")
        return Finding(
            agent=self.name, status="answered", text=text, citations=[citation], evidence=[source.full_text]
        )

    def _select_sources(self, ranked: Sequence[Source]) -> list[Source]:
        selector = self._reader.create_selector()
        return selector.select_sources(([source] for source in ranked), selector.remaining_budget)

    def _search_web(self, query: str, period: Period | None, run: Run) -> list[Page]:
        with run.trace_tool("search_news" if period else "search_web", query) as use:
            results = _filter_recent_pages(
                self._research.search_web(query, period, run.scope.cancelled), period, run
            )
            use.result = f"{len(results)} results"
        return results

    def _read_pages(self, results: Sequence[Page], period: Period | None, run: Run) -> list[Page]:
        pages = []
        with ThreadPoolExecutor(len(results) or 1) as pool:
            futures = [pool.submit(self._research.read_page, result) for result in results]
            for result, future in zip(results, futures, strict=True):
                with run.trace_tool("read_page", result.url) as use:
                    try:
                        pages.append(future.result())
                        use.result = f"{len(pages[-1].text):,} characters"
                    except InsightFlowError as error:
                        pages.append(result)
                        use.result = f"{error.message} The search result's excerpt is used."
        return _filter_recent_pages(pages, period, run)

    def _build_finding(self, status: Status, text: str) -> Finding:
        return Finding(agent=self.name, status=status, text=text)


def _filter_recent_pages(pages: list[Page], period: Period | None, run: Run) -> list[Page]:
    """Not every engine honours a time range, and an old article can be listed as new."""
    if period is None:
        return pages
    return [
        page for page in pages if not page.published or page.published >= get_period_start(period, run.today)
    ]
