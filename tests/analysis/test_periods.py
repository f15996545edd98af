from datetime import date

import pytest

from insightflow.analysis.periods import Period, align_periods, parse_periods
from insightflow.errors import InvalidInput

TODAY = date(2025, 1, 1)


@pytest.mark.parametrize(
    ("baseline", "current", "expected"),
    [
        ("previous", "2024", ["2023", "2024"]),
        ("previous", "last quarter", ["Q3 2024", "Q4 2024"]),
        ("year before", "2025-02", ["February 2024", "February 2025"]),
        ("last week", "this week", ["2024-12-23 to 2024-12-29", "2024-12-30 to 2025-01-05"]),
        ("previous", "2024-03-01", ["2024-02-29", "2024-03-01"]),
        ("previous", "2024-Q3..2024-Q4", ["2024-01-01 to 2024-06-30", "2024-07-01 to 2024-12-31"]),
    ],
)
def test_parses_periods(baseline, current, expected):
    assert [period.label for period in parse_periods(baseline, current, TODAY)] == expected


@pytest.mark.parametrize("text", ["2024-Q5", "2024-13", "2024-W60", "2025..2023", "9999", "0001", ".."])
def test_rejects_invalid_periods(text):
    with pytest.raises(InvalidInput, match="is not a period"):
        parse_periods("previous", text, TODAY)


@pytest.mark.parametrize(
    ("coverage", "expected"),
    [
        (
            Period(date(2020, 1, 1), date(2025, 3, 11)),
            ["2024-01-01 to 2024-03-10", "2025-01-01 to 2025-03-10"],
        ),
        (Period(date(2024, 10, 1), date(2026, 6, 1)), ["Q4 2024", "Q4 2025"]),
    ],
)
def test_aligns_both_periods_with_the_coverage(coverage, expected):
    periods = align_periods(*parse_periods("2024", "2025", TODAY), coverage)

    assert [period.label for period in periods] == expected
