"""Date arithmetic for news periods and schedules."""

from datetime import date, datetime, timedelta

from insightflow.dates import add_months, count_months
from insightflow.schemas.research import Period

_DAYS = {"day": 1, "week": 7, "month": 31}


def get_period_start(period: Period, today: date) -> date:
    return today - timedelta(days=_DAYS[period])


def get_next_due_time(start: datetime, period: Period, after: datetime) -> datetime:
    """Return the first time later than `after` that is a whole number of periods from `start`."""
    if period != "month":
        step = timedelta(days=_DAYS[period])
        return start + step * ((after - start) // step + 1)
    month_count = count_months(start, after)
    due = add_months(start, month_count)
    return due if due > after else add_months(start, month_count + 1)
