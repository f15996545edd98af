"""Validates a payload, and builds the preview and files that an approver reviews."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from hashlib import sha256
from typing import Any

import sqlalchemy as sa
from pydantic import JsonValue, ValidationError

from insightflow.actions.kinds.base import (
    DocumentExport,
    Export,
    Kind,
    QueryExport,
    ReportExport,
    TableExport,
    get_export_format,
    get_report_format,
)
from insightflow.actions.repository.actions import replace_files
from insightflow.auth.callers import Caller
from insightflow.auth.repository.uses import Evidence, copy_uses, record_uses
from insightflow.datasources.exports import encode_csv, encode_xlsx
from insightflow.datasources.service import DataSourceService
from insightflow.documents.service import DocumentService
from insightflow.errors import InvalidInput, NotFound, Refused, TooLarge
from insightflow.reports.service import ReportService
from insightflow.schemas.actions import Action, Preview
from insightflow.schemas.validation import describe_errors
from insightflow.settings import Settings


@dataclass(frozen=True)
class ActionVersion:
    """One version of an action, ready to store."""

    payload: dict[str, JsonValue]
    preview: Preview
    premise: str | None
    files: dict[str, bytes]
    statements: set[tuple[str, str]]  # each source that it reads or changes, with the SQL
    document_ids: set[str]  # of the attached documents
    report_ids: set[str]
    delivery_kind: str | None

    def get_columns(self) -> dict[str, object]:
        preview = self.preview.model_dump(mode="json")
        return {
            "payload": self.payload,
            "preview": preview,
            "premise": self.premise,
            "delivery_kind": self.delivery_kind,
        }

    def get_audit_detail(self) -> dict[str, JsonValue]:
        digests: JsonValue = {name: sha256(content).hexdigest() for name, content in self.files.items()}
        return {"summary": self.preview.summary, "payload": self.payload, "sha256": digests}

    def save_files_and_uses(self, connection: sa.Connection, action_id: str) -> None:
        """Store the version's files and the data that it uses."""
        record_uses(
            connection, Evidence(documents=self.document_ids, statements=self.statements), action_id=action_id
        )
        for report_id in self.report_ids:
            copy_uses(connection, ("report_id", report_id), ("action_id", action_id))
        replace_files(connection, action_id, self.files)


@dataclass(frozen=True)
class PreparedAction:
    """A validated action that is not stored yet."""

    kind: str
    version: ActionVersion
    evidence: Evidence  # the data that its text quotes


