from datetime import datetime
from itertools import islice

import pytest

from insightflow.errors import InvalidInput
from insightflow.schedules.recurrence import Recurrence

parse_time = datetime.fromisoformat


# In London in 2031, 01:00 to 02:00 is skipped on 30 March and repeated on 26 October.
@pytest.mark.parametrize(
    ("cron", "after", "expected"),
    [
        pytest.param(
            "0 8 * * *", "2031-03-29T00:00Z", ["2031-03-29T08:00Z", "2031-03-30T07:00Z"], id="local time"
        ),
        pytest.param(
            "30 1 * * *", "2031-03-30T00:00Z", ["2031-03-30T01:00Z", "2031-03-31T00:30Z"], id="skipped"
        ),
        pytest.param(
            "30 1 * * *", "2031-10-25T12:00Z", ["2031-10-26T00:30Z", "2031-10-27T01:30Z"], id="repeated"
        ),
        pytest.param("30 1 * * *", "2031-10-26T01:10Z", ["2031-10-27T01:30Z"], id="from the repeated hour"),
        pytest.param(
            "0 * * * *", "2031-10-25T23:30Z", ["2031-10-26T00:00Z", "2031-10-26T01:00Z"], id="hourly"
        ),
    ],
)
def test_clock_changes_neither_drop_nor_repeat_a_run(cron, after, expected):
    times = Recurrence(cron, "Europe/London").iter_times(parse_time(after))
    assert list(islice(times, len(expected))) == list(map(parse_time, expected))


@pytest.mark.parametrize("at", ["2031-05-26T07:00Z", "2031-05-29T15:00Z"])
def test_a_catch_up_run_is_the_latest_missed_occurrence(at):
    recurrence = Recurrence("0 8 * * MON", "Europe/London")
    due_at = recurrence.get_latest_due_time(parse_time("2031-05-05T07:00Z"), parse_time(at))
    assert due_at == parse_time("2031-05-26T07:00Z")


@pytest.mark.parametrize(
    ("cron", "time_zone", "message"),
    [
        ("0 8 * * MON", "London", "IANA"),
        ("* * * * * *", "UTC", "five fields"),
        ("0 25 * * *", "UTC", "Bad hour"),
        ("0 0 31 2 *", "UTC", "Bad day-of-month"),
    ],
)
def test_an_invalid_recurrence_is_rejected(cron, time_zone, message):
    with pytest.raises(InvalidInput, match=message):
        Recurrence(cron, time_zone).validate()
