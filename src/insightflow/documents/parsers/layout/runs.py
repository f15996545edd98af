"""Text with a position, turned upright: x grows to the right and y downwards."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from insightflow.documents.parsers.blocks import Block, Span
from insightflow.documents.parsers.grids import AMOUNT_PREFIXES, AMOUNT_SUFFIXES, is_figure

BULLET = re.compile(r"[•◦▪■●○·‣☐☒☑*\ue000-\uf8ff]|\(?(?:\d{1,2}|[a-z]|[ivx]{1,4})[.)]|[-–—o]$")


@dataclass(slots=True)
class Run:
    """Words on one line with no wide gap between them."""

    text: str
    left: float
    top: float
    right: float
    bottom: float
    size: float
    bold: bool = False
    italic: bool = False
    order: int = 0  # drawing order in the file; 0 for every run when unknown

    @property
    def center_x(self) -> float:
        return (self.left + self.right) / 2

    @property
    def center_y(self) -> float:
        return (self.top + self.bottom) / 2

    def merge_run(self, other: Run) -> Run:
        main = max(self, other, key=lambda run: len(run.text))
        return Run(
            f"{self.text} {other.text}",
            min(self.left, other.left),
            min(self.top, other.top),
            max(self.right, other.right),
            max(self.bottom, other.bottom),
            main.size,
            main.bold,
            main.italic,
            self.order,
        )


Row = list[Run]


@dataclass
class Frame:
    """All the text of a page that reads in one direction."""

    runs: list[Run]
    # Upright (x, y) is displayed at (ax + by + c, dx + ey + f), in fractions of the page.
    matrix: tuple[float, float, float, float, float, float]
    is_figure: bool = False  # text from a picture within the page, which has no headings

    def get_span(self, run: Run, start: int, end: int) -> Span:
        a, b, c, d, e, f = self.matrix
        xs = sorted((a * run.left + b * run.top + c, a * run.right + b * run.bottom + c))
        ys = sorted((d * run.left + e * run.top + f, d * run.right + e * run.bottom + f))
        return Span(start, end, *(round(min(max(v, 0), 1), 4) for v in (xs[0], ys[0], xs[1], ys[1])))

    def get_vertical_position(self, run: Run) -> float:
        """The vertical position of `run` on the upright page, from 0 to 1."""
        a, b, c, d, e, f = self.matrix
        slope, value = (e, d * run.left + f) if abs(e) > abs(b) else (b, a * run.left + c)
        value += slope * run.center_y
        return value if slope > 0 else 1 - value


@dataclass
class Page:
    number: int
    frames: list[Frame]  # the one with most text first
    warning: str | None = None
    appended: Sequence[Block] = ()  # comments and notices, which have no position


def merge_runs(row: Row) -> Run:
    merged = row[0]
    for run in row[1:]:
        merged = merged.merge_run(run)
    return merged


def group_rows(runs: Iterable[Run]) -> list[Row]:
    """Runs grouped by line, from top to bottom and from left to right."""
    rows: list[Row] = []
    middle = size = 0.0
    for run in sorted(runs, key=lambda run: run.top + run.bottom):
        center_y = run.center_y
        if rows and center_y - middle < min(0.45 * max(size, run.size), 0.7 * min(size, run.size)):
            rows[-1].append(run)
            if run.size <= size:
                continue
        else:
            rows.append([run])
        middle, size = center_y, run.size
    return [sorted(row, key=lambda run: run.left) for row in rows]


def group_cells(row: Row) -> Row:
    """Merges runs that form one cell: a bullet and its item, a currency sign and its amount."""
    cells: Row = []
    for run in row:
        last = cells[-1] if cells else None
        if last and (
            last.text in AMOUNT_PREFIXES
            or (run.text in AMOUNT_SUFFIXES and (is_figure(last.text) or last.text[-1] in "—–"))
            or (run.left - last.right < 0.3 * min(run.size, last.size) and run.text not in AMOUNT_PREFIXES)
            or (len(row) == 2 and BULLET.fullmatch(last.text) and any(map(str.isalpha, run.text)))
        ):
            cells[-1] = last.merge_run(run)
        elif last and run.left < last.right < run.right:  # cells that overlap would make two columns one
            cells.append(replace(run, left=last.right))
        else:
            cells.append(run)
    return cells
