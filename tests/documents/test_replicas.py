"""Two server processes on one PostgreSQL store, one index and one home."""

import pytest

from tests.support.documents import build_sections
from tests.support.qdrant import FakeQdrant
from tests.support.scripted import ScriptedModel, Stall
from tests.support.server import ServerProcess, wait_until


@pytest.fixture(scope="module")
def model():
    with ScriptedModel() as model:
        model.listed.append({"id": "another"})
        yield model


@pytest.fixture(scope="module")
def qdrant():
    with FakeQdrant() as qdrant:
        yield qdrant


@pytest.fixture(scope="module")
def replica(tmp_path_factory, postgres, model, qdrant):
    home = tmp_path_factory.mktemp("home")
    env = model.env | {
        "INSIGHTFLOW_DATABASE_URL": postgres.create_database(),
        "INSIGHTFLOW_QDRANT_URL": qdrant.url,
        "INSIGHTFLOW_TAKEOVER_SECONDS": "3",
    }
    return lambda **changes: ServerProcess(home, env | changes)


@pytest.fixture(scope="module")
def first(replica):
    with replica() as first:
        yield first


def search_texts(server, query, source):
    hits = server.call("POST", "search", json={"query": query, "sources": [source]})["hits"]
    return [hit["text"] for hit in hits]


def get_status(server, name):
    return server.call("GET", f"documents/{name}")["status"]


def test_a_change_on_one_replica_is_visible_on_the_other(first, replica, qdrant):
    def rows(server):
        return server.call("POST", "sources/staff/query", json={"sql": "SELECT * FROM staff"})["rows"]

    with replica() as second:
        first.add_document("staff.csv", "name,phone\nAna,555-0101\n")
        assert rows(second) == [["Ana", "555-0101"]]
        assert search_texts(second, "Ana", "staff.csv") == ["Ana | 555-0101"]
        teaching = {"tables": {"staff": {"columns": {"phone": {"hidden": True}}}}}
        first.call("PUT", "sources/staff/teaching", json=teaching)
        assert search_texts(second, "Ana", "staff.csv") in ([], ["Ana"])
        assert rows(second) == [["Ana"]]

        second.add_document("staff.csv", "name,phone\nBo,555-0102\n")
        assert rows(first) == [["Bo"]]
        assert search_texts(first, "Bo", "staff.csv") == ["Bo"]
        first.call("DELETE", "documents/staff.csv")
        assert second.call("GET", "sources") == []

        schedule = {"topic": "ferries", "start": "2999-01-01T00:00:00Z"}
        assert second.http.post("digest-schedules", json=schedule).status_code == 403
        first.call("PATCH", "settings", json={"values": {"web_search": "searxng", "searxng_url": qdrant.url}})
        wait_until(lambda: second.http.post("digest-schedules", json=schedule).is_success)


def test_a_new_replica_takes_over_a_job_only_after_its_worker_is_killed(first, replica, model, tmp_path):
    def embedded():
        return sum("marker" in text for batch in model.embedded for text in batch)

    stall, directory = Stall(), tmp_path / "policies"
    directory.mkdir()
    first.call("POST", "watches", json={"path": str(directory)})
    model.on_embed = lambda batch: stall if any("m70x" in text for text in batch) else None
    first.call("POST", "documents", files={"file": ("rules.md", build_sections(100).encode())})
    assert stall.reached.wait(60)
    model.on_embed, model.embedded = lambda batch: None, []
    with replica() as second:
        second.add_document("vans.txt", "Vans are blue")
        assert get_status(second, "rules.md") == "searchable"
        assert embedded() == 0

        first.kill()
        wait_until(lambda: get_status(second, "rules.md") == "complete")
        assert embedded() == 100 - 64
        (directory / "gate.txt").write_text("The gate code is 4417")
        wait_until(lambda: search_texts(second, "4417", "policies") == ["The gate code is 4417"])


def test_the_last_to_start_decides_the_embedding_model_and_the_other_still_answers(replica, qdrant):
    def collections():
        return {collection.name for collection in qdrant.local.get_collections().collections}

    with replica() as old:
        old.add_document("tyres.txt", "Tyres cost 410")
        before = collections()
        with replica(INSIGHTFLOW_EMBEDDING_MODEL="openai:another") as new:
            after = wait_until(lambda: not (now := collections()) & before and now)
            old.add_document("oil.txt", "Oil costs 35")
            assert (
                search_texts(old, "oil", "oil.txt") == search_texts(new, "oil", "oil.txt") == ["Oil costs 35"]
            )
            assert collections() == after
            assert search_texts(old, "tyres", "tyres.txt") == ["Tyres cost 410"]
