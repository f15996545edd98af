"""Infers each column's type. An ambiguous value is resolved from the rest of the file, or raises."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from datetime import time
from decimal import Decimal
from itertools import islice

from sqlglot import exp

from insightflow.datasources.percentages import PERCENT_COLUMN_COMMENT
from insightflow.datasources.spreadsheets import sql_expressions
from insightflow.datasources.spreadsheets.grids import STORED_MARK, StoredNumber
from insightflow.datasources.spreadsheets.headers import build_column_names
from insightflow.datasources.spreadsheets.layout import SheetTable
from insightflow.datasources.spreadsheets.notes import TableNotes
from insightflow.datasources.spreadsheets.profiling import (
    ColumnProfile,
    Interpretations,
    ValueExample,
    collect_examples,
    format_value,
    get_type_signature,
    interpret_amount,
    interpret_duration,
    interpret_serial_date,
    interpret_temporal,
    profile_column,
)
from insightflow.datasources.spreadsheets.untyped_cells import report_untyped_cells
from insightflow.datasources.spreadsheets.value_formats import Temporal, is_missing
from insightflow.datasources.text_columns import TEXT_COLUMN_COMMENT, TEXT_COLUMN_SUFFIX
from insightflow.errors import InvalidInput
from insightflow.sql.identifiers import split_words

_MISSING_TEXT = r"('', 'NULL', 'N/A', 'n/a', '#N/A', '\N')"  # but NA is Namibia
_DATE_WORDS = frozenset({"date", "datum", "dob", "birthday", "at", "timestamp", "datetime"})
_MAX_DECIMALS = 9
_PREVIEW_VALUE_COUNT = 4


@dataclass(frozen=True)
class PythonConversion:
    """A per-cell conversion in Python, whose result SQL reads from the column `name`."""

    name: str
    cell: str  # SQL
    convert: Callable[[str], str | None]


@dataclass(frozen=True)
class TypedColumn:
    name: str
    type: str
    sql: str  # an expression that DuckDB can cast to `type`
    conversion: PythonConversion | None = None
    comment: str = ""


def infer_column_types(
    blocks: Sequence[SheetTable], separator: str, chosen_conventions: Collection[str]
) -> list[list[TypedColumn]]:
    """`chosen_conventions` has the date order and decimal mark that the user chose, if any."""
    profiles = [[profile_column(block, position) for position in range(len(block.names))] for block in blocks]
    inferred_conventions = {
        convention
        for row in profiles
        for profile in row
        if len(conventions := profile.get_conventions()) == 1
        for convention in conventions
    }
    return [
        _infer_table_types(row, (chosen_conventions, inferred_conventions), separator, block.notes)
        for block, row in zip(blocks, profiles, strict=True)
    ]


def _infer_table_types(
    profiles: Sequence[ColumnProfile],
    preferences: Sequence[Collection[str]],
    separator: str,
    notes: TableNotes,
) -> list[TypedColumn]:
    """The words among a column's numbers or dates are kept in an extra column."""
    columns: list[TypedColumn] = []
    extras: list[TypedColumn] = []
    for profile in profiles:
        column = _infer_column_type(profile, [*preferences, _get_default_marks(profile, separator)], notes)
        columns.append(column)
        if column.type not in ("VARCHAR", "BOOLEAN"):
            report_untyped_cells(profile, notes)
            if profile.words:
                cell = profile.cells.name
                literals = ", ".join(exp.Literal.string(word).sql("duckdb") for word in profile.words)
                name = build_column_names(
                    [
                        *(d.name for d in profiles),
                        *(e.name for e in extras),
                        f"{profile.name}{TEXT_COLUMN_SUFFIX}",
                    ]
                )[-1]
                sql = f"CASE WHEN {cell} IN ({literals}) THEN {cell} END"
                extras.append(TypedColumn(name, "VARCHAR", sql, comment=TEXT_COLUMN_COMMENT))
    return columns + extras


def _get_default_marks(profile: ColumnProfile, separator: str) -> tuple[str, ...]:
    """The default decimal mark when no value determines it. Empty if the user must choose."""
    ambiguous = [example for example in profile.amounts if example.is_ambiguous()]
    if any(example.unit not in ("", "%") and "." in example.text for example in ambiguous):
        return ()  # a price rarely has three decimal places
    is_english = separator == "," or all(example.unit in ("$", "£") for example in ambiguous)
    return ("point",) if is_english else ()


def _infer_column_type(
    profile: ColumnProfile, preferences: Sequence[Collection[str]], notes: TableNotes
) -> TypedColumn:
    units = {example.unit for example in profile.amounts} - {""}
    if len(units) > 1:
        notes.add_warning(
            f"{profile.name} mixes {' and '.join(sorted(units))}, so it is kept as text and has no total.",
            profile.name,
        )
    elif (
        profile.amounts
        and _is_date_column_name(profile.name)
        and (days := collect_examples(profile.iter_values(), interpret_serial_date))
    ):
        notes.source_notes.append(f"{profile.name} holds Excel's day numbers, which were read as dates.")
        conversion = _build_conversion(profile, profile.cells.name, interpret_serial_date, "point")
        return TypedColumn(profile.name, _get_temporal_type(days, "point"), conversion.name, conversion)
    elif profile.amounts:
        remedy = (
            "Write its numbers one way, or choose the decimal mark (in a command: --decimal comma or point)."
        )
        return _build_numeric_column(
            profile, _choose_convention(profile, preferences, remedy), "".join(units)
        )
    elif (
        len({isinstance(m, time) for example in profile.temporals for m in example.interpretations.values()})
        == 1
    ):
        remedy = (
            "Write dates as 2024-12-31, "
            "or choose their order (in a command: --dates day-first or month-first)."
        )
        return _build_temporal_column(profile, _choose_convention(profile, preferences, remedy))
    elif profile.durations:
        notes.warnings.append(
            (profile.name, f"{profile.name} was read as hours and minutes: 1:30 is 1.5 hours.")
        )
        conversion = _build_conversion(profile, profile.cells.name, interpret_duration, "point")
        return TypedColumn(profile.name, "DOUBLE", conversion.name, conversion, "In hours")
    elif profile.sample and all(text.casefold() in ("true", "false") for text, _ in profile.sample):
        return TypedColumn(profile.name, "BOOLEAN", f"try_cast({profile.cells.name} AS BOOLEAN)")
    text = f"ltrim({profile.cells.name}, '{STORED_MARK}')"
    return TypedColumn(profile.name, "VARCHAR", f"CASE WHEN {text} NOT IN {_MISSING_TEXT} THEN {text} END")


