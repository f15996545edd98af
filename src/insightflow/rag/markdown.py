"""Formats untrusted text and tables."""

import re
from collections.abc import Iterable, Sequence

_MARKUP = re.compile(r"[\\`*_\[\]<>#|~$&]|^[-+=]|(?<=^\d)[.)]|(?<=^\d\d)[.)]")


def escape_markdown(text: str) -> str:
    """One line in which nothing renders as a link, an image, HTML or formatting."""
    return _MARKUP.sub(r"\\\g<0>", " ".join(text.split()))


def format_rows(columns: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    """A query result as prompt text, in the notation of a document's tables."""
    return "\n".join(" | ".join(map(str, row)) for row in (columns, *rows))


def format_table_row(cells: Iterable[str]) -> str:
    return f"| {' | '.join(re.sub(r'(?<!\\)\|', r'\\|', cell) for cell in cells)} |"


def format_sql_block(sql: str) -> str:
    """The fence is longer than any run of backticks in `sql`."""
    fence = max(["``", *re.findall("`+", sql)], key=len) + "`"
    return f"{fence}sql\n{sql}\n{fence}"
