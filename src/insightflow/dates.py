"""Calendar arithmetic."""

from datetime import date, datetime, timedelta

from dateutil.relativedelta import relativedelta


def get_local_date() -> date:
    return datetime.now().astimezone().date()


def add_months[T: date](day: T, month_count: int) -> T:
    """A day that the resulting month lacks becomes its last day."""
    shifted: T = day + relativedelta(months=month_count)
    return shifted


def count_months(start: date, end: date) -> int:
    """Ignores the days of the month."""
    return (end.year - start.year) * 12 + end.month - start.month


def truncate_to_months(day: date, month_count: int) -> date:
    """Return the first day of the month, quarter or year that contains `day`: `month_count` is 1, 3 or 12."""
    return date(day.year, day.month - (day.month - 1) % month_count, 1)


def truncate_to_week(day: date) -> date:
    """Weeks start on Monday."""
    return day - timedelta(days=day.weekday())
