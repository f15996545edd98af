"""Profiles a column, keeping one example of each number or date format in it."""

import re
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime, time, timedelta
from decimal import Decimal
from itertools import chain, islice

from insightflow.datasources.spreadsheets import sql_expressions
from insightflow.datasources.spreadsheets.layout import SheetTable
from insightflow.datasources.spreadsheets.staging import StagedColumn
from insightflow.datasources.spreadsheets.value_formats import (
    MISSING_MARKERS,
    Temporal,
    is_missing,
    is_value,
    parse_amount,
    parse_temporal,
)
from insightflow.sql.identifiers import split_words

_CODE_WORDS = frozenset({"phone", "telephone", "mobile", "fax", "zip", "zipcode", "postcode", "version"})
_EXCEL_EPOCH = datetime.fromisoformat("1899-12-30")
_SAMPLE_SIZE = 200  # distinct values checked before the whole column is scanned
_MAX_WORDS = 20  # distinct words allowed in a number or date column
_DURATION = re.compile(r"(\d+):([0-5]\d)(?::([0-5]\d))?")
_SAMPLE_ROW_COUNT = 2000  # rows searched first for the sample

Interpretations = Mapping[str, Decimal | Temporal]  # by convention: a decimal mark or a date order


@dataclass(frozen=True)
class ValueExample:
    """The first of a column's values that imply the same type."""

    text: str
    line: int
    interpretations: Interpretations
    unit: str = ""

    def is_ambiguous(self) -> bool:
        return len(set(self.interpretations.values())) > 1


@dataclass
class ColumnProfile:
    name: str
    cells: StagedColumn
    unit: str
    sample: list[tuple[str, int]]
    amounts: list[ValueExample] = field(default_factory=list)
    temporals: list[ValueExample] = field(default_factory=list)
    durations: list[ValueExample] = field(default_factory=list)
    words: frozenset[str] = frozenset()  # such as "pending" among numbers or dates; read as NULL

    def get_conventions(self) -> set[str]:
        """The conventions under which every value parses."""
        options = [set(example.interpretations) for example in self.amounts or self.temporals]
        return set.intersection(*options) if options else set()

    def iter_values(self, group_key: str = "text") -> Iterator[tuple[str, int]]:
        """Lazy, since the first few values usually rule a type out."""
        remaining_values = (
            _skip_missing(self.cells.iter_distinct(group_key)) if len(self.sample) == _SAMPLE_SIZE else ()
        )
        return (value for value in chain(self.sample, remaining_values) if value[0] not in self.words)

    def describe_location(self, example: ValueExample) -> str:
        return f"“{example.text}” in {self.name} (line {example.line})"


def _skip_missing(values: Iterable[tuple[str, int]]) -> Iterator[tuple[str, int]]:
    return (value for value in values if not is_missing(value[0]))


def profile_column(block: SheetTable, column: int) -> ColumnProfile:
    cells, unit = block.columns[column], block.units[column].strip("-–()[]")
    first = list(islice(_skip_missing(cells.iter_distinct(rows=_SAMPLE_ROW_COUNT)), _SAMPLE_SIZE))
    if len(first) < _SAMPLE_SIZE and cells.row_count > _SAMPLE_ROW_COUNT:
        first = list(islice(_skip_missing(cells.iter_distinct()), _SAMPLE_SIZE))
    profile = ColumnProfile(block.names[column], cells, unit, first)
    if not profile.sample or set(split_words(profile.name)[-1:]) & _CODE_WORDS:
        return profile
    is_mostly_values = sum(is_value(text) for text, _ in profile.sample) * 2 >= len(profile.sample)
    if is_mostly_values:
        texts = [
            text for text in cells.list_words(_MAX_WORDS + 3 * len(MISSING_MARKERS)) if not is_missing(text)
        ]
        profile.words = frozenset(texts if len(texts) <= _MAX_WORDS else ())
    profile.amounts = collect_examples(
        profile.iter_values(sql_expressions.AMOUNT_GROUP_KEY), interpret_amount
    )
    if not profile.amounts:
        profile.temporals = collect_examples(
            profile.iter_values(sql_expressions.TEMPORAL_GROUP_KEY), interpret_temporal
        )
    if not profile.amounts and not profile.temporals:
        profile.words = frozenset()
        profile.durations = collect_examples(profile.iter_values(), interpret_duration)
        if is_mostly_values and not profile.durations and (line := _find_unparsable_line(profile)):
            block.notes.add_warning(
                f"{profile.name} is kept as text, since line {line} has no number or date in it.",
                profile.name,
            )
    return profile


def _find_unparsable_line(profile: ColumnProfile) -> int | None:
    group_key = (
        sql_expressions.AMOUNT_GROUP_KEY
        if parse_amount(profile.sample[0][0])
        else sql_expressions.TEMPORAL_GROUP_KEY
    )
    return next((line for text, line in profile.iter_values(group_key) if not is_value(text)), None)


def collect_examples(
    values: Iterable[tuple[str, int]], parse: Callable[[str], tuple[Interpretations, str]]
) -> list[ValueExample]:
    """Empty unless every value parses."""
    examples: dict[Hashable, ValueExample] = {}
    for text, line in values:
        example = ValueExample(text, line, *parse(text))
        if not example.interpretations:
            return []
        forms = tuple(
            (convention, get_type_signature(value)) for convention, value in example.interpretations.items()
        )
        notation = (
            type(text),
            not sql_expressions.SIMPLE_AMOUNT.fullmatch(text),
            not sql_expressions.ISO_TEMPORAL.fullmatch(text),
        )
        examples.setdefault((forms, notation, example.unit, example.is_ambiguous()), example)
    return list(examples.values())


def interpret_amount(text: str) -> tuple[Interpretations, str]:
    amount = parse_amount(text)
    return (amount.interpretations, amount.unit) if amount and not amount.is_code else ({}, "")


def interpret_temporal(text: str) -> tuple[Interpretations, str]:
    return parse_temporal(text), ""


def interpret_duration(text: str) -> tuple[Interpretations, str]:
    """Elapsed time such as 30:30, in hours."""
    if not (match := _DURATION.fullmatch(text)):
        return {}, ""
    hours, minutes, seconds = map(int, match.groups("0"))
    return {"point": hours + Decimal(minutes * 60 + seconds) / 3600}, ""


def interpret_serial_date(text: str) -> tuple[Interpretations, str]:
    """Parses an Excel serial date, which remains when a cell loses its number format."""
    day = amount.interpretations.get("point", 0) if (amount := parse_amount(text)) else 0
    if not 10_000 < day < 80_000:
        return {}, ""
    return {"point": _EXCEL_EPOCH + timedelta(seconds=round(day * 86_400))}, ""


def get_type_signature(value: Decimal | Temporal) -> tuple[int, int] | str:
    """A number's digit counts before and after the point, or a temporal value's SQL type."""
    match value:
        case Decimal():
            integer_part, _, decimals = format_value(value).lstrip("-").partition(".")
            return len(integer_part), len(decimals)
        case time():
            return "TIME"
        case datetime() if value.tzinfo:
            return "TIMESTAMPTZ"
        case datetime() if value.time() != time():
            return "TIMESTAMP"
    return "DATE"


def format_value(value: Decimal | Temporal) -> str:
    if not isinstance(value, Decimal):
        return value.isoformat()
    digits = f"{value:f}"
    return digits.rstrip("0").rstrip(".") if "." in digits else digits
