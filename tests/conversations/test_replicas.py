"""Two replicas and a worker. A turn begins on the replica that accepts it."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from benchmarks.load.faults import crash_postgres, kill_first_replica
from benchmarks.load.run import run_load_test
from tests.support.cluster import Cluster
from tests.support.scripted import Stall
from tests.support.server import read_until, wait_until

POEM = "Write a poem about rain."


@pytest.fixture(scope="module")
def cluster(tmp_path_factory, postgres):
    with Cluster(tmp_path_factory.mktemp("cluster"), postgres, takeover_seconds=3, model_slots=4) as cluster:
        yield cluster


def start_poem_turn(cluster, replica, *later):
    cluster.model.reply(stall := Stall("Rain", " falls."), *later)
    with replica.stream(POEM) as stream:
        return read_until(stream, "token")[0].data["turn_id"], stall


def run_command(cluster, *arguments):
    env = os.environ | cluster.env | {"INSIGHTFLOW_HOME": str(cluster.home)}
    program = Path(sys.executable).with_name("insightflow")
    return json.loads(subprocess.check_output([program, *arguments, "--json"], env=env))


def test_another_replica_streams_a_turn_and_stops_it(cluster):
    first, second = cluster.replicas
    turn_id, _ = start_poem_turn(cluster, first)
    with second.follow_turn(turn_id) as stream:
        read_until(stream, "token")
        second.call("POST", f"turns/{turn_id}/cancel")
        assert read_until(stream, "complete")[-1].data["text"].startswith("Rain\n\n(Stopped.")


def test_a_command_uses_a_replica_and_a_worker_takes_no_questions(cluster):
    asked = cluster.replicas[1].ask("Hello")["conversation_id"]
    assert asked in [each["id"] for each in run_command(cluster, "conversations")]
    assert not (cluster.home / "server.log").exists()
    assert cluster.worker.http.post("chat", json={"message": "Hello"}).status_code == 404


def test_a_turn_and_its_stream_survive_a_postgres_crash(cluster):
    first, second = cluster.replicas
    calls = len(cluster.model.requests)
    turn_id, stall = start_poem_turn(cluster, first)
    with second.follow_turn(turn_id) as stream:
        read_until(stream, "token")
        cluster.postgres.stop()
        try:
            refused = second.http.post("chat", json={"message": "Hello"})
            stall.release.set()
        finally:
            cluster.postgres.start()
        assert read_until(stream, "complete")[-1].data["text"].endswith("Rain falls.")
    assert refused.status_code == 503
    assert refused.headers["Retry-After"] == "1"
    assert len(cluster.model.requests) == calls + 1


def test_a_suspended_replica_loses_its_turn_and_writes_nothing_on_resume(cluster):
    first, second = cluster.replicas
    turn_id, stall = start_poem_turn(cluster, first, "Snow falls.")
    with cluster.suspend_until_evicted(first):
        events = second.replay_turn(turn_id)
        stall.release.set()
    assert events[-2].data["text"].endswith("Snow falls.")
    assert first.ask("Hello")["status"] == "answered"
    wait_until(lambda: not cluster.fetch_rows("SELECT 1 FROM dbos.workflow_status WHERE status = 'PENDING'"))
    assert first.replay_turn(turn_id, after=events[-2].id) == events[-1:]
    assert cluster.fetch_rows("SELECT 1 FROM checkpoints WHERE thread_id = %s", turn_id) == []


def test_under_load_and_faults_every_turn_ends_and_nothing_is_lost_repeated_or_crossed(cluster):
    faults = (kill_first_replica, crash_postgres)
    result = run_load_test(cluster, conversations=8, people=3, seconds=0, faults=faults, calm_seconds=1.5)
    assert {name: matches for name, matches in result["violations"].items() if matches} == {}
    assert result["turns"] >= 8


def test_stop_lets_a_running_turn_finish_and_refuses_new_ones(cluster):
    first, second = cluster.replicas
    turn_id, stall = start_poem_turn(cluster, first)
    with first.follow_turn(turn_id) as stream:
        first.process.terminate()
        wait_until(lambda: first.http.get("health").status_code == 503)
        refused = first.http.post("chat", json={"message": "Hello"})
        stall.release.set()
        assert read_until(stream, "complete")[-1].data["text"].endswith("Rain falls.")
    assert refused.status_code == 503
    assert refused.headers["Retry-After"] == "1"
    assert run_command(cluster, "stop") == {"stopped": True}
    assert [each.process.wait(60) for each in (first, second, cluster.worker)] == [0, 0, 0]
    assert cluster.fetch_rows("SELECT id FROM processes") == []
