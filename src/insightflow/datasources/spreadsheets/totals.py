"""Removes total rows and footnotes from a table."""

import re
from collections import defaultdict, deque
from collections.abc import Sequence
from decimal import Decimal

from insightflow.datasources.spreadsheets.grids import Line
from insightflow.datasources.spreadsheets.headers import count_filled_cells, find_value_columns
from insightflow.datasources.spreadsheets.notes import TableNotes, format_lines
from insightflow.datasources.spreadsheets.staging import StagedLines
from insightflow.datasources.spreadsheets.value_formats import is_value, parse_amount
from insightflow.errors import InvalidInput

_TOTAL_WORDS = r"(grand |sub-? ?|overall )?totals?|sum|summe|gesamt\w*|totale?|totaal|合计|总计|合計"
_TOTAL = re.compile(rf"(?:{_TOTAL_WORDS})\W*", re.I)
_MENTIONS_TOTAL = re.compile(rf"\b(?:{_TOTAL_WORDS})\b", re.I)
_SUBTOTAL = re.compile(r"(grand |sub-? ?|overall )totals?\W*", re.I)
_FOOTNOTE = re.compile(
    r"[#*]|\(?\d+ (rows?|records?)\b|(source|notes?)\s*:|(generated|exported|printed|end of|page \d)\b", re.I
)

_ROUNDING_TOLERANCE = Decimal("0.001")
_STALE_TOTAL_TOLERANCE = Decimal("0.05")  # a candidate this close to the sum may be a stale total

_Sums = dict[tuple[int, str], Decimal]  # by column and decimal mark


def remove_footnotes(body: StagedLines, notes: TableNotes) -> StagedLines:
    """Removes single-cell lines of text below the table."""
    end = len(body)
    while (
        body.width > 1
        and end > 1
        and count_filled_cells(body[end - 1]) == 1
        and not is_value(max(body[end - 1].cells))
    ):
        end -= 1
    columns = find_value_columns(body[:end])
    for index in range(end, len(body)):
        text = max(body[index].cells)
        under_total = any(map(_TOTAL.fullmatch, body[index - 1].cells))
        if (
            body[index].after_gap
            or under_total
            or _FOOTNOTE.match(text)
            or body[index].cells.index(text) in columns
        ):
            notes.add_warning(
                f"The text from line {body[index].number} on is not part of the table, and was left out."
            )
            return body[:index]
    return body


def has_total_label(cells: Sequence[str]) -> bool:
    return any(map(_TOTAL.fullmatch, cells))


def starts_with_total(lines: StagedLines, columns: set[int]) -> bool:
    """Whether the first line has the sum of the others, in one of `columns`."""
    end = len(lines) - has_total_label(lines[-1].cells)
    return (
        end > 2
        and _count_matching_sums(_sum_columns(lines[:1], columns), _sum_columns(lines[1:end], columns)) > 0
    )


