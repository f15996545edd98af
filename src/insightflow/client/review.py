"""Answer feedback, reviews and golden questions."""

from collections.abc import Iterator

from insightflow.client.transport import Resource, build_path
from insightflow.schemas.conversations import Mark
from insightflow.schemas.evaluation import Golden, RunSummary
from insightflow.schemas.review import Correction, Review, ReviewChange, SavedGolden


class Reviews(Resource):
    def mark(self, turn_id: str, mark: Mark) -> Mark:
        return self._transport.fetch(Mark, "PUT", build_path("turns", turn_id, "mark"), mark)

    def unmark(self, turn_id: str) -> None:
        self._transport.send("DELETE", build_path("turns", turn_id, "mark"))

    def close(self, turn_id: str, *, closed: bool = True) -> Review:
        return self._transport.fetch(
            Review, "PATCH", build_path("reviews", turn_id), ReviewChange(closed=closed)
        )

    def save_verified(self, turn_id: str, correction: Correction) -> Review:
        return self._transport.fetch(Review, "POST", build_path("reviews", turn_id, "verified"), correction)

    def save_golden(self, turn_id: str, golden: Golden) -> Review:
        return self._transport.fetch(Review, "POST", build_path("reviews", turn_id, "golden"), golden)

    def list(self, *, closed: bool = False) -> list[Review]:
        return self._transport.fetch_all_pages(Review, "reviews", closed=closed)


class GoldenQuestions(Resource):
    def export(self) -> Iterator[bytes]:
        """The YAML file that `insightflow eval` reads."""
        return self._transport.download("GET", "golden/export")

    def run(self) -> RunSummary:
        return self._transport.fetch(RunSummary, "POST", "golden/run")

    def delete(self, golden_id: str) -> None:
        self._transport.send("DELETE", build_path("golden", golden_id))

    def list(self) -> list[SavedGolden]:
        return self._transport.fetch(list[SavedGolden], "GET", "golden")
