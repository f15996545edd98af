"""Invariants checked after a run. Client observations are compared with the store, mail and prompts."""

import re
from collections import Counter, defaultdict

from benchmarks.load.fixtures import CANARY_PATTERN

_FIRST_STATUS = {
    "data": {"answered"},
    "prose": {"answered"},
    "email": {"awaiting_approval"},
    "stopped": {"cancelled", "answered"},  # the stop may come too late
}


def find_violations(cluster, exchanges):
    checks = (
        find_unfinished_turns,
        find_wrong_answers,
        find_lost_or_repeated_events,
        find_cross_user_leaks,
        find_actions_not_run_once,
    )
    return {check.__name__.removeprefix("find_"): list(check(cluster, exchanges)) for check in checks}


def find_unfinished_turns(cluster, exchanges):
    """The store also holds turns whose client never received the acceptance."""
    yield from cluster.fetch_rows("SELECT id, state FROM turns WHERE state <> 'ended'")
    yield from (exchange.tag for exchange in exchanges if not exchange.answers)
    yield from cluster.fetch_rows("SELECT DISTINCT thread_id, 'checkpoint left' FROM checkpoints")


def find_wrong_answers(cluster, exchanges):
    for exchange in exchanges:
        for answer in exchange.answers[:1]:
            if answer["status"] not in _FIRST_STATUS[exchange.kind]:
                yield exchange.tag, answer["status"], answer["text"]
            elif exchange.kind == "data" and answer["queries"][0]["rows"] != [[exchange.mark]]:
                yield exchange.tag, answer["queries"][0]["rows"]


def find_lost_or_repeated_events(cluster, exchanges):
    saved = defaultdict(list)
    for turn_id, *event in cluster.fetch_rows("SELECT turn_id, n, type, data FROM events ORDER BY n"):
        saved[turn_id].append(tuple(event))
    answer_counts = dict(
        cluster.fetch_rows("SELECT turn_id, count(*) FROM messages WHERE role = 'assistant' GROUP BY 1")
    )
    for exchange in (exchange for exchange in exchanges if exchange.answers):
        turn_id, numbers = exchange.start["turn_id"], [n for n, _, _ in exchange.events]
        if exchange.events != saved[turn_id] or numbers != list(range(1, len(numbers) + 1)):
            yield exchange.tag, numbers, len(saved[turn_id])
        if not answer_counts[turn_id] == len(exchange.answers) == 1 + len(exchange.answers[0]["actions"]):
            yield exchange.tag, f"{answer_counts[turn_id]} answers"


def find_cross_user_leaks(cluster, exchanges):
    for exchange in exchanges:
        if others := {mark for _, _, data in exchange.events for mark in CANARY_PATTERN.findall(data)} - {
            exchange.mark
        }:
            yield exchange.tag, others
        if exchange.other_user_status not in (None, 404):
            yield exchange.tag, f"another user got {exchange.other_user_status}"
    yield from (prompt for prompt in cluster.model.prompts if len(set(CANARY_PATTERN.findall(prompt))) > 1)


def find_actions_not_run_once(cluster, exchanges):
    """A kill between sending and recording leaves the outcome unknown, so 0 or 1 sends are valid."""
    sent = Counter(re.search(r"mark\d+x item \w+", mail.text)[0] for mail in cluster.mail.received)
    for exchange in (exchange for exchange in exchanges if len(exchange.answers) == 2):
        status, times = exchange.answers[1]["actions"][0]["status"], sent.pop(exchange.tag, 0)
        if (status, times) not in (("done", 1), ("outcome_unknown", 1), ("outcome_unknown", 0)):
            yield exchange.tag, status, times
    yield from ((tag, "sent with no outcome", times) for tag, times in sent.items())
