from threading import Thread

import numpy as np
import pytest

from insightflow.errors import Unavailable
from insightflow.llm.priority import PriorityGate
from tests.support.models import MINILM
from tests.support.scripted import DIMENSIONS, Fail


def test_vectors_are_unit_length_and_keep_their_order(models):
    embedder = models.get_embedder()
    texts = [f"{'long ' * (n % 7)}word{n}" for n in range(40)]
    vectors = embedder.embed_passages(texts)
    assert vectors.shape == (40, DIMENSIONS)
    assert vectors.dtype == np.float32
    assert np.allclose(np.linalg.norm(vectors, axis=1), 1)
    assert np.allclose(vectors, [embedder.embed_query(text) for text in texts])
    assert embedder.embed_passages([]).shape == (0, DIMENSIONS)


def test_the_end_of_an_overlong_text_is_not_lost(models, scripted):
    embedder = models.get_embedder()
    text = "start " * 1000 + "end " * 1000
    vector = embedder.embed_query(text)
    assert "".join(sorted(scripted.embedded[0], reverse=True)).split().count("end") == 1000
    assert max(map(embedder.count_tokens, scripted.embedded[0])) <= embedder.window
    assert vector @ embedder.embed_query("end") > 0.3


def test_nomic_gets_its_prefixes_and_ollama_may_not_truncate(create_gateway, ollama):
    embedder = create_gateway(
        embedding_model="ollama:nomic-embed-text", embedding_url=ollama.origin
    ).get_embedder()
    assert embedder.name == "ollama:nomic-embed-text@abababababab"
    embedder.embed_query("a")
    assert ollama.bodies["/api/embed"]["input"] == ["search_query: a"]
    embedder.embed_passages(["b"])
    assert ollama.bodies["/api/embed"]["input"] == ["search_document: b"]
    assert ollama.bodies["/api/embed"]["truncate"] is False


def test_a_batch_that_comes_back_as_one_vector_is_an_error(models, scripted):
    scripted.on_embed = lambda texts: texts.pop()
    with pytest.raises(Unavailable, match="one vector for each"):
        models.get_embedder().embed_passages(["a", "b"])


def test_a_failing_embedding_server_is_an_error(models, scripted):
    scripted.on_embed = lambda texts: Fail(400, "no embeddings here")
    with pytest.raises(Unavailable, match="no embeddings here"):
        models.get_embedder().embed_query("a")


def test_background_work_waits_for_a_question_with_a_timeout():
    priority = PriorityGate()
    background = Thread(target=priority.wait_until_idle)
    with priority.track_question():
        background.start()
        priority.wait_until_idle(0.1)
        assert background.is_alive()
    background.join(10)
    assert not background.is_alive()


@pytest.mark.real_model
def test_minilm_ranks_by_meaning(create_gateway):
    embedder = create_gateway(embedding_model=MINILM).get_embedder()
    passages = embedder.embed_passages(["Invoices are due in thirty days.", "The cat sleeps on the sofa."])
    assert (passages @ embedder.embed_query("When must a bill be paid?")).argmax() == 0
    assert embedder.dimensions == 384
    assert embedder.window == 254
    assert embedder.count_tokens("hello " * 900) == 900
    assert embedder.name.startswith(f"{MINILM}@")
