"""Parses numbers and dates in common regional formats."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, time
from decimal import Decimal
from functools import lru_cache

from insightflow.datasources.spreadsheets.grids import StoredNumber

BLANK_MARKERS = frozenset({"", "-", "--", "–", "—", "null", "(null)", "(blank)", "\\n", "nil", "none"})
# Each stands for a value that exists but is unknown.
UNKNOWN_MARKERS = frozenset(
    {"?", ".", "na", "n/a", "n.a.", "nan"}
    | {"#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"}
)
MISSING_MARKERS = BLANK_MARKERS | UNKNOWN_MARKERS

CURRENCY = (
    r"[A-Z]{0,2}[$€£¥₹₩₽₫₺₪฿₴₦]|USD|EUR|GBP|CHF|JPY|CAD|AUD|INR|CNY|SEK|NOK|DKK|PLN|BRL|MXN|NZD|zł|Kč|kr\.?"
)
_AMOUNT = re.compile(
    rf"([-+(]?) ?({CURRENCY})? ?([-+(]?) ?([\d.,]|[\d.,][\d.,' ]*[\d.,])"
    rf"([eE][-+]?\d{{1,3}})? ?(\)?) ?({CURRENCY}|%)? ?([-)]?)",
    re.ASCII,
)
_PLAIN = re.compile(r"-?(?:0|[1-9][0-9]{0,17})(?:\.([0-9]+))?")
_SIGNS = str.maketrans("−–’\u202f\u2009０１２３４５６７８９．，－￥％", "--'  0123456789.,-¥%")
_DIGITS = {
    "point": re.compile(
        r"(\d*|[1-9]\d{0,2}(?:([,' ])\d{3})(?:\2\d{3})*|[1-9]\d?(?:,\d\d)+,\d{3})(?:\.(\d+))?"
    ),
    "comma": re.compile(r"(\d*|[1-9]\d{0,2}(?:([.' ])\d{3})(?:\2\d{3})*)(?:,(\d+))?"),
}


@dataclass(frozen=True, slots=True)
class Amount:
    interpretations: dict[str, Decimal]  # by decimal mark, for each mark under which the text parses
    unit: str = ""
    is_code: bool = False  # such as 00417 or +442079460000


def parse_amount(text: str) -> Amount | None:
    if isinstance(text, StoredNumber):
        digits, _, unit = text.partition(" ")
        return Amount(
            dict.fromkeys(_DIGITS, Decimal(digits).scaleb(-2) if unit == "%" else Decimal(digits)), unit
        )
    plain = _PLAIN.fullmatch(text)  # most cells of most files
    if plain and not plain[1]:
        return Amount(dict.fromkeys(_DIGITS, Decimal(text)))
    if plain and len(plain[1]) != 3:
        return Amount({"point": Decimal(text)})
    if not (match := _AMOUNT.fullmatch(text.translate(_SIGNS))):
        return None
    before, prefix, inner_prefix, digits, exponent, closed, suffix, after = match.groups("")
    signs = before + inner_prefix + closed + after
    if signs not in ("", "+", "-", "()") or (prefix and suffix):
        return None
    interpretations = {}
    for mark, pattern in _DIGITS.items():
        if parts := pattern.fullmatch(digits):
            sign = "-" if signs in ("-", "()") else ""
            number = Decimal(f"{sign}{re.sub('[^0-9]', '', parts[1])}.{parts[3] or 0}{exponent}")
            interpretations[mark] = number.scaleb(-2) if suffix == "%" else number
    compact_digits = digits.replace(" ", "")
    is_code = bool(re.match(r"0\d", digits) or re.fullmatch(r"\d+[eE]\d+", text)) or (
        compact_digits.isdigit() and (len(compact_digits) > 18 or (signs == "+" and len(compact_digits) > 8))
    )
    return Amount(interpretations, prefix or suffix, is_code) if interpretations else None


_MONTHS = {
    name: number
    for number, names in enumerate(
        (
            "jan january januar janvier enero", "feb february februar février febrero",
            "mar march mär märz mars marzo", "apr april avril abril", "may mai mayo",
            "jun june juni juin junio", "jul july juli juillet julio", "aug august août agosto",
            "sep sept september septembre septiembre", "oct october okt oktober octobre octubre",
            "nov november novembre noviembre", "dec december dez dezember décembre diciembre",
        ),
        1,
    )
    for name in names.split()
}  # fmt: skip
_TIME_SUFFIX = re.compile(
    r"(?:^|,? at |,? +|T)(\d\d?):(\d\d)(:\d\d(?:[.,]\d+)?)? ?(?:([ap])\.?m\.?)?"
    r" ?(Z|UTC|GMT|[+-]\d\d(?::?\d\d)?)?$",
    re.I,
)
_WEEKDAY = re.compile(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? ", re.I)
_YEAR_FIRST = re.compile(r"(\d{4})[-/.年] ?(\d\d?)[-/.月] ?(\d\d?)日?")
_YEAR_LAST = re.compile(r"(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4}|\d\d)")
_DAY_NAMED = re.compile(
    r"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?[-/ ]?(?:of |de )?(?P<month>[^\W\d]+)"
    r"\.?,?[-/ ]?(?:de )?(?P<year>\d{4}|\d\d)"
)
_NAMED_DAY = re.compile(
    r"(?P<month>[^\W\d]+)\.?[-/ ](?P<day>\d\d?)(?:st|nd|rd|th)?(?:, ?|[-/ ])(?P<year>\d{4}|\d\d)"
)
_ORDERS = ("day-first", "month-first")

Temporal = date | datetime | time


def parse_temporal(text: str) -> dict[str, Temporal]:
    """The value under each date order. Empty if `text` is not a date or time."""
    time_of_day = None
    try:
        if match := _TIME_SUFFIX.search(text.replace("\u202f", " ")):
            hour, minute, seconds, meridiem, zone = match.groups("")
            hours = int(hour) % 12 + 12 * (meridiem.lower() == "p") if meridiem else int(hour)
            offset = "Z" if zone.isalpha() else zone
            time_of_day, text = (
                time.fromisoformat(f"{hours:02}:{minute}{seconds}{offset}"),
                text[: match.start()],
            )
    except ValueError:
        return {}
    if not text:
        return dict.fromkeys(_ORDERS, time_of_day) if time_of_day and not time_of_day.tzinfo else {}
    return {
        order: day if time_of_day is None else datetime.combine(day, time_of_day)
        for order, day in _parse_dates(text)
    }


@lru_cache(maxsize=4096)  # a column of times has few days
def _parse_dates(text: str) -> list[tuple[str, date]]:
    dates = []
    for order, (year, month, day) in _split_date(_WEEKDAY.sub("", text)).items():
        with suppress(ValueError):
            century = 0 if len(year) == 4 else 1900 if int(year) >= 69 else 2000  # the POSIX pivot year
            dates.append((order, date(century + int(year), int(month), int(day))))
    return dates


def _split_date(text: str) -> dict[str, tuple[str, str, str]]:
    if match := _YEAR_FIRST.fullmatch(text):
        return dict.fromkeys(_ORDERS, (match[1], match[2], match[3]))
    if match := _YEAR_LAST.fullmatch(text):
        first, mark, second, year = match.groups()
        if mark == "." and len(year) == 2 and len(first + second) < 4:  # 1.2.10 is a version
            return {}
        if mark == "." and int(second) <= 12:  # locales that use dots put the day first
            return {"day-first": (year, second, first)}
        return {"day-first": (year, second, first), "month-first": (year, first, second)}
    match = _DAY_NAMED.fullmatch(text) or _NAMED_DAY.fullmatch(text)
    if match and (month := _MONTHS.get(match["month"].lower())):
        return dict.fromkeys(_ORDERS, (match["year"], str(month), match["day"]))
    return {}


def is_missing(text: str) -> bool:
    return text.casefold().strip("$€£ ") in MISSING_MARKERS


def is_value(text: str) -> bool:
    """A number or a date, and so unlikely to be a heading."""
    return any(map(str.isdigit, text)) and bool(parse_amount(text) or parse_temporal(text))
