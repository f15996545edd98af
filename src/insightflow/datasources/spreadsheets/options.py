"""The user's answers to what a spreadsheet leaves ambiguous."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Self, get_args

from insightflow.schemas.databases import DateOrder, DecimalMark, SectionRows, TotalRows


@dataclass(frozen=True)
class ReadOptions:
    value_formats: frozenset[str]  # a date order and a decimal mark, where given
    totals: str | None
    sections: str | None
    encoding: str | None

    @classmethod
    def parse_values(cls, option_values: Collection[str]) -> Self:
        """A source stores only its options' values. Each identifies its option; any other is an encoding."""
        value_formats, totals, sections = (
            frozenset(option_values) & set(choices)
            for choices in (
                get_args(DateOrder) + get_args(DecimalMark),
                get_args(TotalRows),
                get_args(SectionRows),
            )
        )
        encodings = set(option_values) - value_formats - totals - sections
        return cls(value_formats, *(min(values, default=None) for values in (totals, sections, encodings)))
