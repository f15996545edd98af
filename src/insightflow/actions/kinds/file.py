"""A file in the outbox: text, a query's result, or given rows."""

from collections.abc import Sequence
from hashlib import sha256
from typing import Self

from pydantic import JsonValue, model_validator

from insightflow.actions.kinds.base import (
    Attempt,
    Done,
    Export,
    FileName,
    Kind,
    Prepared,
    QueryExport,
    ReportExport,
    TableExport,
)
from insightflow.actions.outbox import Outbox
from insightflow.auth.callers import Caller
from insightflow.schemas.actions import Preview, Strict


class File(Strict):
    name: FileName
    content: str | None = None
    source: str | None = None
    sql: str | None = None
    columns: list[str] | None = None
    rows: list[list[JsonValue]] | None = None
    report_id: str | None = None

    @model_validator(mode="after")
    def _validate_origin(self) -> Self:
        has_text = self.content is not None
        origins = [
            (has_text,),
            (bool(self.report_id),),
            (bool(self.source), bool(self.sql)),
            (bool(self.columns), self.rows is not None),
        ]
        provided = [origin for origin in origins if any(origin)]
        if len(provided) != 1 or not all(provided[0]):
            raise ValueError(
                "give either `content`, or both `source` and `sql`, or both `columns` and `rows`, "
                "or `report_id`"
            )
        if has_text and self.name.lower().endswith((".xlsx", ".docx", ".pptx", ".pdf")):
            raise ValueError(f"text cannot be saved as {self.name}; use a name that ends in .txt or .md")
        return self


class FileKind(Kind[File]):
    name = "file"
    payload = File
    repeatable = True

    def __init__(self, outbox: Outbox) -> None:
        self._outbox = outbox

    def describe(self, payload: File) -> str:
        return f"save {payload.name}"

    def exports(self, payload: File) -> Sequence[Export]:
        if payload.source and payload.sql:
            return [QueryExport(name=payload.name, source=payload.source, sql=payload.sql)]
        if payload.report_id:
            return [ReportExport(name=payload.name, report_id=payload.report_id)]
        if payload.columns:
            return [TableExport(name=payload.name, columns=payload.columns, rows=payload.rows or [])]
        return []

    def prepare(self, caller: Caller, payload: File) -> Prepared:
        existing = self._outbox.get_digest(caller, payload.name)
        preview = Preview(
            summary=f"Save {payload.name} in the outbox.",
            text=payload.content or "",
            warnings=[f"This replaces the existing {payload.name}."] if existing else [],
        )
        return Prepared(preview, premise=existing and f"{payload.name}:{existing}")

    def execute(self, payload: File, attempt: Attempt) -> Done:
        content = attempt.files[payload.name] if payload.content is None else payload.content.encode()
        if self._outbox.get_digest(attempt.caller, payload.name) != sha256(content).hexdigest():
            attempt.begin()
            expected_digest = attempt.premise and attempt.premise.removeprefix(f"{payload.name}:")
            self._outbox.write_file(attempt.caller, payload.name, content, replacing=expected_digest)
        return Done(f"Saved {payload.name} in the outbox.", file=payload.name)
