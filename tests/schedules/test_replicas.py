from benchmarks.schedules import run_benchmark
from tests.support.cluster import Cluster

SCHEDULE_COUNT = 24


def test_no_run_is_repeated_or_lost_when_a_replica_is_killed(tmp_path, postgres):
    with Cluster(tmp_path, postgres, takeover_seconds=4) as cluster:
        report = run_benchmark(cluster, SCHEDULE_COUNT)

    assert sum(report["runs"].values()) == SCHEDULE_COUNT
    assert report["delivered_twice"] == 0
    assert report["lost"] == 0
    assert report["delivered_once"] + report["undelivered_and_reported"] == SCHEDULE_COUNT
