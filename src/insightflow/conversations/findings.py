"""The specialists' findings, stored outside the turn's checkpoints until the turn ends."""

from insightflow.agents.base import Finding
from insightflow.conversations.repository import turns
from insightflow.db.store import Store
from insightflow.db.tables.base import new_id


class StoredFindings:
    def __init__(self, store: Store, turn_id: str) -> None:
        self._store, self._turn_id = store, turn_id
        self._cache: dict[str, Finding] = {}

    def save_finding(self, finding: Finding) -> str:
        key = new_id()
        with self._store.write() as connection:
            turns.insert_finding(connection, self._turn_id, key, finding)
        self._cache[key] = finding
        return key

    def __getitem__(self, key: str) -> Finding:
        if key not in self._cache:
            with self._store.read() as connection:
                self._cache[key] = turns.get_finding(connection, key)
        return self._cache[key]
