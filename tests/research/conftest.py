import pytest

from insightflow.agents.critic import Critic
from insightflow.agents.researcher.agent import Researcher
from insightflow.llm.reranking.reranker import Reranker
from insightflow.research.service import WebSearchService
from insightflow.settings import Settings
from tests.support.research import FakeSearchProvider, FakeWeb


@pytest.fixture
def provider():
    with FakeSearchProvider() as provider:
        yield provider


@pytest.fixture
def web():
    return FakeWeb()


@pytest.fixture
def settings(tmp_path, scripted, provider):
    return Settings(home=tmp_path / "home", **scripted.settings, **provider.settings)


@pytest.fixture
def research(settings, web):
    return WebSearchService(settings, web.create_fetcher(settings))


@pytest.fixture
def researcher(settings, models, research):
    return Researcher(settings, models, research, Reranker(settings), Critic(settings, models))
