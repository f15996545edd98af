"""Reports the cells of a number or date column that do not parse, and so become NULL."""

from insightflow.datasources.spreadsheets.notes import TableNotes, format_lines, format_list
from insightflow.datasources.spreadsheets.profiling import ColumnProfile
from insightflow.datasources.spreadsheets.value_formats import UNKNOWN_MARKERS


def report_untyped_cells(draft: ColumnProfile, notes: TableNotes) -> None:
    count, cells = draft.cells.find_texts([*UNKNOWN_MARKERS, *draft.words])
    if count:
        texts = dict.fromkeys(f"“{text[:40]}”" for _, text in cells)
        notes.add_warning(
            f"{draft.name} has no {'date' if draft.temporals else 'number'} in "
            f"{format_lines([line for line, _ in cells], count)}, so totals and filters on it leave "
            f"{'that row' if count == 1 else 'those rows'} out.",
            draft.name,
            f"The file has {format_list(list(texts))} there.",
        )
