"""Builds the payload of an email, a webhook, a file or a revision from the model's draft."""

import json
import re
from collections.abc import Sequence
from datetime import datetime
from pathlib import PurePosixPath

from pydantic import JsonValue

from insightflow.actions.kinds.email import PLACEHOLDER
from insightflow.actions.rendering import exceeds_inline_limit, format_cell, join_paragraphs
from insightflow.agents.executor.drafts import EmailDraft, FileDraft, Revision, RowEmailDraft, WebhookDraft
from insightflow.agents.executor.errors import ClarificationNeeded, InvalidDraft
from insightflow.agents.executor.recipients import WHO_QUESTION, RecipientResolver
from insightflow.agents.executor.results import Result
from insightflow.auth.addresses import is_email_address
from insightflow.documents.passages import SearchableDocument
from insightflow.schemas.actions import Action

type Payload = dict[str, JsonValue]

TABLE_SUFFIXES = (".csv", ".xlsx")
TEXT_SUFFIXES = (".txt", ".md")
WHAT_QUESTION = "What should it say?"


def build_email(
    draft: EmailDraft,
    result: Result | None,
    documents: Sequence[SearchableDocument],
    resolver: RecipientResolver,
) -> Payload:
    to = resolver.resolve_addresses(draft.to)
    if not to:
        raise ClarificationNeeded(WHO_QUESTION)
    file_name = None if draft.file in [each.name for each in documents] else draft.file
    if report := _build_report_export(file_name, result):
        exports, content = [report], ""
    else:
        exports = _build_table_attachments(file_name, result)
        content = result.render_text(include_tables=len(exports) < len(result.queries)) if result else ""
    body = join_paragraphs(draft.body.strip(), content)
    files: list[JsonValue] = [*exports]
    files.extend({"name": each.name, "document_id": each.id} for each in documents)
    if not (body or files):
        raise ClarificationNeeded(WHAT_QUESTION)
    return {"to": [*to], **_build_headers(draft, resolver), "body": body, "attachments": files}


def _build_headers(draft: EmailDraft | RowEmailDraft, resolver: RecipientResolver) -> Payload:
    return {
        "cc": [*resolver.resolve_addresses(draft.cc)],
        "bcc": [*resolver.resolve_addresses(draft.bcc)],
        "subject": " ".join(draft.subject.split()),
    }


def _build_report_export(file_name: str | None, result: Result | None) -> Payload | None:
    """None unless `result` is a report. A table's file name asks for the report's rows instead."""
    name = file_name or "report"
    if not (result and result.finding.report_id) or name.lower().endswith(TABLE_SUFFIXES):
        return None
    return {
        "name": name if PurePosixPath(name).suffix else f"{name}.pdf",
        "report_id": result.finding.report_id,
    }


def _build_table_attachments(file_name: str | None, result: Result | None) -> list[Payload]:
    """Every table if `file_name` is given; otherwise those too long for the body."""
    path = PurePosixPath(file_name or "result.csv")
    if file_name and not (result and result.queries and path.suffix.lower() in TABLE_SUFFIXES):
        raise InvalidDraft(
            "file must be null, or end in .csv or .xlsx with a result that has a table. "
            "A stored document goes in documents.",
            "I can attach a table as CSV or Excel, or a stored document. Which do you want?",
        )
    if result is None:
        return []
    queries = [query for query in result.queries if file_name or exceeds_inline_limit(query)]
    return [
        result.build_export(query, f"{path.stem}-{index + 1}{path.suffix}" if index else str(path))
        for index, query in enumerate(queries)
    ]