def remove_totals(body: StagedLines, choice: str | None, notes: TableNotes) -> StagedLines:
    """A row called Total may be a company, so it is dropped only if it adds up.

    `choice`, the user's `totals` option, decides one that is laid out as a total but does not add up.
    """
    columns = find_value_columns(body)
    candidates = _find_total_candidates(body, columns)
    if not candidates:
        return body
    stated = {column for index in candidates for column, _ in _sum_columns(body[index : index + 1], columns)}
    recent_lines: deque[Line] = deque(maxlen=5)
    dropped: list[int] = []
    counted_lines: list[int] = []
    section: _Sums = defaultdict(Decimal)
    overall: _Sums = defaultdict(Decimal)
    summed_end = 0
    if 0 in candidates and starts_with_total(body, stated):
        dropped, summed_end = [0], 1
    for index in sorted(candidates - {0}):
        for key, number in _sum_columns(body[summed_end:index], stated).items():
            section[key] += number
            overall[key] += number
        recent_lines.extend(body[summed_end:index][-5:])
        line, summed_end = body[index], index
        is_sparse = line.after_gap or all(
            count_filled_cells(line) < count_filled_cells(other) for other in recent_lines
        )
        amounts = _sum_columns(body[index : index + 1], stated)
        match_count = max(_count_matching_sums(amounts, section), _count_matching_sums(amounts, overall))
        stated_count = len({column for (column, _), number in amounts.items() if number})
        # Under a plain label, some columns may be averages or rates.
        required_count = stated_count / 2 if has_total_label(line.cells) else stated_count
        adds_up = match_count > 0 and (is_sparse or match_count >= required_count)
        is_label_in_value_column = any(_TOTAL.fullmatch(line.cells[column]) for column in columns)
        labels, is_last = _get_labels(line, columns), index == len(body) - 1
        looks_like_total = (
            any(map(_SUBTOTAL.fullmatch, labels))
            or (is_sparse and has_total_label(labels))
            or any(
                _count_matching_sums(amounts, sums, _STALE_TOTAL_TOLERANCE)
                for sums in (section, overall)
                if len(recent_lines) > 1
            )
            or (is_last and any(map(_MENTIONS_TOTAL.search, labels)))
            or (is_last and not labels and (line.after_gap or index - 1 in dropped))
        )
        is_total = (
            adds_up
            or is_label_in_value_column
            or (is_last and is_sparse and not amounts and has_total_label(labels))
        )
        if looks_like_total and amounts and not is_total:
            if choice is None:
                raise _build_total_question(
                    line, next(iter(labels), ""), amounts, overall, index - len(dropped)
                )
            is_total = choice == "exclude"
        if is_total:
            dropped.append(index)
            section.clear()
            summed_end += 1
        elif choice is None and amounts and has_total_label(labels):
            counted_lines.append(line.number)
    if dropped:
        lines = format_lines([body[index].number for index in dropped])
        notes.add_warning(f"Totals were left out, so that none counts twice: {lines}.")
    if counted_lines:
        notes.add_warning(
            f"A row labelled as a total is not the sum of those above it, and counts as data: "
            f"{format_lines(counted_lines)}."
        )
    return body.delete_lines(dropped)


def _build_total_question(
    line: Line, label: str, stated: _Sums, above: _Sums, row_count: int
) -> InvalidInput:
    key = next((key for key in stated if stated[key] != above[key]), min(stated))
    subject = f"“{label}”" if label else "The last row"
    stated_text, excluded, included = (
        f"{amount.normalize():,f}" for amount in (stated[key], above[key], above[key] + stated[key])
    )
    return InvalidInput(
        f"{subject} (line {line.number}) is ambiguous: it has {stated_text}, but the rows above it add up to "
        f"{excluded}. Included as data, it makes {row_count + 1:,} rows that add up to {included}; excluded, "
        f"it leaves {row_count:,} that add up to {excluded}. "
        "Choose one (in a command: --totals include or exclude)."
    )


def _find_total_candidates(body: StagedLines, columns: set[int]) -> set[int]:
    # DuckDB's word boundaries are ASCII-only, so this is only a prefilter.
    mentions = body.find_indexes("regexp_matches(cells::VARCHAR, ?, 'i')", _TOTAL_WORDS)
    candidates = {
        index
        for index in mentions
        if _MENTIONS_TOTAL.search(" ".join(body[index].cells)) and len(_get_labels(body[index], columns)) <= 2
    }
    if (
        len(body) > 3
        and not _get_labels(body[-1], columns)
        and count_filled_cells(body[-1]) < count_filled_cells(body[-2])
    ):
        candidates.add(len(body) - 1)
    return candidates


def _get_labels(line: Line, columns: set[int]) -> list[str]:
    return [
        cell
        for column, cell in enumerate(line.cells)
        if cell and not (column in columns and parse_amount(cell))
    ]


def _sum_columns(lines: StagedLines, columns: set[int]) -> _Sums:
    sums: _Sums = defaultdict(Decimal)
    for column in columns:
        for text, count in lines.count_texts(column):
            for mark, number in amount.interpretations.items() if (amount := parse_amount(text)) else ():
                sums[column, mark] += number * count
    return sums


def _count_matching_sums(stated: _Sums, sums: _Sums, tolerance: Decimal = _ROUNDING_TOLERANCE) -> int:
    """The number of columns whose `stated` value equals the sum, within the relative `tolerance`."""
    return len(
        {
            key[0]
            for key, amount in stated.items()
            if amount and abs(sums[key] - amount) <= abs(amount) * tolerance
        }
    )
