"""Finds the strokes that cross out words in the image of one line of text."""

import re
from collections.abc import Iterator
from math import dist
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from insightflow.documents.parsers.blocks import Notice

Pixels = NDArray[np.uint8]  # grayscale
Mask = NDArray[np.bool_]

SLOPES = (0, -0.02, 0.02, -0.05, 0.05, -0.08, 0.08, -0.11, 0.11)  # a hand-drawn stroke is seldom level
MIN_HEIGHT_PIXELS = 12
MIN_LENGTH_PIXELS = 26  # letters that touch, in small or blurred print, make shorter runs
MIN_LENGTH_RATIO = 1.5  # of a stroke's length to its letters' height; one character's bar is shorter
MIN_INK_RATIO = 0.17  # of the crossed letters' ink, on each side of a stroke; an underline has less below
MIN_JOINED_RATIO = 0.7  # of the ink in a stroke's columns, which must touch it
MIN_BARE_RATIO = 0.08  # of a stroke's columns, in which it crosses a gap between letters
# Arabic, Indic and East Asian characters have horizontal bars of their own, which can join.
_BARRED_SCRIPT = re.compile("[\u0600-\u0dff\u2e80-\ud7ff\ufb50-\ufefc]")
MIN_RELIABLE_HEIGHT_PIXELS = 22  # the letters of a smaller line merge into bars too
MIN_BARRED_LENGTH_RATIO = 2.5  # of a stroke's length to the line's height, in either case


class Stroke(NamedTuple):
    left: int  # in pixels from the start of the line
    right: int
    is_uncertain: bool  # it may be part of the letters, or a grid line that continues beyond the text


def find_strokes(page: Pixels, corners: NDArray[np.floating], text: str) -> list[Stroke]:
    """`corners` are those of the line `text`, clockwise from its top left."""
    margin = round(dist(corners[0], corners[3]))
    line = crop_line(page, corners, margin)
    width = line.shape[1] - 2 * margin
    is_barred = margin < MIN_RELIABLE_HEIGHT_PIXELS or bool(_BARRED_SCRIPT.search(text))
    min_length = MIN_BARRED_LENGTH_RATIO * margin if is_barred else 0
    return [
        Stroke(
            max(start - margin, 0), min(end - margin, width), is_barred or start == 0 or end == line.shape[1]
        )
        for start, end in _find_line_strokes(line)
        if start < margin + width and end > margin and end - start >= min_length
    ]


def describe_uncertain_stroke(text: str) -> Notice:
    return Notice(f"A line runs through “{text[:60]}”, which may be struck out.")


def crop_line(page: Pixels, corners: NDArray[np.floating], margin: int = 0) -> Pixels:
    """The level image within `corners`, with `margin` more pixels at each end."""
    width, height = (max(1, round(dist(corners[0], corners[index]))) for index in (1, 3))
    target = np.array([[margin, 0], [margin + width, 0], [margin, height]], np.float32)
    matrix = cv2.getAffineTransform(corners[[0, 1, 3]].astype(np.float32), target)
    crop = cv2.warpAffine(page, matrix, (width + 2 * margin, height), borderMode=cv2.BORDER_REPLICATE)
    return crop.astype(np.uint8)


def _find_line_strokes(line: Pixels) -> list[tuple[int, int]]:
    """A stroke is a thin, continuous run of ink through the middle of several letters."""
    height, width = line.shape
    if height < MIN_HEIGHT_PIXELS:
        return []
    ink = line <= cv2.threshold(line, 0, 255, cv2.THRESH_OTSU)[0]
    if ink.mean() > 0.5:  # light text on a dark background
        ink = ~ink
    _, labels, statistics, _ = cv2.connectedComponentsWithStats(ink.astype(np.uint8))
    is_struck = np.zeros(width, bool)
    # A stroke joins the letters that it crosses into one wide component.
    for label, (left, top, box_width, box_height, _) in enumerate(statistics.tolist()[1:], 1):
        if box_height >= height / 4 and box_width >= max(MIN_LENGTH_RATIO * box_height, 0.6 * height):
            component = labels[top : top + box_height, left : left + box_width] == label
            columns = slice(left, left + box_width)
            is_crossed = np.zeros(box_width, bool)
            for start, end in _find_component_strokes(component):
                # An underline touches only the letters that descend.
                is_crossed[start:end] |= (
                    component[:, start:end].sum() >= MIN_JOINED_RATIO * ink[:, columns][:, start:end].sum()
                )
            is_struck[columns] |= is_crossed | (is_crossed.mean() > 0.5)  # an uneven stroke is found in parts
    return [(start, end) for _, start, end in _list_runs(is_struck[None], 1)]


def _find_component_strokes(component: Mask) -> Iterator[tuple[int, int]]:
    """Tests each line of ink at the slope that gives it the longest run."""
    height, width = component.shape
    rows, columns = np.nonzero(component)
    candidates = []
    for slope in SLOPES:
        sheared_rows = np.rint(rows - slope * columns).astype(int)
        sheared_rows -= sheared_rows.min()
        sheared = np.zeros((sheared_rows.max() + 1, width), bool)
        sheared[sheared_rows, columns] = True
        runs = _list_runs(sheared, max(round(MIN_LENGTH_RATIO * height), MIN_LENGTH_PIXELS))
        candidates += [(start, end, row, sheared) for row, start, end in runs]
    is_tested = np.zeros(width, bool)
    for start, end, row, sheared in sorted(candidates, key=lambda run: run[0] - run[1]):
        if (~is_tested[start:end]).sum() >= height / 2:
            is_tested[start:end] = True
            if _crosses_letters(sheared[:, start:end], row):
                yield start, end


def _crosses_letters(ink: Mask, row: int) -> bool:
    """Whether the run that fills `row` has letters on both sides, and spans the gaps between them."""
    above, below = ink[:row][::-1], ink[row + 1 :]
    above_depth, below_depth = (np.logical_and.accumulate(side).sum(axis=0) for side in (above, below))
    top, bottom = (int(np.percentile(depth, 25)) + 1 for depth in (above_depth, below_depth))
    above, below = above[top:], below[bottom:]  # without the stroke and its ragged edges
    above_height, below_height = (int(side.any(axis=1).sum()) for side in (above, below))
    thickness = top + bottom - 1
    letter_height = above_height + below_height + thickness + 2
    return bool(
        thickness <= 0.35 * letter_height
        and 0.25 <= (above_height + top) / letter_height <= 0.68
        and min(above.sum(), below.sum())
        >= max(MIN_INK_RATIO * (above.sum() + below.sum()), 0.03 * letter_height * ink.shape[1])
        and (~above.any(axis=0) & ~below.any(axis=0)).mean() >= MIN_BARE_RATIO
    )


def _list_runs(mask: Mask, min_length: int) -> list[tuple[int, int, int]]:
    """The row, start and exclusive end of each horizontal run of at least `min_length` pixels."""
    edges = np.diff(np.pad(mask, ((0, 0), (1, 1))).astype(np.int8))
    (rows, starts), (_, ends) = np.nonzero(edges == 1), np.nonzero(edges == -1)
    is_long = ends - starts >= min_length
    return list(zip(rows[is_long].tolist(), starts[is_long].tolist(), ends[is_long].tolist(), strict=True))
