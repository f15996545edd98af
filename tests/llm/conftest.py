from contextlib import ExitStack, closing

import pytest
from huggingface_hub import constants

from insightflow.llm.gateway import LLMGateway
from insightflow.settings import Settings
from tests.support.models import FakeHub, FakeOllama


@pytest.fixture
def create_gateway(settings, store, scripted):
    """A gateway whose settings differ from the scripted ones."""
    with ExitStack() as stack:
        yield lambda **changes: stack.enter_context(
            closing(LLMGateway(Settings(home=settings.home, **scripted.settings | changes), store))
        )


@pytest.fixture
def ollama():
    with FakeOllama() as server:
        yield server


@pytest.fixture
def model_cache(monkeypatch, tmp_path):
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "cache/hub"))
    monkeypatch.setattr("huggingface_hub.utils._cache_assets.HF_ASSETS_CACHE", str(tmp_path / "cache/assets"))
    return tmp_path / "cache"


@pytest.fixture
def hub(monkeypatch, model_cache):
    with FakeHub() as server:
        monkeypatch.setattr(constants, "ENDPOINT", server.origin)
        template = server.origin + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
        yield server
