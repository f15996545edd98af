"""The prompts that plan and revise a report, and their reply types. They hold no row and no passage."""

from collections.abc import Sequence
from typing import Any, Literal

from pydantic import BaseModel

from insightflow.reports.sections import has_chart
from insightflow.schemas.reports import ReportContent

PLAN_INSTRUCTIONS = """\
You plan a report. Reply with JSON, in the language of the request.
sections: one for each topic that the request names, or else three or four that its reader needs. Each has a \
short heading, one source, and one simple question that stands alone and names its period. Plan no \
introduction, summary or conclusion.
pages, words: the length that the request states, or 0.

Example, with the database fleet and the document handbook.pdf:
Request: A two-page review of our driving in 2019, with the rules on hours
{"title": "Driving in 2019", "pages": 2, "words": 0, "sections": [\
{"heading": "Distance", "source": "fleet", "question": "What was the distance by year, 2018 to 2019?"}, \
{"heading": "Busiest depots", "source": "fleet", "question": "Which 5 depots had the most trips in 2019?"}, \
{"heading": "Driving hours", "source": "handbook.pdf", "question": "What is the limit on driving hours?"}]}"""

REVISION_INSTRUCTIONS = """\
You revise a report. Reply with JSON: the fewest edits that do what the message asks, in its language.
section is a section's number, or 0 for the whole report. The edits:
{"action": "shorten", "section": 0}, and likewise "lengthen" and "remove"
{"action": "reword", "section": 0, "text": "Use a formal tone"}
{"action": "rename", "section": 0, "text": "The new title or heading"}
{"action": "display", "section": 2, "display": "none"}: none drops its chart; or table, bar, line, pie
{"action": "add", "heading": "Repairs", "source": "fleet", "question": "How many repairs were there in 2019?"}
{"action": "replace", "section": 1, "heading": "...", "source": "...", "question": "..."}: for other data
{"action": "move", "section": 3, "position": 1}
{"action": "limit", "pages": 1, "words": 0}: a stated length
Reply as {"edits": [...]}."""


class PlannedSection(BaseModel):
    heading: str
    source: str
    question: str


class ReportPlan(BaseModel):
    title: str
    pages: int
    words: int
    sections: list[PlannedSection]


# Constrained decoding follows the order of the fields, and a subclass lists those of its last base first.
class _AddAction(BaseModel):
    action: Literal["add"]


class _ReplaceAction(BaseModel):
    action: Literal["replace"]
    section: int


class AddEdit(PlannedSection, _AddAction):
    pass


class ReplaceEdit(PlannedSection, _ReplaceAction):
    pass


class SectionEdit(BaseModel):
    action: Literal["shorten", "lengthen", "remove"]
    section: int


class TextEdit(BaseModel):
    action: Literal["reword", "rename"]
    section: int
    text: str


class DisplayEdit(BaseModel):
    action: Literal["display"]
    section: int
    display: Literal["none", "table", "bar", "line", "pie"]


class MoveEdit(BaseModel):
    action: Literal["move"]
    section: int
    position: int


class LimitEdit(BaseModel):
    action: Literal["limit"]
    pages: int
    words: int


type Edit = SectionEdit | TextEdit | DisplayEdit | AddEdit | ReplaceEdit | MoveEdit | LimitEdit


class Revision(BaseModel):
    edits: list[Edit]


def constrain_reply[Reply: BaseModel](
    reply_type: type[Reply], source_names: Sequence[str], max_items: int, section_count: int = 0
) -> type[Reply]:
    """A subclass whose JSON schema admits only real sources and sections. Validation is unchanged."""
    enums = {"source": [*source_names], "section": [*range(section_count + 1)]}

    def build_schema(*args: Any, **kwargs: Any) -> dict[str, Any]:
        schema = reply_type.model_json_schema(*args, **kwargs)
        for definition in (schema, *schema["$defs"].values()):
            for name, field in definition.get("properties", {}).items():
                if enums.get(name):
                    field["enum"] = enums[name]
                if field.get("type") == "array":
                    field |= {"minItems": 1, "maxItems": max_items}
        return schema

    namespace = {"model_json_schema": staticmethod(build_schema), "__module__": __name__}
    return type(reply_type.__name__, (reply_type,), namespace)


def describe_outline(report: ReportContent) -> str:
    lines, chart_count = [f"Report: {report.title}"], 0
    for number, section in enumerate(report.sections, 1):
        query, shown = section.query, "no chart"
        if query and section.display == "chart" and has_chart(query):
            chart_count += 1
            shown = f"chart {chart_count}"
        elif query and section.display != "none" and len(query.rows) * len(query.columns) > 1:
            shown = "a table"
        lines.append(f"Section {number}, {section.heading}, with {shown}: {section.question}")
    return "\n".join(lines)
