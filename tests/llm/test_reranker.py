import pytest

from insightflow.errors import InvalidInput, Unavailable
from insightflow.llm.reranking import reranker as module
from insightflow.llm.reranking.reranker import Reranker
from insightflow.settings import Settings


@pytest.mark.real_model
def test_the_default_tells_an_answer_from_a_text_on_the_same_topic():
    reranker = Reranker(Settings())
    texts = ["The depot is painted green.", "Doors at the depot are unlocked from 6 am.", "depot " * 2000]
    topical, answering, long = reranker.score_texts("When does the depot open?", texts)
    assert answering > max(topical, long) + 5
    assert reranker.score_texts("三码是什么", texts) is None


def test_off_gives_no_scores():
    assert Reranker(Settings(reranker="off")).score_texts("When?", ["Now."]) is None


def test_a_default_that_cannot_be_fetched_is_skipped_and_not_retried_on_every_search(monkeypatch, caplog):
    def offline(settings, report):
        raise Unavailable("Cannot download it.")

    monkeypatch.setattr(module, "fetch_reranker", offline)
    reranker = Reranker(Settings())
    assert [reranker.score_texts("When?", ["Now."]) for _ in range(2)] == [None, None]
    assert caplog.text.count("Cannot download it.") == 1


def test_a_reranker_that_the_user_named_is_never_dropped(tmp_path):
    reranker = Reranker(Settings(reranker=str(tmp_path)))
    with pytest.raises(InvalidInput, match=r"must hold config\.json"):
        reranker.load_model()
    for name in ("config.json", "tokenizer.json", "model.safetensors"):
        (tmp_path / name).write_text("{}")
    with pytest.raises(InvalidInput, match="not a BERT cross-encoder"):
        reranker.load_model()


@pytest.mark.real_model
def test_it_scores_the_same_where_its_graph_cannot_be_cached(monkeypatch, tmp_path):
    pairs = "When does the depot open?", ["At 6 am.", "It is green."]
    usual = Reranker(Settings()).score_texts(*pairs)
    monkeypatch.setattr(
        "insightflow.llm.reranking.cross_encoder.cached_assets_path", lambda *_: tmp_path / "gone"
    )
    assert Reranker(Settings()).score_texts(*pairs) == usual
