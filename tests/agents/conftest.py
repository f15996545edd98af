from types import SimpleNamespace

import pytest

from insightflow.agents.analyst import Analyst
from insightflow.agents.librarian import Librarian
from insightflow.agents.researcher.agent import Researcher
from insightflow.research.service import WebSearchService
from tests.support.shop import POLICY, create_shop
from tests.support.stub_agents import NOT_FOUND_FINDING, StubAgent


@pytest.fixture(scope="module")
def populated_server(model_and_server, tmp_path_factory):
    """The module's server, with the databases `shop` and `archive` and the document `policy.md`."""
    server = model_and_server[1]
    for name in ("shop", "archive"):
        server.connect(name, create_shop(tmp_path_factory.mktemp(name)))
    server.add_document("policy.md", POLICY)
    return server


@pytest.fixture
def model(model_and_server):
    """The module's scripted model, with its request records cleared."""
    model = model_and_server[0]
    model.requests.clear()
    for call in model.auxiliary.values():
        call.requests.clear()
        call.queue.clear()
    return model


@pytest.fixture
def stub_agents(monkeypatch):
    """Stubs for the specialists. Each finds nothing until a test gives it replies."""
    stubs = {
        kind.name: StubAgent(kind.name).set_replies(NOT_FOUND_FINDING)
        for kind in (Analyst, Librarian, Researcher)
    }
    for kind in (Analyst, Librarian, Researcher):
        monkeypatch.setattr(kind, "answer_task", stubs[kind.name].answer_task)
    return SimpleNamespace(**stubs)


@pytest.fixture
def web_enabled(monkeypatch):
    monkeypatch.setattr(
        WebSearchService, "is_enabled", property(lambda self: True, lambda self, value: None), raising=False
    )
