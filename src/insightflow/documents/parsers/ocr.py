"""Runs OCR on a page image in any of four orientations."""

import json
from collections.abc import Callable
from functools import cache
from itertools import batched
from math import dist
from statistics import median
from typing import Any

import numpy as np
from PIL import Image

from insightflow.documents.parsers.blocks import STRUCK_OUT, Notice, ParseRequest, normalize_text
from insightflow.documents.parsers.layout.runs import Frame, Page, Run
from insightflow.documents.parsers.strikethrough import (
    Pixels,
    Stroke,
    crop_line,
    describe_uncertain_stroke,
    find_strokes,
)

DOTS_PER_INCH = 200
MAX_SIDE_PIXELS = 2000
MIN_CONFIDENCE = 0.5  # the confidence below which a line is left out
RELIABLE_CONFIDENCE = 0.85  # the confidence below which a line is named in a warning
MIN_LINE_ASPECT_RATIO = 2  # a squarer detection may be part of a drawing
MIN_CHARACTER_DENSITY = 0.6  # characters per line height; Chinese has about 1, and English 2
MAX_LISTED_LINES = 10
ORIENTATION_SAMPLE_SIZE = 6  # lines that determine the orientation

Line = tuple[str, float, list[list[float]]]  # text, confidence, corners from the top left

# By counterclockwise quarter turns: the affine map from the rotated image to the original, in fractions.
_INVERSE_ROTATIONS = [(1, 0, 0, 0, 1, 0), (0, -1, 1, 1, 0, 0), (-1, 0, 1, 0, -1, 1), (0, 1, 0, -1, 0, 1)]


def read_page(
    request: ParseRequest, number: int, render: Callable[[], Image.Image], figure: str | None = None
) -> Page:
    """`figure` names a picture within a document, which need not have text and has no headings."""
    cache_path = request.scratch / f"ocr-{number}.json"
    if not cache_path.exists():
        partial_path = cache_path.with_suffix(".part")
        partial_path.write_text(json.dumps(_recognize_page(render())))
        partial_path.replace(cache_path)
    quarter_turns, (width, height), lines, notice_texts = json.loads(cache_path.read_text())
    notices = list(map(Notice, notice_texts))
    # In a picture, a lone character is usually part of a drawing.
    legible = [line for line in lines if _is_legible(line) and not (figure and len(line[0]) < 2)]
    warning = _describe_unread(figure or f"Page {number}", lines)
    if not legible:
        if not figure and not notices:
            warning = f"Page {number} is a picture in which no text could be read."
        return Page(number, [], warning, notices)
    a, b, c, d, e, f = _INVERSE_ROTATIONS[quarter_turns]
    matrix = (a / width, b / height, c, d / width, e / height, f)
    return Page(
        number, [Frame(_build_runs(legible, width), matrix, is_figure=bool(figure))], warning, notices
    )


def _get_aspect_ratio(line: Line) -> float:
    top_left, top_right, _, bottom_left = line[2]
    return dist(top_left, top_right) / max(dist(top_left, bottom_left), 1)


def _is_legible(line: Line) -> bool:
    return line[1] >= MIN_CONFIDENCE and bool(normalize_text(line[0]))


def _describe_unread(subject: str, lines: list[Line]) -> str | None:
    """In a script that the model lacks, a detected line comes back empty, uncertain or far too short."""
    numbers = [
        str(number)
        for number, line in enumerate(lines, 1)
        if _get_aspect_ratio(line) > MIN_LINE_ASPECT_RATIO
        and (
            line[1] < RELIABLE_CONFIDENCE
            or len(normalize_text(line[0])) < MIN_CHARACTER_DENSITY * _get_aspect_ratio(line)
        )
    ]
    if not numbers:
        return None
    listed = ", ".join(numbers[:MAX_LISTED_LINES]) + (", …" if len(numbers) > MAX_LISTED_LINES else "")
    noun = "lines" if len(numbers) > 1 else "line"
    return f"{subject} has text that OCR could not read reliably: {noun} {listed} of {len(lines)}."


@cache
def _load_engine() -> Any:
    from rapidocr import RapidOCR

    class Engine(RapidOCR):
        def recognize_txt(self, crops: Any) -> Any:
            """The library would discard the lines that it detected but could not read."""
            result: Any = super().recognize_txt(crops)
            result.txts = tuple(text if text.strip() else "\u200b" for text in result.txts)
            return result

    return Engine(params={"Global.log_level": "critical", "Global.text_score": 0})


