import pytest

from insightflow.agents.base import Run, Task
from insightflow.agents.librarian import Librarian
from insightflow.auth.callers import OWNER
from insightflow.documents.search import SearchService
from insightflow.llm.chat import Scope
from tests.support.documents import DocumentHarness


@pytest.fixture
def harness(settings):
    harness = DocumentHarness(settings).open()
    yield harness
    harness.close()


@pytest.fixture
def events():
    return []


@pytest.fixture
def used_document_ids():
    return set()


@pytest.fixture
def run(events, used_document_ids):
    return Run(
        Scope(OWNER), emit=events.append, on_evidence=lambda use: used_document_ids.update(use.documents)
    )


@pytest.fixture
def ask_librarian(harness, run):
    search = SearchService(harness.settings, harness.models, harness.index, harness.documents)
    librarian = Librarian(harness.settings, harness.models, search, harness.documents)
    return lambda question, **fields: librarian.answer_task(Task(question, **fields), run)
