"""Calendar periods: parsing, labels, and alignment with the dates that the data covers."""

import re
from dataclasses import dataclass
from datetime import date, timedelta

from insightflow.dates import add_months, count_months, truncate_to_months
from insightflow.errors import InvalidInput

ONE_DAY = timedelta(days=1)

_MONTHS_BY_UNIT = {"month": 1, "quarter": 3, "year": 12}
_FORMATS = (
    "Use 2025, 2025-Q3, 2025-07, 2025-W28, 2025-07-09, FIRST..LAST, "
    "or `last` or `this` and week, month, quarter or year."
)


@dataclass(frozen=True)
class Period:
    start: date
    end: date  # exclusive

    @property
    def day_count(self) -> int:
        return (self.end - self.start).days

    @property
    def month_count(self) -> int:
        """0 unless the period consists of whole months."""
        return count_months(self.start, self.end) if self.start.day == self.end.day == 1 else 0

    @property
    def label(self) -> str:
        start = self.start
        if self.month_count == 12 and start.month == 1:
            return str(start.year)
        if self.month_count == 3 and start.month % 3 == 1:
            return f"Q{start.month // 3 + 1} {start.year}"
        if self.month_count == 1:
            return f"{start:%B %Y}"
        return str(start) if self.day_count == 1 else f"{start} to {self.end - ONE_DAY}"


def get_enclosing_period(day: date, month_count: int) -> Period:
    """Return the calendar month, quarter or year that contains `day`."""
    start = truncate_to_months(day, month_count)
    return Period(start, add_months(start, month_count))


def get_previous_period(period: Period) -> Period:
    if period.month_count:
        return Period(add_months(period.start, -period.month_count), period.start)
    return Period(period.start - timedelta(days=period.day_count), period.start)


def parse_date(value: object) -> date | None:
    """Return the date with which a result cell or a catalog bound starts, if any."""
    try:
        return date.fromisoformat(str(value)[:10])
    except ValueError:
        return None


def parse_periods(baseline_text: str, current_text: str, today: date) -> tuple[Period, Period]:
    text = current_text
    try:
        current = _parse_range(text, today)
        match (text := baseline_text).strip().lower():
            case "previous":
                baseline = get_previous_period(current)
            case "year before":
                baseline = Period(add_months(current.start, -12), add_months(current.end, -12))
            case _:
                baseline = _parse_range(text, today)
    except ValueError, OverflowError:
        raise InvalidInput(f"{text!r} is not a period. {_FORMATS}") from None
    if baseline.start < current.end and current.start < baseline.end:
        raise InvalidInput(f"The periods {baseline.label} and {current.label} overlap.")
    return baseline, current


def align_periods(first: Period, second: Period, coverage: Period) -> tuple[Period, Period]:
    """Clip both periods to `coverage`. Periods of equal length lose the same part, to stay comparable."""
    is_monthly = first.month_count == second.month_count > 0
    is_equal_length = is_monthly or first.day_count == second.day_count

    def shift_date(day: date, origin: Period, target: Period) -> date:
        if is_monthly:
            return add_months(day, count_months(origin.start, target.start))
        return day + (target.start - origin.start)

    def clip_period(period: Period, other: Period) -> Period:
        start, end = max(period.start, coverage.start), min(period.end, coverage.end)
        if is_equal_length:
            start = max(start, shift_date(max(other.start, coverage.start), other, period))
            end = min(end, shift_date(min(other.end, coverage.end), other, period))
        return Period(start, end)

    return clip_period(first, second), clip_period(second, first)


def _parse_range(text: str, today: date) -> Period:
    first, _, last = text.lower().partition("..")
    period = Period(
        _parse_period(first.strip(), today).start, _parse_period((last or first).strip(), today).end
    )
    if period.day_count <= 0:
        raise ValueError(text)
    return period


def _parse_period(text: str, today: date) -> Period:
    if relative := re.fullmatch(r"(last|this) (week|month|quarter|year)", text):
        if relative[2] == "week":
            period = _parse_period(f"{today:%G-w%V}", today)
        else:
            period = get_enclosing_period(today, _MONTHS_BY_UNIT[relative[2]])
        return get_previous_period(period) if relative[1] == "last" else period
    if not (parts := re.fullmatch(r"(\d{4})(?:-([qw]?)(\d\d?))?", text)):
        day = date.fromisoformat(text)
        return Period(day, day + ONE_DAY)
    year, number = int(parts[1]), int(parts[3] or 1)
    if parts[2] == "w":
        monday = date.fromisocalendar(year, number, 1)
        return Period(monday, monday + timedelta(weeks=1))
    if parts[2] == "q":
        return get_enclosing_period(date(year, number * 3, 1), 3)
    return get_enclosing_period(date(year, number, 1), 1 if parts[3] else 12)
