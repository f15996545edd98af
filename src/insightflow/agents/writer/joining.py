"""Joins the findings of several steps into one, without changing their text."""

import re
from collections.abc import Sequence

from insightflow.agents.base import Finding, is_answered
from insightflow.rag.citations import find_marks, remove_marks, renumber_marks
from insightflow.rag.marks import MARK_PATTERN
from insightflow.schemas.answers import Citation

_CITED_SENTENCE = re.compile(rf".+?{MARK_PATTERN}[.!?]")
_MIN_DUPLICATE_WORDS = 8  # two different questions may both be answered "Yes" or "It is 30 days"


def join_findings(parts: Sequence[tuple[str, Finding | None]]) -> Finding:
    """One finding from each sub-goal and its finding, with the citations numbered consecutively."""
    findings = [finding for _, finding in parts if finding]
    if clarification := next((each for each in findings if each.status == "needs_clarification"), None):
        return clarification
    met = [finding for finding in findings if is_answered(finding)]
    failures = [finding.text for finding in findings if finding.status == "failed"]
    gaps = [*failures, *(f"Still unanswered: {goal}" for goal, finding in parts if not is_answered(finding))]
    if not met:
        text = " ".join(["I found no answer.", *gaps])
        return Finding(agent="writer", status="failed" if failures else "not_found", text=text)

    texts: list[str] = []
    citations: list[Citation] = []
    seen_sentences: set[str] = set()
    for finding in (_drop_duplicate_sentences(each, seen_sentences) for each in met):
        numbers = {c.n: number for number, c in enumerate(finding.citations, len(citations) + 1)}
        texts.append(renumber_marks(finding.text, numbers))
        citations += [c.model_copy(update={"n": numbers[c.n]}) for c in finding.citations]
    return Finding(
        agent="writer",
        status="answered" if not gaps and all(each.status == "answered" for each in met) else "unsure",
        text="\n\n".join(filter(None, texts)),
        queries=[query for finding in met for query in finding.queries],
        citations=citations,
        reasons=[*(reason for finding in met for reason in finding.reasons), *gaps],
    )


def _drop_duplicate_sentences(finding: Finding, seen_sentences: set[str]) -> Finding:
    """Remove the cited sentences that are in `seen_sentences`, and add the others to it."""
    text = finding.text
    for sentence in _CITED_SENTENCE.findall(text):
        normalized = remove_marks(sentence).strip().casefold()
        if normalized in seen_sentences and len(normalized.split()) >= _MIN_DUPLICATE_WORDS:
            text = text.replace(sentence, "", 1)
        seen_sentences.add(normalized)
    dropped = set(find_marks(finding.text)) - set(find_marks(text))
    citations = [citation for citation in finding.citations if citation.n not in dropped]
    return finding.model_copy(update={"text": text.strip(), "citations": citations})
