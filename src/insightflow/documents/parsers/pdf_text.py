"""The text layer of a PDF page, as runs. Single characters are located only where necessary."""

import ctypes
import re
from collections import Counter
from collections.abc import Callable
from contextlib import closing
from functools import partial
from itertools import pairwise, repeat

import numpy as np
import pypdfium2 as pdfium
import pypdfium2.raw as raw
from numpy.typing import ArrayLike, NDArray

from insightflow.documents.parsers.blocks import UNREADABLE, normalize_text, to_superscript
from insightflow.documents.parsers.layout.merged_cells import repeat_merged_cells
from insightflow.documents.parsers.layout.runs import Frame, Run
from insightflow.documents.parsers.pdf_annotations import Annotations
from insightflow.documents.parsers.pdf_bidi import RIGHT_TO_LEFT, build_rtl_runs, mirror_if_rtl
from insightflow.documents.parsers.pdf_objects import Bounds
from insightflow.documents.parsers.pdf_overlays import Floats, add_field_values, find_covered, find_struck
from insightflow.documents.parsers.symbols import decode_symbols

# PDFium gives a hyphen at the end of a line as U+FFFE or U+0002, with no line break after it.
_WORD = re.compile("[^\\s\ufffe\x02]+[\ufffe\x02]?")
_FONT_DEPENDENT = re.compile("[\uf020-\uf0ff\ufffe\xa8\xfb-\xfe]")
_REMOVED = "\u200b"  # keeps a struck-out character's position until `tidy` deletes it
_BLANKS = "_.…☐□❑"  # printed where a form field lies
_HYPHEN = re.compile("[\ufffe\x02]")
_LEADER = re.compile(r"(?:\s?[.·…_]){5,}")
_BOLD = re.compile(rb"bold|black|heavy|demi|-medi$|cmbx", re.IGNORECASE)
_ITALIC = re.compile(rb"ital|oblique", re.IGNORECASE)

# These take plain addresses, so that results land in an array without an object for each.
_get_char_box: Callable[[int, int, int], int] = ctypes.cast(
    raw.FPDFText_GetLooseCharBox,
    ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_int, ctypes.c_void_p),
)

# By clockwise quarter turns: the map from page coordinates, whose y grows upwards, to upright ones.
_UPRIGHT = [
    np.array(m, np.float32)
    for m in ([[1, 0], [0, -1]], [[0, -1], [-1, 0]], [[-1, 0], [0, 1]], [[0, 1], [1, 0]])
]


