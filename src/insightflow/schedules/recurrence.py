"""The occurrences of a cron expression in a time zone."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, date, datetime
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

from cronsim import CronSim, CronSimError

from insightflow.db.tables.base import now
from insightflow.errors import InvalidInput

_CRON_FIELD_COUNT = 5
_list_time_zones = cache(available_timezones)


@dataclass(frozen=True)
class Recurrence:
    """A fixed time of day occurs once when its hour repeats, and right after the gap when it is skipped."""

    cron: str
    time_zone: str

    def validate(self) -> None:
        if self.time_zone not in _list_time_zones():
            raise InvalidInput(f"time_zone {self.time_zone!r} is not an IANA name, such as Europe/London.")
        try:
            if len(self.cron.split()) != _CRON_FIELD_COUNT:
                raise CronSimError("It needs five fields: minute, hour, day, month and weekday")
            self.get_next_time(now())
        except CronSimError as error:
            raise InvalidInput(f"cron {self.cron!r} is not valid. {error}.") from None
        except StopIteration:
            raise InvalidInput(f"cron {self.cron!r} never occurs.") from None

    def describe(self) -> str:
        """Return a phrase such as "at 08:00 on Monday (Europe/London)"."""
        text = CronSim(self.cron, now()).explain()
        return f"{text[0].lower()}{text[1:]} ({self.time_zone})"

    def iter_times(self, after: datetime) -> Iterator[datetime]:
        # From within a repeated hour, CronSim can return a time in that hour's first occurrence.
        times = (time.astimezone(UTC) for time in CronSim(self.cron, self.localize_time(after)))
        return (time for time in times if time > after)

    def get_next_time(self, after: datetime) -> datetime:
        return next(self.iter_times(after))

    def get_latest_due_time(self, first_due_at: datetime, at: datetime) -> datetime:
        """Return the last occurrence from `first_due_at` to `at`. Earlier ones are not caught up."""
        start = self.localize_time(at).replace(microsecond=1)  # so that `at` itself is included
        times = (time.astimezone(UTC) for time in CronSim(self.cron, start, reverse=True))
        return max(first_due_at, next((time for time in times if time <= at), first_due_at))

    def localize_time(self, time: datetime) -> datetime:
        return time.astimezone(ZoneInfo(self.time_zone))

    def get_local_date(self, time: datetime) -> date:
        return self.localize_time(time).date()
