"""Reports. `Client.ask` writes one, and its answer has the `report_id`."""

from collections.abc import Iterator

from insightflow.client.transport import Resource, build_path
from insightflow.client.turns import Turns, final_answer
from insightflow.schemas.answers import Answer, Question
from insightflow.schemas.reports import Report, ReportFormat, ReportInfo


class Reports(Resource):
    def get(self, report_id: str) -> Report:
        return self._transport.fetch(Report, "GET", build_path("reports", report_id))

    def revise(self, report_id: str, message: str, *, conversation_id: str | None = None) -> Answer:
        question = Question.model_construct(
            message=message, report_id=report_id, conversation_id=conversation_id
        )
        return final_answer(Turns(self._transport).start(question))

    def refresh(self, report_id: str) -> Report:
        return self._transport.fetch(Report, "POST", build_path("reports", report_id, "refresh"))

    def export(self, report_id: str, format: ReportFormat = "pdf") -> Iterator[bytes]:
        return self._transport.download(
            "GET", build_path("reports", report_id, "export"), params={"format": format}
        )

    def delete(self, report_id: str) -> None:
        self._transport.send("DELETE", build_path("reports", report_id))

    def list(self) -> list[ReportInfo]:
        return self._transport.fetch(list[ReportInfo], "GET", "reports")
