"""Builds reports for tests, and scripts the model calls that write one."""

import re
from datetime import UTC, datetime

from insightflow.datasources.charts import choose_chart
from insightflow.schemas.answers import Query
from insightflow.schemas.reports import Report, ReportSection


def build_query(columns, rows, **fields):
    defaults = {
        "chart": choose_chart(columns, rows),
        "quantity_columns": [len(columns) - 1],
        "truncated": False,
    }
    return Query(
        source="shop", sql="SELECT * FROM sales", reading="", columns=columns, rows=rows, **defaults | fields
    )


def build_section(heading="Sales", text="Sales rose.", **fields):
    defaults = {"question": "What were the sales?", "status": "answered", "max_words": 70}
    return ReportSection(heading=heading, text=text, **defaults | fields)


def build_report(*sections, title="Annual review", **fields):
    time = datetime(2025, 3, 1, tzinfo=UTC)
    info = {
        "id": "1",
        "version": 1,
        "withheld": False,
        "sample": False,
        "data_as_of": time,
        "updated_at": time,
    }
    return Report(title=title, request="Write a report", sections=list(sections), **info | fields)


def copy_evidence(prompt):
    """A passage that repeats the first row or quotation of the prompt's evidence."""
    if quotation := re.search(r"^(\[\d+\]) .+?: (.+)\.$", prompt, re.M):
        return f"{quotation[2]} {quotation[1]}."
    row = re.search(r"^Result, .*\n.*\n(.*)", prompt, re.M)
    return f"The first row is {row[1].replace(' | ', ' with ')}." if row else "These are the findings."


def script_report(model, *sections, title="Customer review", pages=0):
    """Queue the routing decision and the plan. Each of `sections` is a heading, a source and a question."""
    planned = [dict(zip(("heading", "source", "question"), each, strict=True)) for each in sections]
    model.queue_route("report").reply({"title": title, "pages": pages, "words": 0, "sections": planned})
    model.reply_when("You write one passage of a report", copy_evidence)
