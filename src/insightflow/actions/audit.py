"""Reads and exports the audit log."""

from collections.abc import Iterator
from typing import Literal

from insightflow.actions.repository.audit import list_audit_entries
from insightflow.auth.callers import Caller
from insightflow.datasources.exports import encode_csv
from insightflow.db.store import Store
from insightflow.schemas.actions import AuditEntry

PAGE_SIZE = 200


class AuditLog:
    def __init__(self, store: Store) -> None:
        self._store = store

    def list_entries(
        self,
        caller: Caller,
        *,
        action_id: str | None = None,
        after: int = 0,
        before: int | None = None,
        newest_first: bool = False,
        limit: int = PAGE_SIZE,
    ) -> list[AuditEntry]:
        caller.require_admin("read the audit log")
        with self._store.read() as connection:
            return list_audit_entries(
                connection,
                caller,
                action_id=action_id,
                after=after,
                before=before,
                newest_first=newest_first,
                limit=limit,
            )

    def export_entries(self, caller: Caller, format: Literal["jsonl", "csv"]) -> Iterator[bytes]:
        # The first page is read eagerly, so that an authorization error precedes the response headers.
        entries = self._iter_entries(caller, self.list_entries(caller))
        if format == "jsonl":
            return (f"{entry.model_dump_json()}\n".encode() for entry in entries)
        rows = (list(entry.model_dump().values()) for entry in entries)
        return encode_csv(list(AuditEntry.model_fields), rows)

    def _iter_entries(self, caller: Caller, page: list[AuditEntry]) -> Iterator[AuditEntry]:
        while page:
            yield from page
            page = self.list_entries(caller, after=page[-1].id)
