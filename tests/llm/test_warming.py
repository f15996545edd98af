import pytest
import sqlalchemy as sa

from insightflow.db.tables.models import model_calls
from insightflow.llm.chat import Message
from insightflow.llm.llama_cpp import LlamaCppChat
from insightflow.llm.targets import Target
from insightflow.llm.transport import Transport
from insightflow.settings.models import AgentModel
from tests.support.models import FakeLlamaServer
from tests.support.scripted import Fail, Stall
from tests.support.server import wait_until

OPENING = [Message("system", "Write SQL."), Message("user", "How many?"), Message("assistant", "SELECT 1")]


@pytest.fixture
def llama():
    with FakeLlamaServer() as server:
        yield server


def test_a_local_server_processes_the_prefix_and_no_call_is_logged(create_gateway, llama, store):
    models = create_gateway(model_url=llama.url)
    llama.reply(Fail(), "a")
    models.warm_prefix("analyst", OPENING)
    models.warm_prefix("analyst", OPENING)  # the fault before it stops nothing
    wait_until(lambda: len(llama.requests) == 2)
    assert llama.prompts[1] == "Write SQL.\nHow many?\nSELECT 1\n?"
    assert llama.requests[1]["max_tokens"] == 1
    with store.read() as connection:
        assert connection.scalar(sa.select(sa.func.count()).select_from(model_calls)) == 0


def test_warmup_yields_to_a_question_and_resumes_afterwards(create_gateway, llama):
    models = create_gateway(model_url=llama.url)
    llama.reply(stall := Stall(), "a")
    models.warm_prefix("analyst", OPENING)
    assert stall.reached.wait(10)
    with models.priority.track_question():
        assert llama.client_disconnected.wait(10)
        assert len(llama.requests) == 1
    wait_until(lambda: len(llama.requests) == 2)


def test_a_server_that_may_be_hosted_is_sent_nothing(create_gateway, scripted, llama, ollama):
    ollama.installed.add("big:cloud")
    models = create_gateway(
        agents={
            "critic": AgentModel(model="ollama:big:cloud", url=ollama.origin),
            "writer": AgentModel(url=llama.url),
        }
    )
    llama.reply("a")
    for agent in ("analyst", "critic", "writer"):  # they are warmed in order
        models.warm_prefix(agent, OPENING)
    wait_until(lambda: llama.requests)
    assert scripted.requests == []
    assert "/api/chat" not in ollama.bodies


def test_llama_server_on_another_machine_is_not_local(settings, monkeypatch):
    monkeypatch.setattr(Transport, "probe_route", lambda *_: {})
    with Transport("http://models.example/v1", None, settings) as transport:
        assert not LlamaCppChat(Target("openai", "any"), transport, {}).capabilities.is_local
