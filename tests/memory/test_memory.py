import pytest

from insightflow.auth.callers import OWNER, Caller
from insightflow.errors import InvalidInput, NotFound, TooLarge
from insightflow.llm.chat import Scope
from insightflow.memory import service
from tests.support.scripted import Fail

EUROS, NET, DOLLARS = "Our prices are in euros", "Our prices are net of VAT", "Our prices are in dollars"


@pytest.fixture
def memories(app, server):
    return app.services.memories


def add_memories(memories, *texts, caller=OWNER):
    return [memories.add_memory(caller, text, Scope(caller)) for text in texts]


def get_texts(memories):
    return [memory.text for memory in memories]


def test_statements_on_one_subject_are_both_kept_unless_the_model_replaces_one(memories, scripted):
    add_memories(memories, EUROS, NET, NET)
    assert get_texts(memories.recall_memories(OWNER, "unrelated", 1000)) == [EUROS, NET]
    [prompt] = scripted.auxiliary["memory"].prompts
    assert prompt.endswith(f"Saved:\n1. {EUROS}\n\nNew: {NET}")


def test_a_replacement_is_reported_and_can_be_undone(memories, server, scripted):
    add_memories(memories, EUROS, NET)
    scripted.auxiliary["memory"].reply({"replaces": [1, 0, 7]})
    [message] = add_memories(memories, DOLLARS)
    assert f"It replaces: {EUROS}" in message
    newest, other = server.call("GET", "memories")
    assert newest["replaces"] == [EUROS]
    assert other["text"] == NET

    [restored] = server.call("POST", f"memories/{newest['id']}/undo")
    assert restored["text"] == EUROS
    assert server.call("POST", f"memories/{newest['id']}/undo") == []
    assert set(get_texts(memories.list_memories(OWNER))) == {EUROS, NET, DOLLARS}


def test_a_failed_model_call_replaces_nothing(memories, scripted):
    scripted.auxiliary["memory"].reply(Fail())
    add_memories(memories, EUROS, DOLLARS)
    assert get_texts(memories.list_memories(OWNER)) == [DOLLARS, EUROS]


def test_over_the_token_budget_the_best_ranked_memory_is_recalled(memories, server):
    add_memories(memories, "Parcels go by rail", "Our year starts in April", EUROS)
    [recalled] = memories.recall_memories(OWNER, "Which month starts the year?", 7)
    assert recalled.text == "Our year starts in April"

    server.call("PATCH", f"memories/{recalled.id}", json={"text": "Vans are blue"})
    assert get_texts(memories.recall_memories(OWNER, "Which vans?", 5)) == ["Vans are blue"]
    server.call("DELETE", f"memories/{recalled.id}")
    assert "Vans are blue" not in get_texts(memories.recall_memories(OWNER, "Which vans?", 7))


def test_memories_are_private(memories):
    other = Caller("other")
    add_memories(memories, EUROS)
    [own] = memories.list_memories(OWNER)
    assert memories.recall_memories(other, EUROS, 1000) == []
    with pytest.raises(NotFound):
        memories.delete_memory(other, own.id)
    with pytest.raises(NotFound):
        memories.undo_replacement(other, own.id)


def test_secrets_and_text_over_the_limits_are_refused(memories, monkeypatch):
    monkeypatch.setattr(service, "MAX_MEMORY_COUNT", 1)
    with pytest.raises(InvalidInput, match="will not keep it"):
        add_memories(memories, "My card is 4111 1111 1111 1111")
    with pytest.raises(TooLarge, match="500 characters"):
        add_memories(memories, "word " * 101)
    with pytest.raises(TooLarge, match="Delete some first"):
        add_memories(memories, EUROS, NET)
    assert get_texts(memories.list_memories(OWNER)) == [EUROS]
