import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from typing import Literal

import httpx2
import psutil
import pytest
from pydantic import BaseModel

from insightflow.auth.callers import OWNER
from insightflow.db.store import Store
from insightflow.errors import Cancelled, TooLarge, Unavailable
from insightflow.llm.chat import Message, Scope
from insightflow.llm.gateway import LLMGateway
from insightflow.llm.local.prompt_cache import clear_prompt_cache
from insightflow.settings import Settings
from tests.support.models import SMALL_MODEL, send_chat
from tests.support.server import wait_until

pytestmark = pytest.mark.real_model

QUESTION = "What is the capital of France?"
PREFIX = "Answer with the name of one city. " * 12
SMALL = {"model": SMALL_MODEL, "model_threads": 1, "token_budget": 2048}


@pytest.fixture(scope="module")
def embedded(tmp_path_factory):
    settings = Settings(home=tmp_path_factory.mktemp("home"), **SMALL)
    with closing(Store(settings)) as store, closing(LLMGateway(settings, store)) as models:
        models.get_prompt_budget("writer", 1)
        yield models


def list_engine_processes(parent=None):
    children = psutil.Process(parent).children()
    alive = [child for child in children if child.status() != psutil.STATUS_ZOMBIE]
    return [child for child in alive if "insightflow.llm.local.child" in child.cmdline()]


def test_a_downloaded_and_converted_model_answers_and_caches_the_prompt(embedded):
    assert "Paris" in send_chat(embedded, QUESTION).text
    again = send_chat(embedded, QUESTION)
    assert again.cached_tokens >= again.prompt_tokens - 1 > 20


def test_grammar_logprobs_and_schema_work_together_with_the_engine(embedded):
    reply = send_chat(embedded, QUESTION, grammar='root ::= " Lyon" | " Nice"', logprobs=True)
    assert reply.text in (" Lyon", " Nice")
    assert reply.logprobs[0][1] < 0

    class City(BaseModel):
        name: Literal["Paris"]
        country: Literal["France"]

    city = embedded.generate_structured(
        "writer", [Message("user", QUESTION)], City, Scope(OWNER), max_tokens=40
    )
    assert city == City(name="Paris", country="France")


def test_each_agents_instructions_stay_cached_while_agents_alternate(embedded):
    def call(instructions, evidence):
        messages = [Message("system", instructions * 8), Message("user", evidence * 150)]
        return embedded.chat("writer", messages, Scope(OWNER), max_tokens=1)

    call("Quote the passage. ", "one ")
    call("Write a query. ", "two ")
    assert call("Quote the passage. ", "three ").cached_tokens > 32


def ask_with_prefix(models, prefix, question=QUESTION):
    messages = [Message("system", prefix), Message("user", question)]
    return models.chat("writer", messages, Scope(OWNER), max_tokens=5)


def list_saved_states(settings):
    return [path for path in settings.home.glob("prompt-cache/*") if not path.suffix]


def test_a_prefix_is_saved_without_the_question_and_restored_after_a_restart(create_gateway, settings):
    with closing(create_gateway(**SMALL)) as first:
        cold = ask_with_prefix(first, PREFIX)
    [path] = list_saved_states(settings)
    assert path.parent.stat().st_mode & 0o777 == 0o700
    assert cold.cached_tokens < 5

    with closing(create_gateway(**SMALL)) as second:
        warm = ask_with_prefix(second, PREFIX)
    assert warm.text == cold.text
    assert 96 < warm.cached_tokens < warm.prompt_tokens - 7  # the question's tokens were not saved

    path.write_bytes(path.read_bytes()[:5000])
    with closing(create_gateway(**SMALL)) as third:
        assert ask_with_prefix(third, PREFIX).text == cold.text
    assert path.stat().st_size > 5000


def test_prefixes_that_share_their_start_and_outnumber_the_slots_stay_cached(create_gateway, settings):
    models = create_gateway(**SMALL)
    prefixes = [f"{PREFIX}{word * 20}" for word in ("red ", "green ", "blue ", "black ", "white ")]
    for prefix in prefixes:
        models.warm_prefix("writer", [Message("system", prefix)])
    wait_until(lambda: len(list_saved_states(settings)) == len(prefixes), 300)
    for prefix in prefixes:
        reply = ask_with_prefix(models, prefix)
        assert reply.prompt_tokens - reply.cached_tokens < 16
    clear_prompt_cache(settings.home)
    assert list_saved_states(settings) == []


def test_a_prompt_past_the_window_is_refused(embedded):
    with pytest.raises(TooLarge):
        send_chat(embedded, "1 " * 1500)


def test_a_cancelled_call_frees_the_model(embedded):
    scope = Scope(OWNER)
    with pytest.raises(Cancelled):
        send_chat(
            embedded,
            scope=scope,
            max_tokens=1500,
            grammar='root ::= "a " root',
            on_text=lambda _: scope.cancelled.set(),
        )
    assert "Paris" in send_chat(embedded, QUESTION).text


def test_the_child_listens_on_loopback_and_needs_its_key(embedded):
    [child] = list_engine_processes()
    [(host, port)] = [each.laddr for each in child.net_connections() if each.status == psutil.CONN_LISTEN]
    assert host == "127.0.0.1"
    response = httpx2.post(f"http://{host}:{port}/completion", json={"prompt": "a"}, trust_env=False)
    assert response.status_code == 401


def test_a_child_that_dies_costs_one_reply_at_most(embedded):
    [child] = list_engine_processes()
    with pytest.raises(Unavailable, match="process died"):
        send_chat(embedded, max_tokens=1500, grammar='root ::= "a " root', on_text=lambda _: child.kill())
    assert "Paris" in send_chat(embedded, QUESTION).text
    list_engine_processes()[0].kill()
    with ThreadPoolExecutor() as pool:
        assert all("Paris" in reply.text for reply in pool.map(send_chat, [embedded] * 2, [QUESTION] * 2))
    assert len(list_engine_processes()) == 1


def test_a_child_that_hangs_is_replaced(embedded, monkeypatch):
    [child] = list_engine_processes()
    monkeypatch.setattr(embedded.registry.get_chat("writer").get_model()._server._transport, "_timeout", 0.3)
    child.suspend()
    with pytest.raises(Unavailable, match="did not finish"):
        send_chat(embedded, QUESTION)
    assert "Paris" in send_chat(embedded, QUESTION).text


def test_the_child_exits_when_its_parent_is_killed(embedded):
    program = (
        "from insightflow.llm.registry import ModelRegistry, Settings;"
        f"model = ModelRegistry(Settings(**{SMALL})).get_chat('writer').get_model();"
        "print(flush=True); input()"
    )
    with subprocess.Popen([sys.executable, "-c", program], stdin=-1, stdout=-1) as parent:
        parent.stdout.readline()
        [child] = list_engine_processes(parent.pid)
        parent.kill()
    for _ in range(100):  # an orphan stays a zombie where nothing reaps it
        if psutil.wait_procs([child], 0.1)[0] or child.status() == psutil.STATUS_ZOMBIE:
            return
    pytest.fail("The child outlived its parent.")


def test_a_damaged_file_is_named(create_gateway, tmp_path):
    (tmp_path / "cut.gguf").write_bytes(b"GGUF\3\0\0\0")
    with pytest.raises(Unavailable, match=r"Cannot load .*cut\.gguf"):
        send_chat(create_gateway(model=str(tmp_path / "cut.gguf")))