class ProposalBuilder:
    def __init__(
        self,
        settings: Settings,
        databases: DataSourceService,
        documents: DocumentService,
        reports: ReportService,
        kinds: Mapping[str, Kind[Any]],
    ) -> None:
        self._megabytes = settings.max_action_megabytes
        self._databases = databases
        self._documents = documents
        self._reports = reports
        self._kinds = kinds

    def build_first_version(
        self, caller: Caller, kind_name: str, raw_payload: dict[str, JsonValue]
    ) -> ActionVersion:
        kind = self._kinds[kind_name]
        return self._build_version(caller, kind, *self._parse_payload(kind, raw_payload), {})

    def build_edited_version(
        self,
        editor: Caller,
        requester: Caller,
        action: Action,
        files: dict[str, bytes],
        changes: dict[str, JsonValue],
    ) -> ActionVersion:
        """Apply `changes`. An unchanged export keeps its previewed content, even if the data has changed."""
        kind = self._kinds[action.kind]
        before = kind.payload.model_validate(action.payload)
        payload, size = self._parse_payload(kind, action.payload | changes)
        # The editor and the requester both see a new query's result, so both need a grant to its source.
        inputs = Evidence(statements=kind.get_queries(payload) - kind.get_queries(before)).expand_inputs()
        for source, _ in inputs.statements:
            self._databases.get_source(editor, source)
            try:
                self._databases.get_source(requester, source)
            except NotFound:
                raise Refused(
                    f"{source} is not shared with {action.requester}, who asked for this."
                ) from None
            if not self._databases.restrictions.covers_access(editor, requester, source):
                raise Refused(
                    f"{action.requester} can read more of {source} than you can, so you cannot add it."
                )
        for document_id in {*inputs.documents} | (
            _get_document_ids(kind, payload) - _get_document_ids(kind, before)
        ):
            self._documents.get_file(editor, document_id)
        for report_id in _get_report_ids(kind, payload) - _get_report_ids(kind, before):
            self._reports.get_report(editor, report_id)
        stored_files = {
            _get_content_key(each): files[each.name] for each in kind.exports(before) if each.name in files
        }
        return self._build_version(requester, kind, payload, size, stored_files)

    def _parse_payload(self, kind: Kind[Any], raw_payload: dict[str, JsonValue]) -> tuple[Any, int]:
        """Return the validated payload and its size in bytes."""
        try:
            size = self._validate_size(
                len(json.dumps(raw_payload, ensure_ascii=False, allow_nan=False).encode())
            )
            return kind.payload.model_validate(raw_payload), size
        except ValidationError as error:
            reasons = "; ".join(describe_errors(error)[:5])
            raise InvalidInput(f"This {kind.name} action is not valid: {reasons}.") from None
        except ValueError:
            raise InvalidInput("The payload holds NaN, infinity or broken Unicode.") from None

    def _build_version(
        self, caller: Caller, kind: Kind[Any], payload: Any, size: int, stored_files: dict[str, bytes]
    ) -> ActionVersion:
        prepared = kind.prepare(caller, payload)
        preview, files = prepared.preview, {}
        for export in kind.exports(payload):
            if export.name in files:
                raise InvalidInput(f"Two files are named {export.name}.")
            files[export.name] = stored_files.get(_get_content_key(export)) or self._read_export(
                caller, export, size
            )
            size += len(files[export.name])
            preview.files.append(export.name)
            preview.fields[export.name] = f"{len(files[export.name]):,} bytes{_describe_origin(export)}"
        stored = payload.model_dump(mode="json", exclude_defaults=True)
        used = Evidence(
            documents=_get_document_ids(kind, payload), statements=kind.get_queries(payload)
        ).expand_inputs()
        statements = {(self._databases.get_source(caller, name).name, sql) for name, sql in used.statements}
        return ActionVersion(
            stored,
            preview,
            prepared.premise,
            files,
            statements,
            {*used.documents},
            _get_report_ids(kind, payload),
            prepared.delivery_kind,
        )

    def _read_export(self, caller: Caller, export: Export, current_size: int) -> bytes:
        content = bytearray()
        for chunk in self._read_chunks(caller, export):
            content += chunk
            self._validate_size(current_size + len(content))
        return bytes(content)

    def _read_chunks(self, caller: Caller, export: Export) -> Iterable[bytes]:
        match export:
            case QueryExport():
                return self._databases.queries.export_query(
                    caller, export.source, export.sql, get_export_format(export.name)
                )
            case TableExport():
                write = encode_csv if get_export_format(export.name) == "csv" else encode_xlsx
                return write(export.columns, export.rows)
            case ReportExport():
                return [
                    self._reports.export_report(caller, export.report_id, get_report_format(export.name))[1]
                ]
            case DocumentExport():
                # A name is rejected: it can resolve to different documents for the editor and the requester.
                if self._documents.get_document(caller, export.document_id).id != export.document_id:
                    raise InvalidInput(f"document_id must be a document's id, not {export.document_id!r}.")
                _, path = self._documents.get_file(caller, export.document_id)
                self._validate_size(path.stat().st_size)
                return [path.read_bytes()]

    def _validate_size(self, size: int) -> int:
        if size > self._megabytes * 1_000_000:
            raise TooLarge(
                f"With its files, this action is over the limit of {self._megabytes:g} MB. "
                "Narrow the query, or raise INSIGHTFLOW_MAX_ACTION_MEGABYTES."
            )
        return size


def _get_content_key(export: Export) -> str:
    """Return a key that is equal for exports that differ only in name."""
    get_format = get_report_format if isinstance(export, ReportExport) else get_export_format
    file_format = "" if isinstance(export, DocumentExport) else get_format(export.name)
    return file_format + export.model_dump_json(exclude={"name"})


def _describe_origin(export: Export) -> str:
    match export:
        case QueryExport():
            return f" from {export.source}: {export.sql}"
        case TableExport():
            return f", {len(export.rows):,} of the result's rows"
        case ReportExport():
            return ", a report"
        case DocumentExport():
            return ", a document's original file"


def _get_document_ids(kind: Kind[Any], payload: Any) -> set[str]:
    return {export.document_id for export in kind.exports(payload) if isinstance(export, DocumentExport)}


def _get_report_ids(kind: Kind[Any], payload: Any) -> set[str]:
    return {export.report_id for export in kind.exports(payload) if isinstance(export, ReportExport)}
