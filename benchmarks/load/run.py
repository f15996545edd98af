"""Runs conversations against a cluster while injecting faults, and summarizes the results."""

import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle
from statistics import quantiles
from threading import Event

import httpx2

from benchmarks.load.checks import find_violations
from benchmarks.load.fixtures import LoadUser, create_users
from benchmarks.load.virtual_user import VirtualUser

READ_TIMEOUT_SECONDS = 30  # after which a frozen replica's stream is dropped


def run_load_test(cluster, *, conversations, people, seconds, faults, calm_seconds):
    """Runs for at least `seconds`, and until every fault has been injected once."""
    members, urls = create_users(cluster, people), [replica.url for replica in cluster.replicas]
    owner = LoadUser("", cluster.replicas[0].token)
    stop_event, fault_counts = Event(), Counter()
    limits = httpx2.Limits(max_connections=None, max_keepalive_connections=0)
    with (
        httpx2.Client(timeout=READ_TIMEOUT_SECONDS, limits=limits, trust_env=False) as http,
        ThreadPoolExecutor(conversations) as pool,
    ):
        users = [
            VirtualUser(http, urls, members[n % people], members[(n + 1) % people], owner, n)
            for n in range(conversations)
        ]
        started = time.monotonic()
        futures = [pool.submit(user.run_conversation, stop_event) for user in users]
        try:
            for fault in cycle(faults):
                time.sleep(calm_seconds)
                if time.monotonic() - started > seconds and len(fault_counts) == len(faults):
                    break
                fault(cluster)
                fault_counts[fault.__name__] += 1
            time.sleep(max(0, started + seconds - time.monotonic()))
        finally:
            stop_event.set()
    elapsed = time.monotonic() - started
    _drain_turns(cluster)
    exchanges = [exchange for user in users for exchange in user.exchanges]
    violations_by_check = find_violations(cluster, exchanges)
    violations_by_check["failed_conversations"] = [
        repr(future.exception()) for future in futures if future.exception()
    ]
    answered = [each for each in exchanges if each.answered]
    return {
        "conversations": conversations,
        "people": people,
        "seconds": round(elapsed, 1),
        "faults": fault_counts,
        "turns": len(answered),
        "turns_per_second": round(len(answered) / elapsed, 1),
        "first_event_seconds": _summarize_latency([each.first_event for each in answered]),
        "answer_seconds": _summarize_latency([each.answered for each in answered]),
        "events": sum(len(each.events) for each in exchanges),
        "reconnections": sum(each.reconnections for each in exchanges),
        "asked_again": sum(each.retry_count for each in exchanges),
        "turns_taken_over": cluster.fetch_rows("SELECT count(*) FROM turns WHERE starts > 1")[0][0],
        "actions": Counter(each.answers[1]["actions"][0]["status"] for each in answered if each.answers[1:]),
        "violations": violations_by_check,
    }


def _drain_turns(cluster):
    """Reject pending actions that no client received, and wait for the remaining turns to end."""
    owner, deadline = cluster.replicas[0], time.monotonic() + 60
    pending_sql = "SELECT id FROM turns WHERE state <> 'ended' UNION SELECT thread_id FROM checkpoints"
    while cluster.fetch_rows(pending_sql) and time.monotonic() < deadline:
        for action_id, version in cluster.fetch_rows(
            "SELECT id, version FROM actions WHERE status = 'pending'"
        ):
            owner.call("POST", f"hitl/{action_id}/reject", json={"version": version})
        time.sleep(0.5)


def _summarize_latency(values):
    percentiles = quantiles(values, n=100, method="inclusive")
    return {
        "median": round(percentiles[49], 2),
        "p95": round(percentiles[94], 2),
        "max": round(max(values), 2),
    }
