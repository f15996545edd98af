"""Finds headings between a table's rows, such as a category or a month."""

from itertools import pairwise

from insightflow.datasources.spreadsheets.headers import count_filled_cells, find_value_columns
from insightflow.datasources.spreadsheets.notes import TableNotes, format_lines, format_list
from insightflow.datasources.spreadsheets.staging import StagedLines
from insightflow.datasources.spreadsheets.totals import has_total_label, starts_with_total
from insightflow.datasources.spreadsheets.value_formats import is_missing, is_value
from insightflow.errors import InvalidInput

_SAMPLE_LINES = 100


def extract_sections(
    body: StagedLines, choice: str | None, notes: TableNotes
) -> tuple[StagedLines, dict[int, str]]:
    """The data rows, and the headings by line number. `choice` is the user's `sections` option."""
    full_lines = [line for line in body[:_SAMPLE_LINES] if count_filled_cells(line) > 1]
    numeric_columns = find_value_columns(full_lines)
    if choice == "data" or not full_lines or not (numeric_columns or choice):
        return body, {}
    used = {index for line in full_lines for index, cell in enumerate(line.cells) if cell}
    # A heading stands in the first column, or in the first column of text.
    column = min(used)
    if not (indexes := _find_lone_cells(body, column)) and used - numeric_columns:
        column = min(used - numeric_columns)
        indexes = _find_lone_cells(body, column)
    annotated = _find_annotated_headings(body, column, numeric_columns, indexes) if len(used) > 2 else []
    labels = [index for index in indexes if not is_value(body[index].cells[column])]
    if annotated and _are_headings(body, combined := sorted(indexes + annotated), column, choice):
        indexes = combined
        lines = format_lines([body[index].number for index in annotated])
        notes.add_warning(f"The note or subtotal beside a section heading was left out: {lines}.")
    elif column in numeric_columns and labels:
        indexes = labels
    elif not indexes or not (choice or _are_headings(body, indexes, column, choice)):
        return body, {}
    headings = {body[index].number: body[index].cells[column] for index in indexes}
    notes.source_notes.append(f"Section headings became a column: {format_lines(list(headings))}.")
    return body.delete_lines(indexes), headings


def _find_lone_cells(body: StagedLines, column: int) -> list[int]:
    """Indexes of the lines, but the last, that have only `column` filled."""
    # Trailing empty cells are not stored.
    condition = f"len(cells) = {column + 1} AND array_to_string(cells[:{column}], '') = ''"
    return [
        index
        for index in body.find_indexes(condition)
        if index < len(body) - 1 and not is_missing(body[index].cells[column])
    ]


def _find_annotated_headings(
    body: StagedLines, column: int, numeric_columns: set[int], lone_indexes: list[int]
) -> list[int]:
    """Indexes of the lines with a label in `column` and one other cell: a note, or the section's subtotal."""
    condition = f"cells[{column + 1}] <> '' AND len(list_filter(cells, lambda cell: cell <> '')) = 2"
    indexes = [index for index in body.find_indexes(condition) if index < len(body) - 1]
    if (len(indexes) + len(lone_indexes)) * 2 > len(body):
        return []
    indexes = [
        index
        for index in indexes
        if not (is_value(body[index].cells[column]) or has_total_label(body[index].cells))
    ]
    # Where empty rows separate the sections, a line without one above it is data.
    if any(body[index].after_gap for index in indexes + lone_indexes if index):
        indexes = [index for index in indexes if index == 0 or body[index].after_gap]
    section_ends = dict(pairwise([*sorted(indexes + lone_indexes), len(body)]))
    return [
        index
        for index in indexes
        if not any(map(is_value, body[index].cells))
        or starts_with_total(body[index : section_ends[index]], numeric_columns)
    ]


def _are_headings(body: StagedLines, indexes: list[int], column: int, choice: str | None) -> bool:
    """Otherwise they are rows with blank cells. Raises when the layout fits both interpretations."""
    if any(second - first == 1 for first, second in pairwise(indexes)):
        return False
    divides_whole_table = indexes[0] == 0 and len(indexes) > 1
    follow_gaps = any(indexes) and all(body[index].after_gap for index in indexes if index)
    if follow_gaps and divides_whole_table:
        return True
    if not (follow_gaps or divides_whole_table):
        return False
    if choice:
        return True
    lines = [body[index] for index in indexes]
    raise InvalidInput(
        f"{format_list([f'“{line.cells[column]}”' for line in lines])} "
        f"({format_lines([line.number for line in lines])}) could be section headings or rows with blank "
        f"cells. As headings, the table has {len(body) - len(lines):,} rows and a section column; as data, "
        f"it has {len(body):,} rows. Choose one (in a command: --sections headings or data)."
    )
