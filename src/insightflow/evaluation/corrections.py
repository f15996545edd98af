"""Looks up what is currently saved for a reviewed question, so that a second correction starts from it."""

from insightflow.auth.callers import Caller
from insightflow.datasources.service import DataSourceService
from insightflow.evaluation.golden import GoldenQuestionService, normalize_question
from insightflow.schemas.evaluation import Golden
from insightflow.schemas.review import Correction


class SavedCorrections:
    """A snapshot of the verified queries and golden questions that `caller` manages."""

    def __init__(self, caller: Caller, databases: DataSourceService, golden: GoldenQuestionService) -> None:
        self._golden = {
            normalize_question(saved.golden.question): saved.golden for saved in golden.list_questions(caller)
        }
        self._verified: dict[str, dict[str, Correction]] = {}
        for source in databases.list_sources(caller):
            if source.can_manage:
                for pair in databases.semantics.get_teaching(caller, source.name).verified:
                    correction = Correction(question=pair.question, source=source.name, sql=pair.sql)
                    self._verified.setdefault(normalize_question(pair.question), {})[source.name] = correction

    def get_verified(self, question: str, preferred_source: str | None) -> Correction | None:
        by_source = self._verified.get(normalize_question(question), {})
        return by_source.get(preferred_source or "") or next(iter(by_source.values()), None)

    def get_golden(self, question: str) -> Golden | None:
        return self._golden.get(normalize_question(question))
