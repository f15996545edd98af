"""Names, values and lists as they are written in a sentence."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from itertools import takewhile

from insightflow.sql.identifiers import pluralize, singularize, split_words

_ABBREVIATIONS = {
    "id": "ID", "ids": "IDs", "url": "URL", "sku": "SKU", "uuid": "UUID", "vat": "VAT", "gdp": "GDP",
    "gnp": "GNP", "usd": "USD", "eur": "EUR", "gbp": "GBP", "qty": "quantity", "amt": "amount",
    "num": "number", "avg": "average", "cnt": "count", "pct": "percentage", "dept": "department",
    "cust": "customer", "addr": "address", "dob": "date of birth", "desc": "description",
    "fname": "first name", "lname": "last name", "txn": "transaction", "tx": "transaction",
    "emp": "employee", "dt": "date",
}  # fmt: skip
# In the order in which SQL numbers them.
WEEKDAYS = ("Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday")
_ORDINALS = ("first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth", "tenth")


def humanize_name(name: str) -> str:
    """`unit_qty` is "unit quantity". A name that a person wrote with symbols is left alone."""
    if re.search(r"[^\w ]", name) or not name.isascii():
        return name.replace("_", " ")
    parts = [_ABBREVIATIONS.get(word, word) for word in split_words(name)] or [name]
    if len(parts) > 1 and parts[-1] in ("at", "on") and parts[-2].endswith(("ed", "paid", "sent", "due")):
        parts[-1] = "date"
    return re.sub(r"\b([a-z]) (\d+)\b", r"\1\2", " ".join(parts))


def find_common_prefix(names: Sequence[str]) -> str:
    shared = takewhile(lambda letters: len(set(letters)) == 1, zip(*names, strict=False))
    return "".join(letters[0] for letters in shared)


def find_column_prefix(names: Sequence[str]) -> str:
    """The `c_` or `sbtx` with which some schemas start every column of a table."""
    prefix = find_common_prefix([name.lower() for name in names])
    if len(names) < 3 or any(len(name) == len(prefix) for name in names):
        return ""
    return prefix if any(name.lower() == f"{prefix}id" for name in names) else prefix[: prefix.rfind("_") + 1]


def get_row_noun(table: str) -> str:
    """The noun for one row of `table`."""
    head, space, last = humanize_name(table).removeprefix("tbl ").rpartition(" ")
    if last in ("staff", "personnel"):
        return f"{head}{space}{last} member"
    countable = pluralize(last) != singularize(last) and not re.fullmatch(
        r".*\w\wed|taken|in|to|of|by|on|for|with", last
    )
    return head + space + (singularize(last) if countable else f"{last} record")


def is_plural(noun: str) -> bool:
    last = noun.rpartition(" ")[2]
    return " of " not in noun and singularize(last) != last


def pluralize_phrase(noun: str) -> str:
    if " of " in noun:
        head, _, tail = noun.partition(" of ")
        return f"{pluralize_phrase(head)} of {tail}"
    head, space, last = noun.rpartition(" ")
    return head + space + ("IDs" if last == "ID" else pluralize(last))


def strip_article(phrase: str) -> str:
    return phrase.removeprefix("the ")


def format_ordinal(position: int) -> str:
    return _ORDINALS[position] if position < len(_ORDINALS) else f"number {position + 1}"


def join_phrases(items: Sequence[str], word: str = "and") -> str:
    if len(items) < 2:
        return "".join(items)
    comma = "," if len(items) > 2 and any(f" {word} " in item for item in items) else ""
    return f"{', '.join(items[:-1])}{comma} {word} {items[-1]}"


def format_sentence(text: str) -> str:
    return f"{text[0].upper()}{text[1:]}."


def format_text_literal(text: str) -> str:
    if re.fullmatch(r"\d{4}-\d\d-\d\d([ T]\d\d:\d\d(:\d\d)?)?", text):
        with suppress(ValueError):
            timestamp, clock = datetime.fromisoformat(text), text[11:]
            clock = clock.removesuffix(":00") if len(clock) == 8 else clock
            return f"{timestamp.day} {timestamp:%B %Y}" + (
                f" at {clock}" if clock not in ("", "00:00") else ""
            )
    return f"“{text}”" if text else "empty text"


def format_number_literal(digits: str) -> str:
    """Four digits may be a year, so thousands separators start at five digits."""
    return f"{int(digits):,}" if digits.isdigit() and 4 < len(digits) < 30 else digits


def format_quantity(count: str, unit: str) -> str:
    unit = singularize(unit.lower())
    return f"{count} {unit if count == '1' else pluralize(unit)}"
