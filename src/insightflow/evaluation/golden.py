"""The golden questions that admins have saved."""

from hashlib import sha256

import yaml

from insightflow.auth.callers import Caller
from insightflow.datasources.repository import SourceRepository
from insightflow.db.store import Store
from insightflow.errors import Conflict, NotFound
from insightflow.evaluation.repository.golden import (
    delete_golden_question,
    list_golden_questions,
    upsert_golden_question,
)
from insightflow.schemas.evaluation import MAX_QUESTIONS, Golden, GoldenSet
from insightflow.schemas.review import SavedGolden

_SET_NAME = "reviewed questions"


def normalize_question(question: str) -> str:
    """Normalize case, whitespace and trailing punctuation."""
    return " ".join(question.casefold().split()).rstrip("?. ")


class GoldenQuestionService:
    def __init__(self, store: Store) -> None:
        self._store = store

    def list_questions(self, caller: Caller) -> list[SavedGolden]:
        caller.require_admin("see the golden questions")
        with self._store.read() as connection:
            return list_golden_questions(connection)

    def add_question(self, caller: Caller, golden: Golden) -> None:
        key = sha256(normalize_question(golden.question).encode()).hexdigest()[:32]
        if sum(each.id != key for each in self.list_questions(caller)) >= MAX_QUESTIONS:
            raise Conflict(f"There are already {MAX_QUESTIONS:,} golden questions. Remove one first.")
        records = SourceRepository(self._store)
        names = filter(None, [golden.source, *(golden.sources or ())])
        source_ids = {name: record.id for name in names if (record := records.find_by_name(name, caller))}
        with self._store.write() as connection:
            upsert_golden_question(connection, self._store, key, golden, source_ids)

    def remove_question(self, caller: Caller, golden_id: str) -> None:
        caller.require_admin("remove a golden question")
        with self._store.write() as connection:
            if not delete_golden_question(connection, golden_id):
                raise NotFound("There is no such golden question.")

    def get_golden_set(self, caller: Caller) -> GoldenSet:
        if questions := [each.golden for each in self.list_questions(caller)]:
            return GoldenSet(name=_SET_NAME, questions=questions)
        raise NotFound("No golden question has been saved yet. Save one from the review list.")

    def export_yaml(self, caller: Caller) -> str:
        fields = self.get_golden_set(caller).model_dump(mode="json", exclude_defaults=True)
        return yaml.safe_dump(fields, allow_unicode=True, sort_keys=False)
