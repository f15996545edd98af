"""Summaries of articles, joined into an answer or a Markdown digest."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from urllib.parse import quote, urlsplit

from insightflow.agents.base import Finding
from insightflow.rag.citations import remove_marks, shift_marks
from insightflow.rag.markdown import escape_markdown
from insightflow.research.periods import get_period_start
from insightflow.research.providers import Page
from insightflow.schemas.research import Period


@dataclass(frozen=True)
class Story:
    page: Page
    summary: Finding


def describe_no_news(topic: str, period: Period) -> str:
    return f"No news on “{topic}” was found for the past {period}."


def build_news_finding(agent: str, stories: Sequence[Story]) -> Finding:
    joined = Finding(agent=agent, status="answered", text="")
    for story in stories:
        offset, summary = len(joined.citations), story.summary
        text = shift_marks(summary.text, offset)
        joined.text += f"- {' '.join(text.split())}\n"
        joined.citations += [each.model_copy(update={"n": each.n + offset}) for each in summary.citations]
        joined.evidence += summary.evidence
    return joined.model_copy(update={"text": joined.text.rstrip()})


def render_digest(topic: str, period: Period, today: date, stories: Sequence[Story]) -> str:
    blocks = [f"# News: {escape_markdown(topic)}", f"{get_period_start(period, today)} to {today}"]
    for story in stories:
        page = story.page
        link = quote(page.url, safe="%/:?=&@+,;")
        blocks += [
            f"## [{escape_markdown(page.title)}]({link})",
            f"{escape_markdown(urlsplit(page.url).hostname or '')}, {page.published or 'undated'}",
            escape_markdown(remove_marks(story.summary.text)),
            *(f"> {escape_markdown(citation.quote)}" for citation in story.summary.citations),
        ]
    if not stories:
        blocks.append(escape_markdown(describe_no_news(topic, period)))
    return "\n\n".join(blocks) + "\n"
