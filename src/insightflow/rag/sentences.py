"""Sentence segmentation."""

import re

from insightflow.rag.marks import MARK_PATTERN

_BREAK = re.compile(
    rf"""[.!?]["'”’)]*(?:\ ?\[\w+\])*(?=\s+["'“‘(]?[^\sa-z])|[。！？](?:\ ?{MARK_PATTERN})*|(?=\n)"""
)
_ABBREVIATION = re.compile(
    r"(?:\b(?:Mr|Mrs|Ms|Dr|Prof|St|Mt|No|Nos|Inc|Corp|Co|Ltd|Jr|Sr|Gen|Col|Lt|Capt|Gov|Rev|Fig|vs|approx|ca?|al"
    r"|Jan|Feb|Aug|Sept?|Oct|Nov|Dec)|\b[A-Za-z]\.[A-Za-z]|(?:^|\b[A-Z]\w*\.? )[A-Z]|^\s*\d{1,2})\.$"
)


def find_sentence_spans(text: str) -> list[tuple[int, int]]:
    """A line break always ends a sentence. Citation marks stay with the sentence that they follow."""
    spans, start = [], 0
    for end in [*(match.end() for match in _BREAK.finditer(text)), len(text)]:
        sentence = text[start:end]
        is_abbreviation = end < len(text) and text[end] != "\n" and _ABBREVIATION.search(sentence[-40:])
        if sentence.strip() and not is_abbreviation:
            spans.append((end - len(sentence.lstrip()), start + len(sentence.rstrip())))
            start = end
    return spans


def split_sentences(text: str) -> list[str]:
    return [text[start:end] for start, end in find_sentence_spans(text)]
