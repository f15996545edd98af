"""Applies edits to a report. A new report is an empty one with an `add` edit for each section."""

from collections.abc import Iterable, Sequence
from itertools import count

from insightflow.agents.base import Finding, is_answered
from insightflow.agents.reporter.replies import (
    AddEdit,
    DisplayEdit,
    Edit,
    LimitEdit,
    MoveEdit,
    PlannedSection,
    ReplaceEdit,
    SectionEdit,
    TextEdit,
)
from insightflow.errors import InvalidInput
from insightflow.figures import find_untraced_figures
from insightflow.rag.citations import renumber_marks
from insightflow.reports.prose import count_words
from insightflow.reports.sections import has_chart
from insightflow.schemas.reports import ReportContent, ReportSection

MAX_SECTIONS = 12
MAX_HEADING_LENGTH = 150
DEFAULT_SECTION_WORDS = 70
MIN_SECTION_WORDS, MAX_SECTION_WORDS = 12, 400
WORDS_PER_PAGE = 250  # leaves room for the charts

_UNANSWERED = "This section could not be answered."
_UNANSWERED_REASONS = {
    "not_found": "The sources have nothing on it.",
    "needs_clarification": "Its question needs a detail or a confirmation, so ask it in the chat.",
    "failed": "Its source could not be read or queried.",
}


def apply_edits(
    report: ReportContent, edits: Sequence[Edit], findings: Iterable[Finding | None]
) -> list[ReportSection]:
    """Change `report` in place, and return the sections whose prose must be written.

    `findings` has one item for each `add` and `replace` edit. Section numbers are those before any edit.
    """
    original, remaining_findings = [*report.sections], iter(findings)
    stale: list[ReportSection] = []
    for limit in (edit for edit in edits if isinstance(edit, LimitEdit)):
        report.max_pages, report.max_words = max(limit.pages, 0) or None, max(limit.words, 0) or None
    for edit in edits:
        if isinstance(edit, LimitEdit):
            continue
        if isinstance(edit, AddEdit):
            report.sections.append(_build_section(edit, next(remaining_findings), report))
            stale.append(report.sections[-1])
            continue
        is_for_all = edit.section == 0 and edit.action not in ("remove", "replace", "move")
        if not (is_for_all or 1 <= edit.section <= len(original)):
            raise InvalidInput(f"Which section do you mean? The report has {len(original)}.")
        targets = original if is_for_all else [original[edit.section - 1]]
        others = [each for each in report.sections if each is not targets[0]] if targets else []
        match edit:
            case TextEdit(action="rename") if is_for_all:
                report.title = normalize_heading(edit.text) or report.title
            case TextEdit(action="rename"):
                targets[0].heading = normalize_heading(edit.text) or targets[0].heading
            case SectionEdit(action="remove"):
                report.sections = others
            case MoveEdit() if len(others) < len(report.sections):
                others.insert(max(edit.position - 1, 0), targets[0])
                report.sections = others
            case ReplaceEdit():
                section = _build_section(edit, next(remaining_findings), report)
                if section.status == "unanswered" and targets[0].status != "unanswered":
                    raise InvalidInput(f"I could not answer “{edit.question}”, so the report is unchanged.")
                report.sections = [section if each is targets[0] else each for each in report.sections]
                stale.append(section)
            case DisplayEdit():
                _set_display(targets, edit)
            case TextEdit() | SectionEdit():
                for target in targets:
                    _request_rewrite(target, edit)
                stale += targets
    if not 1 <= len(report.sections) <= MAX_SECTIONS:
        raise InvalidInput(f"A report has from 1 to {MAX_SECTIONS} sections, so I have not made that change.")
    if any(isinstance(edit, LimitEdit | AddEdit | ReplaceEdit) for edit in edits):
        has_new_limit = any(isinstance(edit, LimitEdit) for edit in edits)
        stale += _distribute_words(report, may_grow=has_new_limit)
    elif any(edit.action == "lengthen" for edit in edits):
        report.max_pages = report.max_words = None  # the later request overrides the earlier length
    _renumber_citations(report)
    stale_ids = set(map(id, stale))
    return [each for each in report.sections if id(each) in stale_ids and each.status != "unanswered"]


def normalize_heading(text: str) -> str:
    return " ".join(text.replace("\0", "").split())[:MAX_HEADING_LENGTH]


def _build_section(planned: PlannedSection, finding: Finding | None, report: ReportContent) -> ReportSection:
    # The heading was written before any data was read, so a figure of its own would be invented.
    is_invented = find_untraced_figures(planned.heading, [report.request, planned.question])
    section = ReportSection(
        heading=normalize_heading(planned.question if is_invented else planned.heading or planned.question),
        question=planned.question,
        status="unanswered",
        text="",
        max_words=min((each.max_words for each in report.sections), default=DEFAULT_SECTION_WORDS),
    )
    if finding and is_answered(finding) and (finding.queries or finding.citations):
        section.status = "answered" if finding.status == "answered" else "unsure"
        section.query = finding.queries[-1].model_copy(deep=True) if finding.queries else None
        section.citations, section.notes = [*finding.citations], [*finding.reasons]
    else:
        section.text = (
            f"{_UNANSWERED} {_UNANSWERED_REASONS.get(finding.status if finding else '', '')}".strip()
        )
    return section


def _set_display(sections: Sequence[ReportSection], edit: DisplayEdit) -> None:
    if edit.display in ("none", "table"):
        for section in sections:
            section.display = edit.display
        return
    drawable = [section for section in sections if section.query and has_chart(section.query)]
    if not drawable:
        raise InvalidInput("That cannot be drawn as a chart: it needs a column of labels and one of numbers.")
    for section in drawable:
        assert section.query is not None
        assert section.query.chart is not None
        section.display, section.query.chart.kind = "chart", edit.display


def _request_rewrite(section: ReportSection, edit: TextEdit | SectionEdit) -> None:
    word_count = count_words(section.text)
    if isinstance(edit, TextEdit):
        section.instructions.append(edit.text)
    elif edit.action == "shorten":
        section.max_words = max(word_count * 3 // 5, MIN_SECTION_WORDS)
    else:
        section.max_words = min(max(2 * word_count, section.max_words), MAX_SECTION_WORDS)
        section.instructions.append("Give more detail from the evidence.")


def _distribute_words(report: ReportContent, *, may_grow: bool) -> list[ReportSection]:
    """Share the length between the sections and the summary. Return the sections to rewrite."""
    if not (total := report.max_words or WORDS_PER_PAGE * (report.max_pages or 0)):
        return []
    heading_words = count_words(" ".join([report.title, *(each.heading for each in report.sections)]))
    share = (total - heading_words) // (len(report.sections) + (len(report.sections) > 1))
    share = min(max(share, MIN_SECTION_WORDS), MAX_SECTION_WORDS)
    stale = []
    for section in report.sections:
        if count_words(section.text) > share or (may_grow and share >= 2 * section.max_words):
            stale.append(section)
        section.max_words = share if may_grow else min(share, section.max_words)
    return stale


def _renumber_citations(report: ReportContent) -> None:
    counter = count(1)
    for section in report.sections:
        numbers = {cited.n: next(counter) for cited in section.citations}
        section.text = renumber_marks(section.text, numbers)
        section.citations = [cited.model_copy(update={"n": numbers[cited.n]}) for cited in section.citations]
