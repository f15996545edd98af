"""Connected databases: their queries, exports and teaching."""

from collections.abc import Iterator, Mapping, Sequence

from insightflow.client.transport import Resource, build_path
from insightflow.schemas.analysis import ChangeAnalysis, ChangeRequest, Overview
from insightflow.schemas.answers import Query
from insightflow.schemas.databases import (
    DateOrder,
    DbtFiles,
    DecimalMark,
    DraftRequest,
    ExportFormat,
    ExportRequest,
    NewSource,
    Outline,
    SchemaChange,
    SchemaDecision,
    SchemaDecisions,
    SectionRows,
    Source,
    SourceChange,
    SqlRequest,
    Teaching,
    TeachingProposal,
    TotalRows,
)


class Sources(Resource):
    def connect(
        self,
        name: str,
        url: str,
        *,
        dates: DateOrder | None = None,
        decimal: DecimalMark | None = None,
        totals: TotalRows | None = None,
        sections: SectionRows | None = None,
        encoding: str | None = None,
    ) -> Source:
        """`url` is a database's URL, or the absolute path of a file on the server's machine."""
        source = NewSource(
            name=name,
            url=url,
            dates=dates,
            decimal=decimal,
            totals=totals,
            sections=sections,
            encoding=encoding,
        )
        return self._transport.fetch(Source, "POST", "sources", source)

    def rename(self, name: str, new_name: str) -> Source:
        return self._transport.fetch(
            Source, "PATCH", build_path("sources", name), SourceChange(name=new_name)
        )

    def relocate(self, name: str, url: str) -> Source:
        """Point the source at a new URL or path. Its teaching, grants, pins and answers are kept."""
        return self._transport.fetch(Source, "PATCH", build_path("sources", name), SourceChange(url=url))

    def set_writable(self, name: str, writable: bool) -> Source:
        return self._transport.fetch(
            Source, "PATCH", build_path("sources", name), SourceChange(writable=writable)
        )

    def delete(self, name: str) -> None:
        self._transport.send("DELETE", build_path("sources", name))

    def query(self, name: str, sql: str) -> Query:
        return self._transport.fetch(Query, "POST", build_path("sources", name, "query"), SqlRequest(sql=sql))

    def export(self, name: str, sql: str, format: ExportFormat = "csv") -> Iterator[bytes]:
        """The whole result as a file's content."""
        request = ExportRequest(sql=sql, format=format)
        return self._transport.download("POST", build_path("sources", name, "export"), request)

    def explain_change(self, name: str, request: ChangeRequest) -> ChangeAnalysis:
        return self._transport.fetch(ChangeAnalysis, "POST", build_path("sources", name, "why"), request)

    def get_overview(self, name: str) -> Overview:
        return self._transport.fetch(Overview, "GET", build_path("sources", name, "overview"))

    def catalogue(self, name: str) -> Outline:
        return self._transport.fetch(Outline, "GET", build_path("sources", name, "catalogue"))

    def teaching(self, name: str) -> Teaching:
        return self._transport.fetch(Teaching, "GET", build_path("sources", name, "teaching"))

    def teach(self, name: str, teaching: Teaching) -> Teaching:
        """Replace the source's entire teaching."""
        return self._transport.fetch(Teaching, "PUT", build_path("sources", name, "teaching"), teaching)

    def merge_teaching(self, name: str, additions: Teaching) -> Teaching:
        """Add the entries that the source's teaching lacks. Those that it has are kept."""
        return self._transport.fetch(Teaching, "PATCH", build_path("sources", name, "teaching"), additions)

    def draft_teaching(self, name: str, tables: Sequence[str] = ()) -> TeachingProposal:
        """Draft a few tables, saving nothing. Call again with the proposal's `remaining_tables`."""
        path = build_path("sources", name, "teaching", "draft")
        return self._transport.fetch(TeachingProposal, "POST", path, DraftRequest(tables=[*tables]))

    def preview_dbt(self, name: str, files: Mapping[str, str]) -> TeachingProposal:
        """`files` has the text of a manifest, or of a project's YAML and Markdown files, by path."""
        path = build_path("sources", name, "teaching", "dbt")
        return self._transport.fetch(TeachingProposal, "POST", path, DbtFiles(files={**files}))

    def list_changes(self, name: str) -> list[SchemaChange]:
        """The schema changes that wait for a decision."""
        return self._transport.fetch(list[SchemaChange], "GET", build_path("sources", name, "changes"))

    def decide_changes(self, name: str, decisions: Sequence[SchemaDecision]) -> list[SchemaChange]:
        """Returns the changes that still wait."""
        body = SchemaDecisions(decisions=[*decisions])
        return self._transport.fetch(list[SchemaChange], "POST", build_path("sources", name, "changes"), body)

    def list(self) -> list[Source]:
        return self._transport.fetch(list[Source], "GET", "sources")
