"""Calendar periods relative to today, so that the model copies bounds instead of computing them."""

from datetime import date, timedelta

from insightflow.dates import add_months, truncate_to_months, truncate_to_week

_USAGE_NOTE = "If the question names no period, do not filter by date."


def render_calendar(today: date) -> str:
    """Return one line per period, each as a half-open range. Weeks start on Monday."""
    monday = truncate_to_week(today)
    periods = {"last week": (monday - timedelta(weeks=1), monday)}
    for unit, month_count in (("month", 1), ("quarter", 3), ("year", 12)):
        current = truncate_to_months(today, month_count)
        previous, following = add_months(current, -month_count), add_months(current, month_count)
        periods |= {f"last {unit}": (previous, current), f"this {unit}": (current, following)}
    lines = (f"{name}: >= '{start}' and < '{end}'" for name, (start, end) in periods.items())
    return "\n".join([f"Today is {today:%A} {today}. For reference:", *lines, _USAGE_NOTE])


def render_financial_years(today: date) -> str:
    """The start month is known only from the user's words, so give the start year for every month."""
    text = f"The current financial year began in {today.year} if its first month is {today:%B} or earlier"
    return f"{text}, else in {today.year - 1}. The last one began a year before that."