def _recognize_page(image: Image.Image) -> tuple[int, tuple[int, int], list[Line], list[str]]:
    image = image.convert("RGB")
    if max(image.size) < 3 * min(image.size):  # downscaling would make a long receipt illegible
        image.thumbnail((MAX_SIDE_PIXELS, MAX_SIDE_PIXELS))
    lines = _recognize_lines(image)
    quarter_turns = _detect_rotation(image, lines) if lines else 0
    if quarter_turns:
        image = image.rotate(90 * quarter_turns, expand=True)
        lines = _recognize_lines(image)
    return quarter_turns, image.size, *_remove_struck_text(np.asarray(image.convert("L")), lines)


def _remove_struck_text(page: Pixels, lines: list[Line]) -> tuple[list[Line], list[str]]:
    """Returns the remaining lines, and the text of each notice."""
    remaining_lines, notices = [], []
    for line in lines:
        strokes = find_strokes(page, np.array(line[2]), line[0]) if _is_legible(line) else []
        if any(stroke.is_uncertain for stroke in strokes):
            notices.append(describe_uncertain_stroke(normalize_text(line[0])))
        elif strokes:
            notices.append(STRUCK_OUT)
            remaining_lines += _recognize_around(page, line, strokes)
            continue
        remaining_lines.append(line)
    return remaining_lines, [notice.text for notice in dict.fromkeys(notices)]


def _recognize_around(page: Pixels, line: Line, strokes: list[Stroke]) -> list[Line]:
    """Recognizes the parts of `line` between `strokes`. Returns one line, or none if nothing is left."""
    crop = crop_line(page, np.array(line[2]))
    height, width = crop.shape
    edges = [0, *(edge for stroke in strokes for edge in (stroke.left, stroke.right)), width]
    texts, scores = [], []
    for start, end in batched(edges, 2, strict=True):
        if end - start > height / 2:  # a narrower part is the box's padding
            result = _load_engine()(
                Image.fromarray(crop[:, start:end]), use_det=False, use_cls=False, use_rec=True
            )
            if result.txts and normalize_text(result.txts[0]):
                texts.append(result.txts[0])
                scores.append(float(result.scores[0]))
    if not texts:
        return []
    # The box keeps its struck middle, so that the words around it stay in one run.
    corners = np.array(line[2])
    left = strokes[0].right if edges[1] <= height / 2 else 0
    right = strokes[-1].left if width - edges[-2] <= height / 2 else width
    corners += np.outer([left, right - width, right - width, left], (corners[1] - corners[0]) / width)
    return [(" ".join(texts), float(np.average(scores, weights=list(map(len, texts)))), corners.tolist())]


def _recognize_lines(image: Image.Image) -> list[Line]:
    # The library's orientation classifier flips some upright lines.
    result = _load_engine()(image, use_det=True, use_cls=False, use_rec=True)
    if getattr(result, "txts", None) is None:
        return []
    return list(zip(result.txts, map(float, result.scores), result.boxes.tolist(), strict=True))


def _detect_rotation(image: Image.Image, lines: list[Line]) -> int:
    """The number of quarter turns that maximizes recognition confidence on the longest lines."""
    boxes = [(*np.min(corners, axis=0), *np.max(corners, axis=0)) for _, _, corners in lines]
    boxes = sorted(boxes, key=lambda box: -max(box[2] - box[0], box[3] - box[1]))[:ORIENTATION_SAMPLE_SIZE]
    is_sideways = sum(box[3] - box[1] for box in boxes) > 1.5 * sum(box[2] - box[0] for box in boxes)
    if not is_sideways and np.median([line[1] for line in lines]) > 0.95:
        return 0

    def score_rotation(quarter_turns: int) -> float:
        crops = (image.crop(box).rotate(90 * quarter_turns, expand=True) for box in boxes)
        results = (_load_engine()(crop, use_det=False, use_cls=False, use_rec=True) for crop in crops)
        return sum(float(each.scores[0]) * len(each.txts[0]) for each in results if each.txts)

    return max((1, 3) if is_sideways else (0, 2), key=score_rotation)


def _build_runs(lines: list[Line], width: int) -> list[Run]:
    corners = np.array([line[2] for line in lines])
    baselines = corners[:, 1] - corners[:, 0]
    # Without deskewing, the two ends of a row would fall on different lines.
    slope = baselines[:, 1].sum() / max(baselines[:, 0].sum(), 1)
    heights = np.linalg.norm(corners[:, 3] - corners[:, 0], axis=1).tolist()
    median_height = median(heights)
    runs = []
    for (text, _, _), box, height in zip(lines, corners, heights, strict=True):
        x, y = box.mean(axis=0).tolist()
        y -= slope * (x - width / 2)
        # Boxes are padded, and vary with the letters in them.
        size = 0.8 * (median_height if height < 1.4 * median_height else height)
        half = max(float(np.ptp(box[:, 0])) / 2 - 0.15 * size, 0.1 * size)
        runs.append(Run(normalize_text(text), x - half, y - size / 2, x + half, y + size / 2, size))
    return runs
