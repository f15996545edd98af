"""Removes running headers, footers and page numbers."""

import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain, repeat

from insightflow.documents.parsers.grids import is_figure
from insightflow.documents.parsers.layout.runs import Page, Row, group_rows, merge_runs

NEIGHBOR_PAGE_COUNT = 4  # pages compared on either side, which is all that is held in memory
EDGE_ROWS = 3
MARGIN = 0.12

_NUMBER = re.compile(r"\d{1,6}")
_PAGE_NUMBER = re.compile(r"\W*(?:(?:page|p\.|[A-Z]-)\s*)?\d+(?:\s*(?:of|/)\s*\d+)?\W*", re.IGNORECASE)
_PAGE_WORD = re.compile(r"\bpage \d+", re.IGNORECASE)

Key = tuple[str, int | None]


@dataclass
class _PageMargins:
    page: Page
    rows: list[Row] = field(default_factory=list)
    keys: dict[int, set[Key]] = field(default_factory=dict)  # by row, for those near the top and bottom


def remove_headers_footers(pages: Iterable[Page]) -> Iterator[Page]:
    """Keeps the first occurrence of a repeated line, since a letterhead may hold a relevant fact."""
    window: deque[_PageMargins | None] = deque(
        [None] * NEIGHBOR_PAGE_COUNT, maxlen=2 * NEIGHBOR_PAGE_COUNT + 1
    )
    seen: set[Key] = set()
    for margins in chain(map(_collect_margins, pages), repeat(None, NEIGHBOR_PAGE_COUNT)):
        window.append(margins)
        if len(window) == window.maxlen and (current := window[NEIGHBOR_PAGE_COUNT]):
            window_pages = [each for each in window if each]
            counts = Counter(key for each in window_pages for key in set().union(*each.keys.values()))
            min_count = 2 if len(window_pages) <= 3 else 3
            _remove_repeated_rows(current, {key for key, count in counts.items() if count >= min_count}, seen)
            yield current.page


def _collect_margins(page: Page) -> _PageMargins:
    if not page.frames:
        return _PageMargins(page)
    frame = page.frames[0]
    margins = _PageMargins(page, group_rows(frame.runs))
    indexes = range(len(margins.rows))
    for index in {*indexes[:EDGE_ROWS], *indexes[-EDGE_ROWS:]}:
        row = margins.rows[index]
        text = merge_runs(row).text
        in_margin = not MARGIN < frame.get_vertical_position(row[0]) < 1 - MARGIN
        keys: set[Key] = {(text, None)} if in_margin else set()
        if in_margin or (index == indexes[-1] and _PAGE_NUMBER.fullmatch(text)):
            keys |= _build_page_number_keys(text, page.number, index == indexes[-1])
        margins.keys[index] = keys
    return margins


def _build_page_number_keys(text: str, page_number: int, is_last: bool) -> set[Key]:
    """Keys that are equal for lines that differ only in a number that increments with `page_number`."""
    # "Invoice 17" above "Invoice 18" counts up too, and is no page number.
    if _PAGE_NUMBER.fullmatch(text) or _PAGE_WORD.search(text):
        numbers = list(_NUMBER.finditer(text))
    else:
        numbers = [
            number
            for number in _NUMBER.finditer(text)
            if (number.start() == 0 or number.end() == len(text))
            and abs(int(number[0]) - page_number) < 20
            and (is_last or len(text.split()) > 3)
        ]
    return {(text[: match.start()] + text[match.end() :], int(match[0]) - page_number) for match in numbers}


def _remove_repeated_rows(margins: _PageMargins, repeated: set[Key], seen: set[Key]) -> None:
    rows = margins.rows
    dropped: set[int] = set()
    for side in (range(len(rows)), range(len(rows) - 1, -1, -1)):
        for index in side[:EDGE_ROWS]:
            keys = margins.keys[index] & repeated
            if not keys or _belongs_to_table(rows, index):
                break
            if keys & seen or _PAGE_NUMBER.fullmatch(merge_runs(rows[index]).text):
                dropped.add(index)
    seen.update(repeated & set().union(*margins.keys.values()))
    # On a page with no other content, long lines are body text.
    if dropped and (len(dropped) < len(rows) or all(len(merge_runs(row).text) < 25 for row in rows)):
        margins.page.frames[0].runs = [
            run for index, row in enumerate(rows) if index not in dropped for run in row
        ]


def _belongs_to_table(rows: list[Row], index: int) -> bool:
    """A table's header also repeats on each page, and must be kept."""
    row = rows[index]
    if len(row) < 2:
        return False
    return sum(is_figure(run.text) for run in row) > 1 or any(
        len(other) > 1 and abs(other[0].top - row[0].top) < 3 * row[0].size
        for other in rows[index + 1 : index + 2]
    )
