"""Applies what is drawn over a PDF page's characters: strike-through lines and form fields."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from insightflow.documents.parsers.layout.runs import Run

Floats = NDArray[np.float32]  # a row of upright left, top, right and bottom for each item
Mask = NDArray[np.bool_]

FIELD_TEXT_HEIGHT = 11  # in points


def find_covered(boxes: Floats, areas: Floats) -> Mask:
    """The `boxes` whose centre lies in any of `areas`."""
    centers = (boxes[:, None, :2] + boxes[:, None, 2:]) / 2
    covered: Mask = ((centers > areas[:, :2]) & (centers < areas[:, 2:])).all(axis=2).any(axis=1)
    return covered


def find_struck(boxes: Floats, lines: Floats) -> Mask:
    """The character `boxes` that a line strikes through.

    Such a line starts and ends with its text, unlike a table rule or a chart's grid line.
    """
    left, top, right, bottom = boxes.T
    height, center_x = bottom - top, (left + right) / 2
    band_top, band_bottom = top + 0.35 * height, top + 0.7 * height
    struck = np.zeros(len(boxes), bool)
    for x0, y0, x1, y1 in lines[lines[:, 2] - lines[:, 0] > lines[:, 3] - lines[:, 1]].tolist():
        y = (y0 + y1) / 2
        hit = (band_top < y) & (y < band_bottom) & (x0 < center_x) & (center_x < x1)
        if hit.any():
            size = height[hit].max()
            overhang = max(left[hit].min() - x0, x1 - right[hit].max())
            if overhang < 0.6 * size and y1 - y0 < 0.3 * size and (right - left)[hit].sum() > 0.5 * (x1 - x0):
                struck |= hit
    return struck


def add_field_values(runs: list[Run], boxes: Floats, values: Sequence[str]) -> None:
    """Adds a run for each value. A checkbox joins the label beside it, so that the two stay together."""
    for (left, top, right, bottom), value in zip(boxes.tolist(), values, strict=True):
        if not value:
            continue
        y = min((top + bottom) / 2, top + FIELD_TEXT_HEIGHT)
        gaps = {
            index: max(run.left - right, left - run.right)
            for index, run in enumerate(runs)
            if abs(run.center_y - y) < 0.7 * run.size
        }
        nearest = min(gaps, key=gaps.__getitem__, default=None)
        label = Run("", 0, y - FIELD_TEXT_HEIGHT / 2, 0, y + FIELD_TEXT_HEIGHT / 2, FIELD_TEXT_HEIGHT)
        label = label if nearest is None else runs[nearest]
        right = min(right, left + len(value) * label.size * 0.8)
        run = Run(value, left, label.top, right, label.bottom, label.size, order=label.order)
        if nearest is not None and value in "☐☒" and gaps[nearest] < 2 * label.size:
            runs[nearest] = label.merge_run(run) if label.left < left else run.merge_run(label)
        else:
            runs.append(run)