def extract_text_frames(
    page: pdfium.PdfPage, lines: list[Bounds], annotations: Annotations
) -> tuple[list[Frame] | None, bool]:
    """The frames, or None if the fonts have no Unicode mapping, and whether any text was struck out."""
    with closing(page.get_textpage()) as text_page:
        text = _extract_characters(text_page)
        words = list(_WORD.finditer(text))
        sample = words[:: len(words) // 20 + 1]
        if sum(_is_unmapped(text_page, word) for word in sample) > len(sample) / 2:
            return None, False
        text = _FONT_DEPENDENT.sub(partial(_decode_character, text_page), text)
        angles = np.array(
            list(map(raw.FPDFText_GetCharAngle, repeat(text_page.raw), (w.start() for w in words)))
        )
        rotations = np.rint(angles / (np.pi / 2)).astype(int) % 4
        frames, has_struck_text = [], False
        common_rotations = [rotation for rotation, _ in Counter(rotations.tolist() or [0]).most_common()]
        for rotation in common_rotations:
            spans = [words[index].span() for index in np.flatnonzero(rotations == rotation)]
            runs, is_struck = _read_runs(text_page, text, spans, rotation, lines, annotations)
            runs = repeat_merged_cells(runs, _to_upright(lines, rotation))
            if rotation == common_rotations[0]:
                boxes = _to_upright([bounds for bounds, _ in annotations.values], rotation)
                add_field_values(runs, boxes, [value for _, value in annotations.values])
            frames += [mirror_if_rtl(Frame(runs, _build_matrix(page, rotation)))] if runs else []
            has_struck_text |= is_struck
    return sorted(frames, key=lambda frame: -sum(len(run.text) for run in frame.runs)), has_struck_text


def _read_runs(
    text_page: pdfium.PdfTextPage,
    text: str,
    spans: list[tuple[int, int]],
    rotation: int,
    lines: list[Bounds],
    annotations: Annotations,
) -> tuple[list[Run], bool]:
    """The runs of the words at `spans`, and whether any of their characters was struck out."""
    runs: list[Run] = []
    is_struck, has_rtl = False, RIGHT_TO_LEFT.search(text)
    if spans and (lines or annotations.strikeouts or annotations.values or has_rtl):
        offsets = [offset for span in spans for offset in range(*span)]
        boxes, characters = _get_boxes(text_page, offsets, rotation), list(text)
        struck = find_struck(boxes, _to_upright(lines, rotation))
        struck |= find_covered(boxes, _to_upright(annotations.strikeouts, rotation))
        is_struck = bool(struck.any())
        for index in np.flatnonzero(struck):
            characters[offsets[index]] = _REMOVED
        fields = _to_upright([bounds for bounds, _ in annotations.values], rotation)
        for index in np.flatnonzero(find_covered(boxes, fields)):
            if text[offsets[index]] in _BLANKS:
                characters[offsets[index]] = " "
        if has_rtl:
            located = [
                Run(characters[offset], left, top, right, bottom, max(bottom - top, 0.1), order=offset)
                for offset, (left, top, right, bottom) in zip(offsets, boxes.tolist(), strict=True)
            ]
            runs, consumed = build_rtl_runs(located)
            for offset in consumed:
                characters[offset] = " "
        text = "".join(characters)
    words = [word for span in spans for word in _WORD.finditer(text, *span)]
    return [run for run in runs if run.text] + (
        _build_runs(text_page, words, rotation) if words else []
    ), is_struck


def _decode_character(text_page: pdfium.PdfTextPage, match: re.Match[str]) -> str:
    if match[0] == "\ufffe":
        return match[0] if raw.FPDFText_IsHyphen(text_page.raw, match.start()) == 1 else UNREADABLE
    font = _get_font_name(text_page, match.start()).decode("latin-1")
    return decode_symbols(match[0], font) if match[0] > "\xff" or "Wingdings" in font else match[0]


def _is_unmapped(text_page: pdfium.PdfTextPage, word: re.Match[str]) -> bool:
    return not word[0][0].isprintable() or raw.FPDFText_HasUnicodeMapError(text_page.raw, word.start()) == 1


def _extract_characters(text_page: pdfium.PdfTextPage) -> str:
    """One character for each of PDFium's, so that an offset in the text finds a position."""
    count = text_page.count_chars()
    text: str = text_page.get_text_range(errors="replace") if count > 0 else ""
    if len(text) == count:
        return text
    return "".join(
        chr(min(raw.FPDFText_GetUnicode(text_page.raw, index), 0x10FFFF)) for index in range(count)
    )


def _get_boxes(text_page: pdfium.PdfTextPage, offsets: list[int], rotation: int) -> Floats:
    """Upright left, top, right and bottom of each character."""
    boxes = np.zeros((len(offsets), 2, 2), np.float32)
    address = boxes.ctypes.data
    handle = ctypes.addressof(text_page.raw.contents)
    list(map(_get_char_box, repeat(handle), offsets, range(address, address + boxes.nbytes, 16)))
    return _to_upright(boxes, rotation)


def _to_upright(bounds: ArrayLike, rotation: int) -> Floats:
    corners = np.asarray(bounds, np.float32).reshape(-1, 2, 2) @ _UPRIGHT[rotation].T
    return np.hstack([corners.min(axis=1), corners.max(axis=1)])


def _get_end_boxes(
    text_page: pdfium.PdfTextPage, words: list[re.Match[str]], rotation: int
) -> tuple[Floats, Floats]:
    first_offsets, last_offsets = [word.start() for word in words], [word.end() - 1 for word in words]
    return _get_boxes(text_page, first_offsets, rotation), _get_boxes(text_page, last_offsets, rotation)


def _build_matrix(page: pdfium.PdfPage, rotation: int) -> tuple[float, float, float, float, float, float]:
    left, bottom, right, top = page.get_bbox()
    display_matrix = _UPRIGHT[-page.get_rotation() // 90 % 4]
    corners = np.array([[left, bottom], [right, top]]) @ display_matrix.T
    origin, size = corners.min(axis=0), np.maximum(np.ptp(corners, axis=0), 1)
    (a, b), (d, e) = (display_matrix @ _UPRIGHT[rotation].T / size[:, None]).tolist()
    c, f = (-origin / size).tolist()
    return a, b, c, d, e, f


def _build_runs(text_page: pdfium.PdfTextPage, words: list[re.Match[str]], rotation: int) -> list[Run]:
    first, last = _get_end_boxes(text_page, words, rotation)
    # PDFium can take the digits of neighbouring cells, side by side or stacked, for one word.
    height, lengths = first[:, 3] - first[:, 1], np.array([len(word[0]) for word in words])
    is_stacked = last[:, 1] - first[:, 1] > 0.7 * height
    merged = set(
        np.flatnonzero(is_stacked | (last[:, 0] - first[:, 0] > height * (0.8 * lengths - 0.3))).tolist()
    )
    if merged:
        words = [
            fragment
            for index, word in enumerate(words)
            for fragment in (
                _split_at_gaps(text_page, word, rotation) if index in merged and word[0].isascii() else [word]
            )
        ]
        first, last = _get_end_boxes(text_page, words, rotation)
    texts = [word[0] for word in words]
    left, right = np.minimum(first[:, 0], last[:, 0]), np.maximum(first[:, 2], last[:, 2])
    top, bottom = first[:, 1], first[:, 3]
    size = np.maximum(bottom - top, 0.1)
    for index in np.flatnonzero(
        (last[:, 3] < bottom - 0.25 * size) & (last[:, 3] - last[:, 1] < 0.85 * size)
    ):
        texts[index] = _convert_superscripts(text_page, words[index], rotation)
    baseline_shift = (bottom[:-1] - bottom[1:]) / size[:-1]
    for index in (
        np.flatnonzero((baseline_shift > 0.2) & (baseline_shift < 0.7) & (size[1:] < 0.85 * size[:-1])) + 1
    ):
        if texts[index].isdecimal() and abs(left[index] - right[index - 1]) < 0.4 * size[index - 1]:
            texts[index] = to_superscript(texts[index])

    starts = [0, *(np.flatnonzero(_find_run_breaks(texts, left, right, top, size)) + 1).tolist()]
    areas = zip(
        np.minimum.reduceat(left, starts).tolist(), np.maximum.reduceat(right, starts).tolist(), strict=True
    )
    tops, sizes = top.tolist(), size.tolist()
    runs = []
    for (start, end), (x0, x1) in zip(pairwise([*starts, len(words)]), areas, strict=True):
        text = " ".join(texts[start:end])
        if not text.isascii() or not text.isprintable():
            text = normalize_text(
                _HYPHEN.sub("-", text).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
            )
        if leader := ("....." in text or ". . ." in text) and _LEADER.search(text):
            x1 -= (x1 - x0) / 2 if leader.end() == len(text) else 0
            text = normalize_text(_LEADER.sub(" ", text))
        if text:
            # The middle word, because a bullet or a footnote mark is in another size.
            main = (start + end) // 2 if end - start > 2 else max(start, end - 1, key=sizes.__getitem__)
            fonts = {
                _get_font_name(text_page, words[start].start()),
                _get_font_name(text_page, words[end - 1].start()),
            }
            bold, italic = all(map(_BOLD.search, fonts)), all(map(_ITALIC.search, fonts))
            y, height = tops[main], sizes[main]
            runs.append(Run(text, x0, y, x1, y + height, height, bold, italic, words[start].start()))
    # Some programs make text bold by printing it twice.
    return list({(run.text, round(run.left), round(run.top)): run for run in runs}.values())


def _split_at_gaps(text_page: pdfium.PdfTextPage, word: re.Match[str], rotation: int) -> list[re.Match[str]]:
    left, top, right, bottom = _get_boxes(text_page, list(range(*word.span())), rotation).T
    gaps = np.maximum(left[1:] - right[:-1], np.diff(top)) > 0.6 * (bottom - top)[1:]
    edges = [word.start(), *(np.flatnonzero(gaps) + word.start() + 1).tolist(), word.end()]
    return [fragment for span in pairwise(edges) for fragment in _WORD.finditer(word.string, *span)]


def _find_run_breaks(
    texts: list[str], left: Floats, right: Floats, top: Floats, size: Floats
) -> NDArray[np.bool_]:
    """For each pair of neighbouring words, whether the second starts a new run."""
    height = np.maximum(size[1:], size[:-1])
    middle = top + size / 2
    gap = np.maximum(left[1:] - right[:-1], left[:-1] - right[1:])
    letters = np.array([len(text) for text in texts])
    width = right - left
    letter = (width[1:] + width[:-1]) / (letters[1:] + letters[:-1])
    wide = gap > np.maximum(0.55 * height, 1.2 * letter)
    # Justified text stretches a line's spaces equally, and those after punctuation more.
    is_word = np.array([text.lstrip('(“"')[:1].isalpha() for text in texts])
    is_continuation = np.array([b[0].islower() or a[-1] in ".,;:?!" for a, b in pairwise(texts)], bool)
    spaces = np.r_[0, np.where(gap < 2 * height, gap, 0), 0]
    before, after = spaces[:-2], spaces[2:]
    even = np.minimum(np.abs(gap - before), np.abs(gap - after)) < 0.03 * height
    is_lower = np.array([text[0].islower() for text in texts])
    even &= is_lower[1:] | is_lower[:-1]  # evenly spaced capitalised words are the names of columns
    stretched = (
        is_word[1:] & is_word[:-1] & (even | (is_continuation & (gap < 3.5 * np.maximum(before, after))))
    )
    # The sign of one amount is often set closer to the amount before it.
    is_sign = np.array([text == "$" for text in texts[1:]], bool) & ~is_word[:-1]
    breaks: NDArray[np.bool_] = (
        (np.abs(np.diff(middle)) > 0.5 * height) | (wide & ~(stretched & (gap < 2 * height))) | is_sign
    )
    return breaks


def _convert_superscripts(text_page: pdfium.PdfTextPage, word: re.Match[str], rotation: int) -> str:
    boxes = _get_boxes(text_page, list(range(*word.span())), rotation)
    is_up = boxes[:, 3] < boxes[0, 3] - 0.25 * (boxes[0, 3] - boxes[0, 1])
    if word[0].endswith(")"):
        return word[0]
    return "".join(to_superscript(c) if up else c for c, up in zip(word[0], is_up, strict=True))


def _get_font_name(text_page: pdfium.PdfTextPage, offset: int) -> bytes:
    name = ctypes.create_string_buffer(128)
    raw.FPDFText_GetFontInfo(text_page.raw, offset, name, len(name), None)
    return name.value
