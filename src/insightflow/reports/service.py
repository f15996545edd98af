"""Each user's reports. A report is withheld, as an answer is, once its data is revoked or hidden."""

import re
from threading import Event

from insightflow.auth.callers import Caller
from insightflow.auth.repository.restrictions import record_restrictions
from insightflow.auth.repository.uses import Evidence, copy_uses, record_uses
from insightflow.datasources.service import DataSourceService
from insightflow.db.store import Store
from insightflow.db.tables.base import new_id
from insightflow.documents.service import DocumentService
from insightflow.errors import Conflict, NotFound, Refused
from insightflow.llm.chat import Scope
from insightflow.llm.gateway import LLMGateway
from insightflow.reports import repository
from insightflow.reports.prose import ProseWriter, list_summary_inputs
from insightflow.reports.sections import SectionLoader
from insightflow.schemas.answers import WITHHELD
from insightflow.schemas.reports import Report, ReportContent, ReportFormat, ReportInfo

_NOT_FOUND = "There is no such report."


class ReportService:
    def __init__(
        self, store: Store, models: LLMGateway, databases: DataSourceService, documents: DocumentService
    ) -> None:
        self._store = store
        self.prose = ProseWriter(models)
        self.sections = SectionLoader(databases, documents)

    def list_reports(self, caller: Caller) -> list[ReportInfo]:
        with self._store.read() as connection:
            return repository.list_reports(connection, caller)

    def get_report(self, caller: Caller, report_id: str) -> Report:
        with self._store.read() as connection:
            match repository.list_reports(connection, caller, report_id):
                case [info] if info.withheld:
                    raise Refused(WITHHELD)
                case [info]:
                    return repository.load_report(connection, info)
        raise NotFound(_NOT_FOUND)

    def open_for_turn(self, caller: Caller, report_id: str, turn_id: str) -> Report:
        """Also record that the turn uses the report's data."""
        report = self.get_report(caller, report_id)
        with self._store.write() as connection:
            copy_uses(connection, ("report_id", report_id), ("turn_id", turn_id))
        return report

    def find_id_by_turn(self, turn_id: str) -> str | None:
        with self._store.read() as connection:
            return repository.find_id_by_turn(connection, turn_id)

    def save_report(self, caller: Caller, content: ReportContent, turn_id: str) -> str:
        """Update `content` if it is a `Report`, and otherwise insert it. Return the report's id."""
        with self._store.write() as connection:
            if isinstance(content, Report):
                report_id = content.id
                _require_updated(repository.update_report(connection, content, turn_id))
            else:
                report_id = new_id()
                repository.insert_report(connection, caller, report_id, content, turn_id)
            # The turn's rows hold each source's revision from before its query ran.
            evidence = Evidence.from_results(content.list_queries(), content.list_citations())
            record_uses(connection, evidence, turn_id=turn_id)
            copy_uses(connection, ("turn_id", turn_id), ("report_id", report_id))
            repository.update_sample_flag(connection, report_id)
        return report_id

    def refresh_report(self, caller: Caller, report_id: str, cancelled: Event | None = None) -> Report:
        """Run every query again, and rewrite the sections whose rows changed. A failure changes nothing."""
        report = self.get_report(caller, report_id)
        # Recorded before and after the queries, which may run under wider row access than the report had.
        with self._store.write() as connection:
            record_restrictions(connection, report_id=report_id)
        scope = Scope(caller, report.request, cancelled=cancelled or Event())
        with self._store.write() as connection:  # before and after, since access can change in between
            record_restrictions(connection, report_id=report_id)
        previous_input = list_summary_inputs(report)
        changed = [section for section in report.sections if self.sections.refresh_section(section, scope)]
        for section in changed:
            section.text = ""  # the model must not see the old figures, nor may they be the fallback
            self.prose.write_section(report, section, scope)
        if list_summary_inputs(report) != previous_input:
            self.prose.write_summary(report, scope)
        with self._store.write() as connection:
            _require_updated(repository.update_report(connection, report, None))
            record_restrictions(connection, report_id=report_id)
            record_restrictions(connection, report_id=report_id)
        return self.get_report(caller, report_id)

    def export_report(self, caller: Caller, report_id: str, format: ReportFormat) -> tuple[str, bytes]:
        """Return the file name and the content."""
        from insightflow.reports.rendering import render_report  # Matplotlib is slow to import

        report = self.get_report(caller, report_id)
        stem = "-".join(re.findall(r"[^\s/\\:*?\"<>|.,]+", report.title.lower()))[:60] or "report"
        return f"{stem}.{format}", render_report(report, format)

    def delete_report(self, caller: Caller, report_id: str) -> None:
        with self._store.write() as connection:
            if not repository.delete_report(connection, caller, report_id):
                raise NotFound(_NOT_FOUND)


def _require_updated(is_updated: bool) -> None:
    if not is_updated:
        raise Conflict("The report was changed or deleted in the meantime. Try again.")
