"""Models follow settings that change while the server runs."""

from insightflow.auth.callers import OWNER
from insightflow.llm.chat import Message, Scope
from insightflow.settings.models import AgentModel
from tests.support.scripted import ScriptedModel


def get_reply(models, agent):
    return models.chat(agent, [Message("user", "Hello")], Scope(OWNER), max_tokens=8).text


def test_only_the_models_that_changed_are_replaced(models, settings, scripted):
    scripted.reply_when("", "first")
    main, embedding = models.registry.get_chat("writer"), models.registry.embedding
    with ScriptedModel().reply_when("", "second") as other:
        settings.agents = {"analyst": AgentModel(model="openai:other", url=other.url)}
        models.reload_settings()
        assert get_reply(models, "writer") == "first"
        assert get_reply(models, "analyst") == "second"
        assert models.registry.get_chat("writer") is main

        settings.agents, settings.model_url = {}, other.url
        models.reload_settings()
        assert get_reply(models, "writer") == "second"
        assert models.registry.handles == [models.registry.get_chat("analyst"), embedding]