def build_row_emails(
    draft: RowEmailDraft, result: Result, resolver: RecipientResolver
) -> tuple[Payload, str]:
    """One message for each row, filled from that row only, and a note for the user."""
    query = result.get_last_query()
    if query.truncated:
        raise ClarificationNeeded("That result was too long to show whole. Narrow it down first.")
    if not draft.body.strip():
        raise ClarificationNeeded(WHAT_QUESTION)
    records = [dict(zip(query.columns, map(format_cell, row), strict=True)) for row in query.rows]
    reachable = [record for record in records if is_email_address(record.get(draft.column, "").strip())]
    if not reachable:
        raise InvalidDraft(
            f'The result has no column "{draft.column}" with email addresses.',
            "That result has no email addresses. Ask for it again with them included.",
        )
    names = PLACEHOLDER.findall(f"{draft.subject}\n{draft.body}")
    if unknown := [name for name in names if name not in query.columns]:
        raise InvalidDraft(
            f"{{{unknown[0]}}} is not a column of the result.",
            f"That result has no column {unknown[0]}. {WHAT_QUESTION}",
        )
    addresses = [record[draft.column].strip() for record in reachable]
    each: list[JsonValue] = [
        {"to": address, "values": {name: record[name] for name in names}}
        for address, record in zip(addresses, reachable, strict=True)
    ]
    note = f"The addresses are from the column {draft.column}."
    if skipped_count := len(records) - len(reachable):
        note += f" Left out, with no valid address: {skipped_count} of {len(records)} rows."
    return {"to": [*addresses], **_build_headers(draft, resolver), "body": draft.body, "each": each}, note


def build_webhook(draft: WebhookDraft, result: Result | None, resolver: RecipientResolver) -> Payload:
    endpoint = resolver.resolve_endpoint(draft.endpoint)
    queries = result.queries if result else []
    content = result.render_text(include_tables=not any(map(exceeds_inline_limit, queries))) if result else ""
    body: Payload = {"text": join_paragraphs(draft.text.strip(), content)}
    if result and queries:
        body["results"] = result.serialize_queries()
    elif not body["text"]:
        raise ClarificationNeeded(WHAT_QUESTION)
    return {"endpoint": endpoint, "body": body}


def build_file(draft: FileDraft, result: Result | None) -> Payload:
    if report := _build_report_export(draft.file.strip(), result):
        return report
    name = draft.file.strip() or f"result-{datetime.now().astimezone():%Y%m%d-%H%M%S}"
    if not re.search(r"\.[A-Za-z]\w*$", name):
        name += ".csv" if result and result.queries else ".txt"
    if result is None:
        if not draft.text.strip():
            raise InvalidDraft("Give the file a result or text.", "What should the file hold?")
        return {"name": name, "content": f"{draft.text}\n"}
    suffix = PurePosixPath(name).suffix.lower()
    if suffix in TABLE_SUFFIXES:
        return result.build_export(result.get_last_query(), name)
    if suffix == ".json" and result.queries:
        return {"name": name, "content": json.dumps(result.serialize_queries(), ensure_ascii=False, indent=2)}
    if suffix not in TEXT_SUFFIXES:
        raise ClarificationNeeded("Give a file name that ends in .csv, .xlsx, .txt or .md.")
    return {"name": name, "content": f"{join_paragraphs(draft.text.strip(), result.render_text())}\n"}


def build_changes(revision: Revision, action: Action, resolver: RecipientResolver) -> Payload:
    """The fields of `action.payload` that `revision` replaces."""
    changes: Payload = {}
    if "to" in action.payload:  # an email, or a schedule that sends one
        for field, recipients in [("to", revision.to), ("cc", revision.cc), ("bcc", revision.bcc)]:
            # An empty `cc` or `bcc` clears it, whereas an email cannot be without `to`.
            if recipients or (recipients is not None and field != "to"):
                changes[field] = [*resolver.resolve_addresses(recipients)]
        if revision.subject:
            changes["subject" if action.kind == "email" else "title"] = " ".join(revision.subject.split())
    elif "endpoint" in action.payload and revision.to and len(revision.to) == 1:
        changes["endpoint"] = resolver.resolve_endpoint(revision.to[0])
    if revision.file:
        changes |= _rename_file(action, revision.file)
    changes = {field: value for field, value in changes.items() if value != action.payload.get(field, [])}
    if not changes:
        raise _create_redraft_error()
    return changes


def _rename_file(action: Action, name: str) -> Payload:
    match action.kind, action.payload:
        case "file", payload if "content" not in payload or not name.lower().endswith(TABLE_SUFFIXES):
            return {"name": name}
        case "email", {"attachments": [dict() as attachment]} if "document_id" not in attachment:
            return {"attachments": [attachment | {"name": name}]}
    raise _create_redraft_error()


def _create_redraft_error() -> InvalidDraft:
    return InvalidDraft(
        "revise cannot make that change. Withdraw the draft and draft it again.",
        "What should change in the draft? You can also edit it under Review.",
    )
