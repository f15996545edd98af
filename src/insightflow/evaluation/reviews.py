"""Users mark answers right or wrong. Admins convert the marks into verified queries and golden questions."""

from datetime import timedelta

from insightflow.auth.callers import Caller
from insightflow.conversations.repository.evidence import NewNames, find_new_names
from insightflow.conversations.service import ConversationService
from insightflow.conversations.source_names import rename_sources
from insightflow.datasources.service import DataSourceService
from insightflow.db.store import Store
from insightflow.db.tables.base import now
from insightflow.errors import InvalidInput, NotFound
from insightflow.evaluation.corrections import SavedCorrections
from insightflow.evaluation.golden import GoldenQuestionService, normalize_question
from insightflow.evaluation.repository import reviews
from insightflow.evaluation.service import MAX_STORED_ROWS, EvaluationService
from insightflow.schemas.conversations import Mark
from insightflow.schemas.databases import VerifiedLesson
from insightflow.schemas.evaluation import Golden
from insightflow.schemas.review import Correction, DeletedReview, Review

DELETED_REVIEW_PERIOD = timedelta(days=30)


class ReviewService:
    def __init__(
        self,
        store: Store,
        conversations: ConversationService,
        databases: DataSourceService,
        evaluations: EvaluationService,
        golden: GoldenQuestionService,
    ) -> None:
        self._store, self._conversations, self._databases = store, conversations, databases
        self._evaluations, self._golden = evaluations, golden

    def mark_answer(self, caller: Caller, turn_id: str, mark: Mark) -> Mark:
        """Marking an answer again reopens its review."""
        self._conversations.get_answer(caller, turn_id)
        with self._store.write() as connection:
            reviews.upsert_mark(connection, self._store, turn_id, mark)
        return mark

    def unmark_answer(self, caller: Caller, turn_id: str) -> None:
        self._conversations.get_answer(caller, turn_id)
        with self._store.write() as connection:
            reviews.delete_mark(connection, turn_id)

    def is_reviewable(self, caller: Caller, turn_id: str) -> bool:
        self._conversations.get_answer(caller, turn_id)
        with self._store.read() as connection:
            return reviews.is_reviewable(connection, turn_id)

    def list_reviews(
        self, caller: Caller, *, closed: bool, limit: int, offset: int, marked_by: str | None = None
    ) -> list[Review]:
        caller.require_admin("review answers")
        with self._store.read() as connection:
            rows = reviews.list_reviews(
                connection, caller, closed=closed, marked_by=marked_by, limit=limit, offset=offset
            )
        return self._build_reviews(caller, rows)

    def list_deleted(self, caller: Caller, limit: int) -> list[DeletedReview]:
        caller.require_admin("review answers")
        with self._store.read() as connection:
            return reviews.list_deleted_reviews(connection, now() - DELETED_REVIEW_PERIOD, limit)

    def set_closed(self, caller: Caller, turn_id: str, closed: bool) -> Review:
        self._get_row(caller, turn_id)
        return self._update_review(caller, turn_id, closed=closed)

    def save_verified(self, caller: Caller, turn_id: str, correction: Correction) -> Review:
        self._get_row(caller, turn_id)
        if not (normalized := normalize_question(correction.question)):
            raise InvalidInput("The question is empty.")
        with self._store.locks.acquire("verified queries"):
            teaching = self._databases.semantics.get_teaching(caller, correction.source)
            others = [pair for pair in teaching.verified if normalize_question(pair.question) != normalized]
            teaching.verified = [*others, VerifiedLesson(question=correction.question, sql=correction.sql)]
            self._databases.semantics.set_teaching(caller, correction.source, teaching)
        saved = {"saved_question": correction.question, "saved_source": correction.source}
        return self._update_review(caller, turn_id, closed=True, verified=True, **saved)

    def save_golden(self, caller: Caller, turn_id: str, golden: Golden) -> Review:
        self._get_row(caller, turn_id)
        self._evaluations.get_expected_rows(caller, golden)
        self._golden.add_question(caller, golden)
        return self._update_review(caller, turn_id, closed=True, golden=True, saved_question=golden.question)

    def _update_review(self, caller: Caller, turn_id: str, **values: bool | str) -> Review:
        with self._store.write() as connection:
            reviews.update_mark(connection, turn_id, **values)
        return self._build_reviews(caller, [self._get_row(caller, turn_id)])[0]

    def _get_row(self, caller: Caller, turn_id: str) -> reviews.ReviewRow:
        caller.require_admin("review answers")
        with self._store.read() as connection:
            row = reviews.find_review(connection, caller, turn_id)
        if row is None:
            raise NotFound("That answer has no mark. It was taken back, or the conversation was deleted.")
        return row

    def _build_reviews(self, caller: Caller, rows: list[reviews.ReviewRow]) -> list[Review]:
        with self._store.read() as connection:
            new_names = find_new_names(connection, [row.review.turn_id for row in rows])
        corrections = SavedCorrections(caller, self._databases, self._golden)
        return [_build_review(row, corrections, new_names[row.review.turn_id]) for row in rows]


def _build_review(row: reviews.ReviewRow, corrections: SavedCorrections, new_names: NewNames) -> Review:
    review = row.review
    review.answer = rename_sources(review.answer, new_names).truncate_rows(MAX_STORED_ROWS)
    review.answer.memories = []  # a mark shares the answer with admins, but not its owner's memories
    question = row.saved_question or review.question
    source = row.saved_source or next((query.source for query in review.answer.queries), None)
    review.saved_query = corrections.get_verified(question, source)
    review.saved_golden = corrections.get_golden(question)
    return review
