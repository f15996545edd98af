"""Converts positioned text to headings, paragraphs and tables, one page at a time."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import groupby, pairwise
from statistics import median

from insightflow.documents.parsers.blocks import (
    Block,
    Heading,
    Paragraph,
    Part,
    Table,
    find_title,
    format_row,
    join_paragraphs,
)
from insightflow.documents.parsers.layout.cells import merge_wrapped_cells
from insightflow.documents.parsers.layout.columns import split_regions
from insightflow.documents.parsers.layout.headers_footers import remove_headers_footers
from insightflow.documents.parsers.layout.hyphens import Vocabulary
from insightflow.documents.parsers.layout.runs import BULLET, Frame, Page, Run, group_cells
from insightflow.documents.parsers.layout.tables import Grid, split_tables_and_lines

_SECTION_NUMBER = re.compile(r"\d+((?:\.\d+)*)\.? ")


def analyze_layout(pages: Iterable[Page], page_count: int, title: str = "") -> Iterator[Part]:
    styles: Counter[tuple[float, bool]] = Counter()
    vocabulary = Vocabulary()
    open_table: Grid | None = None
    for page in remove_headers_footers(pages):
        blocks: list[Block] = []
        for frame in page.frames:
            vocabulary.add_words([run.text for run in frame.runs])
            for run in () if frame.is_figure and styles else frame.runs:
                styles[round(run.size, 1), run.bold] += len(run.text) ** 2  # prose outweighs cells
            items = [
                list(split_tables_and_lines([group_cells(row) for row in merge_wrapped_cells(rows)]))
                for rows in split_regions(frame.runs)
            ]
            if items and frame is page.frames[0]:
                _inherit_header(open_table, items[0])
                open_table = next((item for item in items[-1][:-3:-1] if isinstance(item, Grid)), None)
            if items:
                blocks += _BlockBuilder(frame, vocabulary, *styles.most_common(1)[0][0]).build_blocks(items)
        if page.number == 1:
            title = title or find_title(blocks)
        yield Part([*blocks, *page.appended], page.number, page.number / page_count, title, page.warning)


def _inherit_header(above: Grid | None, items: list[Grid | Run]) -> None:
    """A table continued from the previous page inherits its header."""
    table = items[0]
    if above and isinstance(table, Grid) and not table.header and len(table.columns) == len(above.columns):
        pairs = zip(table.columns, above.columns, strict=True)
        if all(a[0] < b[1] and b[0] < a[1] for a, b in pairs):
            table.header = above.header


class _BlockBuilder:
    """Builds one frame's blocks. `size` and `bold` describe the document's body font."""

    def __init__(self, frame: Frame, vocabulary: Vocabulary, size: float, bold: bool) -> None:
        self._frame = frame
        self._vocabulary = vocabulary
        self._size = size
        self._bold = bold

    def build_blocks(self, areas: list[list[Grid | Run]]) -> list[Block]:
        groups: list[Grid | list[Run]] = []
        for items in areas:
            start = len(groups)
            for is_line, item_group in groupby(items, lambda item: isinstance(item, Run)):
                consecutive_items = list(item_group)
                if is_line:
                    groups += _group_paragraphs(
                        [item for item in consecutive_items if isinstance(item, Run)], self._size
                    )
                else:
                    groups += [item for item in consecutive_items if isinstance(item, Grid)]
            # Joins a sentence that continues in the next column.
            match groups[start - 1 : start + 1] if start else []:
                case [list() as previous_lines, list() as next_lines] if next_lines[0].text[0].islower():
                    previous_lines += next_lines
                    del groups[start]
        return [
            self._build_table(group) if isinstance(group, Grid) else self._build_text_block(group)
            for group in groups
        ]

    def _build_table(self, grid: Grid) -> Table:
        rows = []
        for cells, area in grid.rows:
            text = format_row(cells if any(cells[1:]) else cells[:1])
            rows.append(Paragraph(text, [self._frame.get_span(area, 0, len(text))]))
        return Table(grid.header, rows)

    def _build_text_block(self, lines: list[Run]) -> Paragraph | Heading:
        texts = [
            self._vocabulary.format_line_ending(line.text, after.text) for line, after in pairwise(lines)
        ] + [lines[-1].text]
        paragraph = join_paragraphs(
            (
                Paragraph(text, [self._frame.get_span(line, 0, len(text.rstrip()))])
                for text, line in zip(texts, lines, strict=True)
            ),
            "",
        )
        text, first = paragraph.text, lines[0]
        is_larger = first.size > 1.15 * self._size
        is_bolder = all(line.bold for line in lines) and not self._bold and first.size > 0.85 * self._size
        is_sentence = text[-1] in ".,;" and len(text.split()) > 7
        is_italic = (
            first.italic and len(text.split()) < 10 and text[-1].isalnum() and first.size > 0.9 * self._size
        )
        if (
            not (is_larger or is_bolder or is_italic)
            or is_sentence
            or len(text) > 160
            or sum(map(str.isalpha, text)) < 2
        ):
            return paragraph
        if self._frame.is_figure or text[0] == "(" or text[0].islower():
            return paragraph
        numbered = _SECTION_NUMBER.match(text)
        depth = numbered[1].count(".") if numbered else 0
        size = round(first.size) if is_larger else 0
        level = -100 * size - 20 * first.bold - 10 * text.isupper() + 5 * first.italic + depth
        return Heading(text, level, paragraph.spans)


def _group_paragraphs(lines: list[Run], size: float) -> list[list[Run]]:
    right = max(line.right for line in lines)
    # Lines that start in lowercase are continuations, and so give the line spacing.
    wrapped = [b.top - a.bottom for a, b in pairwise(lines) if b.text[0].islower() and b.top > a.top]
    spacing = median(wrapped) if wrapped else 0.3 * lines[0].size
    paragraphs = [[lines[0]]]
    for above, line in pairwise(lines):
        if _is_wrapped(above, line, right, spacing, line.bold or line.size > 1.15 * size):
            paragraphs[-1].append(line)
        else:
            paragraphs.append([line])
    return paragraphs


def _is_wrapped(above: Run, line: Run, right: float, spacing: float, is_emphasized: bool) -> bool:
    first_word = line.text.split(None, 1)[0]
    if line.top - above.bottom > spacing + 0.35 * line.size or abs(line.size - above.size) > 0.15 * line.size:
        return False
    if BULLET.fullmatch(first_word) and (len(first_word) == 1 or above.text[-1] in ".:;"):
        return False
    if line.text[0].islower():
        return True
    if above.bold != line.bold or (line.text[0] == "(" and above.bold):
        return False
    if is_emphasized and above.italic == line.italic:
        return True
    word_width = (line.right - line.left) * min(len(first_word), 20) / len(line.text)
    is_full = above.right + word_width + 2 * line.size > right and above.right - above.left > 12 * line.size
    is_indented = line.left > above.left + 0.7 * line.size and above.text[-1] in ".:?!"
    return is_full and not is_indented
