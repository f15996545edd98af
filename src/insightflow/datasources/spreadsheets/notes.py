"""What was assumed, left out or could not be typed when a table was read."""

from collections.abc import Sequence
from dataclasses import dataclass, field

_MAX_LISTED = 5


@dataclass
class TableNotes:
    # Shown with the source, whatever is hidden, so they never quote a cell.
    source_notes: list[str] = field(default_factory=list)
    # A column's name, or None for the whole table, and a text for each result that reads it.
    warnings: list[tuple[str | None, str]] = field(default_factory=list)

    def add_warning(self, text: str, column: str | None = None, quotation: str = "") -> None:
        """`quotation` is appended only in results, which never read a hidden column."""
        self.source_notes.append(text)
        self.warnings.append((column, f"{text} {quotation}".strip()))


def format_list(items: Sequence[object], total_count: int | None = None) -> str:
    omitted_count = (total_count or len(items)) - len(items[:_MAX_LISTED])
    return ", ".join(map(str, items[:_MAX_LISTED])) + (
        f" and {omitted_count:,} more" if omitted_count else ""
    )


def format_lines(numbers: Sequence[int], total_count: int | None = None) -> str:
    return f"line{'s' if len(numbers) > 1 else ''} {format_list(numbers, total_count)}"
