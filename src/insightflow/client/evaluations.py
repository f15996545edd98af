"""Evaluation runs."""

from insightflow.client.transport import Resource, build_path
from insightflow.schemas.evaluation import EvaluationRun, GoldenSet, RunSummary


class Evaluations(Resource):
    def begin(self, golden: GoldenSet) -> RunSummary:
        return self._transport.fetch(RunSummary, "POST", "evaluations", golden)

    def get(self, run_id: str) -> RunSummary:
        return self._transport.fetch(RunSummary, "GET", build_path("evaluations", run_id))

    def report(self, run_id: str, *, against: str | None = None) -> EvaluationRun:
        path = build_path("evaluations", run_id, "report")
        return self._transport.fetch(
            EvaluationRun, "GET", path, params={"against": against} if against else {}
        )

    def list(self) -> list[RunSummary]:
        return self._transport.fetch(list[RunSummary], "GET", "evaluations")