def _is_date_column_name(name: str) -> bool:
    parts = split_words(name)
    has_date_word = bool(parts) and (parts[-1] in _DATE_WORDS or parts[:2] in (("date", "of"), ("day",)))
    return has_date_word and "to" not in parts  # sales to date


def _choose_convention(profile: ColumnProfile, preferences: Sequence[Collection[str]], remedy: str) -> str:
    conventions, examples = profile.get_conventions(), profile.amounts or profile.temporals
    if not conventions:
        unambiguous = {
            next(iter(each.interpretations)): each for each in examples if len(each.interpretations) == 1
        }
        locations = " and ".join(map(profile.describe_location, unambiguous.values()))
        raise InvalidInput(f"{locations} use different formats. {remedy.partition(', or')[0]}.")
    ambiguous = next((example for example in examples if example.is_ambiguous()), None)
    if len(conventions) == 1 or ambiguous is None:
        return min(conventions)
    for preferred in preferences:
        if len(chosen := conventions & set(preferred)) == 1:
            return chosen.pop()
    meanings = " or ".join(map(_format_interpretation, ambiguous.interpretations.values()))
    parse = interpret_amount if profile.amounts else interpret_temporal
    samples = [parse(text)[0] for text, _ in islice(profile.iter_values(), _PREVIEW_VALUE_COUNT)]
    previews = "; ".join(
        f"{convention}: " + ", ".join(_format_interpretation(sample[convention]) for sample in samples)
        for convention in ambiguous.interpretations
    )
    raise InvalidInput(
        f"{profile.describe_location(ambiguous)} is ambiguous: it could be {meanings}. "
        f"The column would begin, with {previews}. {remedy}"
    )


def _format_interpretation(value: Decimal | Temporal) -> str:
    return format_value(value) if isinstance(value, Decimal) else f"{value:%d %B %Y}".lstrip("0")


def _build_numeric_column(profile: ColumnProfile, mark: str, unit: str) -> TypedColumn:
    digits = [
        format_value(example.interpretations[mark]).lstrip("-").partition(".") for example in profile.amounts
    ]
    integer_digits, decimals = (max(len(parts[side]) for parts in digits) for side in (0, 2))
    if decimals > _MAX_DECIMALS or integer_digits > 28:
        sql_type = "DOUBLE"
    else:
        sql_type = f"DECIMAL(38,{decimals})" if decimals or integer_digits > 18 else "BIGINT"
    comment = (
        PERCENT_COLUMN_COMMENT
        if unit == "%"
        else f"In {unit or profile.unit}"
        if unit or profile.unit
        else ""
    )
    is_simple = all(
        sql_expressions.SIMPLE_AMOUNT.fullmatch(each.text)
        and (mark == "point" or not isinstance(each.text, StoredNumber))
        for each in profile.amounts
    )
    if is_simple:
        return TypedColumn(
            profile.name, sql_type, sql_expressions.build_amount_sql(profile.cells.name, mark), None, comment
        )
    conversion = _build_conversion(profile, profile.cells.name, interpret_amount, mark)
    return TypedColumn(profile.name, sql_type, conversion.name, conversion, comment)


def _build_temporal_column(profile: ColumnProfile, order: str) -> TypedColumn:
    sql_type = _get_temporal_type(profile.temporals, order)
    if all(sql_expressions.ISO_TEMPORAL.fullmatch(example.text) for example in profile.temporals):
        return TypedColumn(profile.name, sql_type, sql_expressions.build_iso_temporal_sql(profile.cells.name))
    conversion = _build_conversion(
        profile, sql_expressions.build_midnight_sql(profile.cells.name), interpret_temporal, order
    )
    sql = sql_expressions.build_restored_time_sql(profile.cells.name, conversion.name)
    return TypedColumn(profile.name, sql_type, sql, conversion)


def _get_temporal_type(examples: Iterable[ValueExample], convention: str) -> str:
    forms = {get_type_signature(example.interpretations[convention]) for example in examples}
    return next(sql_type for sql_type in ("TIME", "TIMESTAMPTZ", "TIMESTAMP", "DATE") if sql_type in forms)


def _build_conversion(
    profile: ColumnProfile, cell: str, parse: Callable[[str], tuple[Interpretations, str]], convention: str
) -> PythonConversion:
    def convert(text: str) -> str | None:
        return None if is_missing(text) or text in profile.words else format_value(parse(text)[0][convention])

    return PythonConversion(f"{profile.cells.name}_read", cell, convert)
