"""News digests and their schedules."""

from datetime import datetime

from insightflow.client.transport import Resource, build_path
from insightflow.schemas.research import Digest, DigestRequest, Period, Schedule, ScheduleRequest


class Digests(Resource):
    def request(self, topic: str, period: Period = "week") -> Digest:
        """Start a digest, which the server makes in the background."""
        request = DigestRequest.model_construct(topic=topic, period=period)
        return self._transport.fetch(Digest, "POST", "digests", request)

    def get(self, digest_id: str, *, wait: float | None = None) -> Digest:
        """`wait` is how many seconds to wait for a pending digest."""
        return self._transport.fetch(Digest, "GET", build_path("digests", digest_id), params={"wait": wait})

    def delete(self, digest_id: str) -> None:
        self._transport.send("DELETE", build_path("digests", digest_id))

    def list(self, *, limit: int | None = None) -> list[Digest]:
        return self._transport.fetch(list[Digest], "GET", "digests", params={"limit": limit})


class Schedules(Resource):
    def add(self, topic: str, period: Period = "week", start: datetime | None = None) -> Schedule:
        request = ScheduleRequest.model_construct(topic=topic, period=period, start=start)
        return self._transport.fetch(Schedule, "POST", "digest-schedules", request)

    def cancel(self, schedule_id: str) -> None:
        self._transport.send("DELETE", build_path("digest-schedules", schedule_id))

    def list(self) -> list[Schedule]:
        return self._transport.fetch(list[Schedule], "GET", "digest-schedules")
