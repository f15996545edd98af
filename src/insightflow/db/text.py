"""Decodes a user's text file, and detects its separator."""

import csv
import io
import re
from collections import Counter
from itertools import islice

import chardet

from insightflow.errors import InvalidInput

_SEPARATORS = "\t;,|"
_SAMPLE_LENGTH = 100_000


def detect_encoding(data: bytes) -> str:
    detected = chardet.detect(
        data, encoding_era=chardet.EncodingEra.MODERN_WEB, max_bytes=len(data) + 1, prefer_superset=True
    )
    if detected["encoding"] is None:
        raise InvalidInput("It is not text, or its encoding is unknown. Save it as UTF-8.")
    return detected["encoding"]


def decode_text(data: bytes, encoding: str | None = None) -> str:
    """`encoding` is a Python codec name. It is detected when None."""
    encoding = encoding or detect_encoding(data)
    try:
        return data.decode(encoding)
    except UnicodeError, LookupError:
        raise InvalidInput(f"It is not {encoding} text. Name its encoding, or save it as UTF-8.") from None


def decode_with_note(data: bytes, encoding: str | None) -> tuple[str, str | None]:
    """As `decode_text`, with a note that names the remedy if a legacy encoding was detected."""
    if encoding:
        return decode_text(data, encoding), None
    encoding = detect_encoding(data)
    note = (
        f"Its encoding was detected as {encoding}. If letters or currency signs look wrong, connect or retry "
        "it with --encoding (cp1252 is Western European), or choose Change encoding under Documents."
    )
    return decode_text(data, encoding), None if encoding.lower().startswith("utf") or data.isascii() else note


def detect_separator(text: str) -> str:
    """For a file of one column, returns a control character that splits nothing."""
    scores = {separator: _score_separator(text[:_SAMPLE_LENGTH], separator) for separator in _SEPARATORS}
    best = max(scores, key=scores.__getitem__)
    return best if scores[best][0] > 1 / 4 else "\x1f"


def _score_separator(text: str, separator: str) -> tuple[float, bool]:
    """The ratio of lines with the most common cell count, and whether the first split line has it.

    `csv.Sniffer` fails on a title above the header, and takes decimal commas for separators.
    """
    rows = [
        row
        for row in islice(
            csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True), 200
        )
        if row
    ]
    width_counts = Counter(len(row) for row in rows if len(row) > 1)
    if not width_counts:
        return 0, False
    width, count = width_counts.most_common(1)[0]
    first = next(row for row in rows if len(row) > 1)
    # One column of decimal commas: the header is not split, and what follows it is all digits.
    if (
        separator == ","
        and len(rows[0]) == 1
        and re.fullmatch(r"\D{0,4}[\d. ]+(,\d+)+\D{0,4}", ",".join(first))
    ):
        return 0, False
    return count / len(rows), len(first) == width
