"""Extracts the numbers from text in any language and checks that each traces to a source value.

Only digits are read. Signs and units are not compared: "fell by 5" is a valid statement of -5.
"""

import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal, InvalidOperation

MAX_ROUNDING_ERROR = Decimal("0.05")  # relative; rejects "1" for 1.4
SCALE_EXPONENTS = (3, 4, 5, 6, 7, 8, 9, 12)  # thousand, 万, lakh, million, crore, 億, billion, trillion

_GROUP_SEPARATORS = " \u00a0\u202f\u2009'’\N{ARABIC THOUSANDS SEPARATOR}"
_PUNCTUATED = r"\d+(?:[.,\N{ARABIC DECIMAL SEPARATOR}]\d+)*"
_NUMBER = re.compile(
    rf"\d{{1,3}}(?:[{_GROUP_SEPARATORS}]\d{{3}}(?!\d))+(?:[.,\N{{ARABIC DECIMAL SEPARATOR}}]\d+)?"
    rf"|(?<![\w.])\.\d+|{_PUNCTUATED}"
)
_PERCENT_SIGNS = frozenset("%％\N{ARABIC PERCENT SIGN}")
_NORMALIZATION = str.maketrans("\N{ARABIC DECIMAL SEPARATOR}", ".", _GROUP_SEPARATORS)

type SourceValue = str | int | float | Decimal


@dataclass(frozen=True)
class Figure:
    text: str
    start: int
    end: int
    # One per valid interpretation: "1,234" is 1234 or 1.234. The exponent holds the precision.
    values: tuple[Decimal, ...]
    is_percentage: bool


def extract_figures(text: str) -> list[Figure]:
    """Return the unsigned numbers in `text`. A date such as 31.03.2025 yields one figure per component."""
    figures = []
    for match in _NUMBER.finditer(text):
        start, end = match.span()
        adjacent = text[max(start - 1, 0) : start] + text[end : end + 2].lstrip()[:1]
        if values := _parse_number(match[0]):
            figures.append(Figure(match[0], start, end, values, not _PERCENT_SIGNS.isdisjoint(adjacent)))
        else:
            figures += _split_figure(match[0], start, r"\d+")
    return figures


def collect_values(sources: Iterable[SourceValue]) -> set[Decimal]:
    """Return the absolute value of each number in `sources`, and of each figure in its strings."""
    values: set[Decimal] = set()
    for source in sources:
        if isinstance(source, str):
            for figure in extract_figures(source):
                values.update(*(part.values for part in (figure, *_split_at_spaces(figure))))
            continue
        with suppress(InvalidOperation):  # bool
            if (number := Decimal(str(source))).is_finite():
                values.add(number.copy_abs())
    return values


def is_traceable(figure: Figure, values: Collection[Decimal], *, allow_scaling: bool = False) -> bool:
    """Whether `figure` is one of `values`, exact or rounded. A percentage also matches its fraction.

    With `allow_scaling`, "1.2" also matches 1,234,567, because a scale word may follow it.
    """
    exponents = [0, *([-2] if figure.is_percentage else SCALE_EXPONENTS if allow_scaling else [])]
    stated_values = [value.scaleb(exponent) for value in figure.values for exponent in exponents]
    if any(stated in values for stated in (*figure.values, *stated_values)):
        return True
    if any(_is_rounding_of(stated, value) for stated in stated_values for value in values):
        return True
    parts = _split_at_spaces(figure)
    return bool(parts) and all(is_traceable(part, values, allow_scaling=allow_scaling) for part in parts)


def find_untraced_figures(
    text: str, sources: Iterable[SourceValue], *, allow_scaling: bool = False
) -> list[Figure]:
    """Return the figures in `text` that match no number in `sources`."""
    values = collect_values(sources)
    return [
        figure
        for figure in extract_figures(text)
        if not is_traceable(figure, values, allow_scaling=allow_scaling)
    ]


def _parse_number(text: str) -> tuple[Decimal, ...]:
    return tuple(dict.fromkeys(_iter_interpretations(text.translate(_NORMALIZATION))))


def _iter_interpretations(text: str) -> Iterator[Decimal]:
    for group, point in (",.", ".,"):
        # Groups of two digits are the Indian convention: 12,34,567.
        integer = rf"\d*|(?!0)\d{{1,3}}(?:[{group}]\d{{2,3}})*[{group}]\d{{3}}"
        if re.fullmatch(rf"(?:{integer})(?:[{point}]\d+)?", text):
            yield Decimal(text.replace(group, "").replace(point, "."))


def _split_figure(text: str, offset: int, pattern: str) -> list[Figure]:
    return [
        Figure(part[0], offset + part.start(), offset + part.end(), _parse_number(part[0]), False)
        for part in re.finditer(pattern, text)
    ]


def _split_at_spaces(figure: Figure) -> list[Figure]:
    """A space is ambiguous: "5 120" is one number or two."""
    return _split_figure(figure.text, figure.start, _PUNCTUATED) if " " in figure.text else []


def _is_rounding_of(stated: Decimal, value: Decimal) -> bool:
    half_unit = Decimal("0.5").scaleb(int(stated.as_tuple().exponent))
    return abs(stated - value) <= min(half_unit, value * MAX_ROUNDING_ERROR)
