"""Restores the logical order of right-to-left lines from the positions of their characters.

PDFium reverses the letters of a ligature, and misplaces left-to-right words within such a line.
"""

import re
import unicodedata
from dataclasses import replace
from itertools import groupby, pairwise

from insightflow.documents.parsers.blocks import normalize_text
from insightflow.documents.parsers.layout.runs import Frame, Row, Run, group_rows

_RTL = "\u0590-\u065f\u066e-\u06ef\u06fa-\u08ff\ufb1d-\ufdff\ufe70-\ufefc"  # without the Arabic digits
RIGHT_TO_LEFT = re.compile(f"[{_RTL}]")

_LAM_ALEF = re.compile("ل[اأإآ]")
# Each pattern matches a sequence that keeps its own direction inside a line of the other direction.
_NUMBER = r"[$€£]?\d+(?:[.,:/-]\d+)*%?"
_LTR_SEQUENCE = re.compile(rf"(?:{_NUMBER} )?[^\W\d{_RTL}](?:[^{_RTL}]*[^\W\d{_RTL}])?[^\W{_RTL}]*|{_NUMBER}")
_RTL_SEQUENCE = re.compile(rf"[{_RTL}](?:[^A-Za-z]*[{_RTL}])?")


def build_rtl_runs(characters: list[Run]) -> tuple[list[Run], set[int]]:
    """The runs of each line that has right-to-left text, and the `order` of the `characters` in them."""
    is_rtl_page = _is_mostly_rtl("".join(each.text for each in characters))
    runs: list[Run] = []
    consumed: set[int] = set()
    for row in group_rows(characters):
        if not any(RIGHT_TO_LEFT.match(each.text) for each in row):
            continue
        consumed.update(each.order for each in row)
        glyphs = _group_glyphs(row)
        breaks = [
            index for index, (a, b) in enumerate(pairwise(glyphs), 1) if b.left - a.right > 0.8 * b.size
        ]
        runs += [
            _join_glyphs(glyphs[start:end], is_rtl_page) for start, end in pairwise([0, *breaks, len(glyphs)])
        ]
    return runs, consumed


def mirror_if_rtl(frame: Frame) -> Frame:
    """Mirrored, a right-to-left page's columns and cells are in the order that the layout code expects."""
    if not _is_mostly_rtl("".join(run.text for run in frame.runs)):
        return frame
    a, b, c, d, e, f = frame.matrix
    return Frame([replace(run, left=-run.right, right=-run.left) for run in frame.runs], (-a, b, c, -d, e, f))


def _is_mostly_rtl(text: str) -> bool:
    return 2 * len(RIGHT_TO_LEFT.findall(text)) > sum(map(str.isalpha, text))


def _group_glyphs(row: Row) -> Row:
    """From left to right. The letters of a ligature share one box, and a vowel mark follows its letter."""
    glyphs = []
    letters = [each for each in row if not unicodedata.combining(each.text)] or row
    for _, group in groupby(
        sorted(letters, key=lambda c: (c.center_x, c.order)), lambda c: (c.left, c.right)
    ):
        first, *others = group
        text = first.text + "".join(each.text for each in others)
        if RIGHT_TO_LEFT.match(text) and not _LAM_ALEF.fullmatch(text) and text != "الله":
            text = text[::-1]
        glyphs.append(replace(first, text=text))
    for mark in row if len(letters) < len(row) else ():
        if unicodedata.combining(mark.text):
            min(glyphs, key=lambda glyph: abs(glyph.center_x - mark.center_x)).text += mark.text
    return glyphs


def _join_glyphs(glyphs: Row, is_rtl_page: bool) -> Run:
    texts = [glyphs[0].text]
    for previous, glyph in pairwise(glyphs):
        texts += [" ", glyph.text] if glyph.left - previous.right > 0.13 * glyph.size else [glyph.text]
    visual = "".join(text[0] for text in texts)
    letters = "".join(filter(str.isalpha, visual))
    has_rtl_ends = RIGHT_TO_LEFT.match(letters) and RIGHT_TO_LEFT.match(letters[-1])
    if has_rtl_ends or _is_mostly_rtl(letters) or (is_rtl_page and RIGHT_TO_LEFT.search(letters)):
        texts = _reverse_matches(texts, _LTR_SEQUENCE)[::-1]
    else:
        for match in _RTL_SEQUENCE.finditer(visual):
            start, end = match.span()
            texts[start:end] = _reverse_matches(texts[start:end], _LTR_SEQUENCE)[::-1]
    middle = glyphs[len(glyphs) // 2]
    return replace(middle, text=normalize_text("".join(texts)), left=glyphs[0].left, right=glyphs[-1].right)


def _reverse_matches(texts: list[str], pattern: re.Pattern[str]) -> list[str]:
    for match in pattern.finditer("".join(text[0] for text in texts)):
        start, end = match.span()
        texts[start:end] = texts[start:end][::-1]
    return texts
