"""Makes many schedules due at once on two replicas, kills one mid-delivery, and counts the deliveries.

python -m benchmarks.schedules --count 1000
"""

import argparse
import json
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from insightflow.client import Client
from insightflow.schemas.schedules import ScheduleDefinition
from tests.support.actions import WebhookReceiver
from tests.support.cluster import Cluster
from tests.support.postgres import Postgres
from tests.support.server import wait_until
from tests.support.shop import COUNT, create_shop

TIMEOUT_SECONDS = 1200
_SELECT_BUSY_PID = """
SELECT pid FROM locks JOIN processes ON processes.id = locks.process_id
WHERE starts_with(locks.name, 'schedule-run:') GROUP BY pid ORDER BY count(*) DESC LIMIT 1"""
_SELECT_RUNS = """
SELECT actions.payload ->> 'title', schedule_runs.status
FROM schedule_runs JOIN actions ON actions.id = schedule_runs.schedule_id"""


def add_schedule(client: Client, index: int) -> None:
    """Even indexes are emails, and odd ones are webhooks. The cron expression keeps them from recurring."""
    recipient = {"endpoint": "chat"} if index % 2 else {"to": [f"user{index}@example.com"]}
    definition = ScheduleDefinition(
        title=str(index), source="shop", sql=COUNT, cron="0 0 29 2 *", time_zone="UTC", **recipient
    )
    action = client.scheduled_queries.propose(definition)
    assert client.actions.approve(action.id, action.version, wait=60).status == "done"


def run_benchmark(cluster: Cluster, schedule_count: int) -> dict[str, Any]:
    cluster.worker.call("POST", "shutdown")
    cluster.worker.process.wait()
    server = cluster.replicas[0]
    server.connect("shop", create_shop(cluster.directory))
    with WebhookReceiver() as receiver, Client(server.url, server.token) as client:
        server.call("PUT", "webhooks/chat", json={"url": receiver.url})
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(lambda index: add_schedule(client, index), range(schedule_count)))

        start_time = time.monotonic()
        cluster.fetch_rows("UPDATE schedules SET next_at = now() RETURNING id")
        wait_until(lambda: len(cluster.mail.received) >= schedule_count // 6, TIMEOUT_SECONDS)
        cluster.mail.release.clear()  # so that the kill finds runs in progress
        [(pid,)] = wait_until(lambda: cluster.fetch_rows(_SELECT_BUSY_PID))
        next(replica for replica in cluster.replicas if replica.process.pid == pid).kill()
        cluster.mail.release.set()
        while sum(status != "pending" for _, status in cluster.fetch_rows(_SELECT_RUNS)) < schedule_count:
            assert time.monotonic() - start_time < TIMEOUT_SECONDS, "Some runs did not finish."
            time.sleep(0.5)
        seconds = time.monotonic() - start_time

    # A receiver drops a repeated `webhook-id`, as Standard Webhooks specifies.
    webhooks = {each.headers["webhook-id"]: each.body["text"].split()[0] for each in receiver.received}
    deliveries = Counter([*webhooks.values(), *(mail.message["Subject"] for mail in cluster.mail.received)])
    runs = cluster.fetch_rows(_SELECT_RUNS)
    undelivered_statuses = Counter(status for title, status in runs if title not in deliveries)
    return {
        "schedules": schedule_count,
        "runs": dict(Counter(status for _, status in runs)),
        "delivered_once": sum(count == 1 for count in deliveries.values()),
        "delivered_twice": sum(count > 1 for count in deliveries.values()),
        "undelivered_and_reported": undelivered_statuses.pop("outcome_unknown", 0),
        "lost": undelivered_statuses.total(),
        "webhooks_repeated_with_the_same_id": len(receiver.received) - len(webhooks),
        "seconds": round(seconds, 1),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=1000)
    schedule_count = parser.parse_args().count
    with (
        TemporaryDirectory() as directory,
        Postgres() as postgres,
        Cluster(Path(directory), postgres) as cluster,
    ):
        report = run_benchmark(cluster, schedule_count)
    print(json.dumps(report, indent=2))
    sys.exit(1 if report["delivered_twice"] or report["lost"] else 0)


if __name__ == "__main__":
    main()
