"""A virtual user. Each request goes to a random replica, as through a load balancer."""

import json
import random
import time
from dataclasses import dataclass, field
from itertools import count

import httpx2

TURN_TIMEOUT_SECONDS = 180
KIND_WEIGHTS = {"data": 9, "prose": 7, "email": 3, "stopped": 1}
DISCONNECT_PROBABILITY = 0.03  # per event; the stream then resumes on any replica


@dataclass
class Exchange:
    """A turn as the client observed it."""

    mark: str
    kind: str
    tag: str
    asked_at: float = field(default_factory=time.monotonic)
    first_event: float | None = None  # seconds after the first attempt to submit
    answered: float | None = None
    events: list = field(default_factory=list)  # number, type and data
    retry_count: int = 0
    reconnections: int = 0
    other_user_status: int | None = None  # the status when someone else asked for its events

    @property
    def start(self):
        return json.loads(self.events[0][2])

    @property
    def answers(self):
        return [json.loads(data) for _, kind, data in self.events if kind == "complete"]


class VirtualUser:
    def __init__(self, http, urls, person, other_user, approver, number):
        self._http, self._urls, self._person, self._other_user = http, urls, person, other_user
        self._number, self._random = number, random.Random(number)
        self._approver, self._conversation = approver, None
        self.exchanges = []

    def run_conversation(self, stop_event):
        for turn in count():
            if stop_event.is_set():
                return
            [kind] = self._random.choices(list(KIND_WEIGHTS), list(KIND_WEIGHTS.values()))
            exchange = Exchange(self._person.mark, kind, f"{self._person.mark} item {self._number}n{turn}z")
            self.exchanges.append(exchange)
            self._submit_question(exchange)
            path = f"turns/{exchange.start['turn_id']}"
            if kind == "stopped":
                self._request_with_retry(exchange, "POST", f"{path}/cancel")
            self._wait_for_answers(exchange, answers=1)
            exchange.answered = time.monotonic() - exchange.asked_at
            if exchange.answers[0]["status"] == "awaiting_approval":
                [action] = exchange.answers[0]["actions"]
                for _ in range(2):  # a duplicate approval, possibly on the other replica
                    decision = {"json": {"version": action["version"]}, "params": {"wait": 0}}
                    self._request_with_retry(
                        exchange, "POST", f"hitl/{action['id']}/approve", self._approver, **decision
                    )
                self._wait_for_answers(exchange, answers=2)
            if self._random.random() < 0.1:
                exchange.other_user_status = self._request_with_retry(
                    exchange, "GET", f"{path}/trace", self._other_user
                )

    def _submit_question(self, exchange):
        question = {
            "data": {"message": "List the label of every parcel.", "mode": "sql"},
            "email": {"message": f"Email depot@example.com: {exchange.tag} is booked"},
        }.get(exchange.kind, {"message": f"Write a poem about {exchange.tag}."})
        for _ in self._iter_attempts(exchange):
            self._read_events(
                exchange, "POST", "chat", json=question | {"conversation_id": self._conversation}
            )
            if exchange.events:
                self._conversation = exchange.start["conversation_id"]
                return
            exchange.retry_count += 1

    def _wait_for_answers(self, exchange, answers):
        for _ in self._iter_attempts(exchange):
            if len(exchange.answers) < answers:
                exchange.reconnections += 1
                self._read_events(exchange, "GET", f"turns/{exchange.start['turn_id']}/events")
            if len(exchange.answers) >= answers:
                return

    def _read_events(self, exchange, method, path, **options):
        last = exchange.events[-1][0] if exchange.events else 0
        headers = _build_auth_headers(self._person) | {
            "Accept": "text/event-stream",
            "Last-Event-ID": str(last),
        }
        try:
            with self._http.stream(method, self._choose_url(path), headers=headers, **options) as response:
                if response.status_code in (429, 503):
                    time.sleep(int(response.headers["Retry-After"]))
                    return
                assert response.is_success, (path, response.status_code, response.read())
                for sent in httpx2.EventSource(response):
                    if sent.data == "[DONE]":
                        continue
                    exchange.first_event = exchange.first_event or time.monotonic() - exchange.asked_at
                    exchange.events.append((int(sent.id), sent.event, sent.data))
                    if self._random.random() < DISCONNECT_PROBABILITY or (exchange.kind, method) == (
                        "stopped",
                        "POST",
                    ):
                        return
        except httpx2.TransportError:
            return

    def _request_with_retry(self, exchange, method, path, person=None, **options):
        for _ in self._iter_attempts(exchange):
            try:
                response = self._http.request(
                    method,
                    self._choose_url(path),
                    headers=_build_auth_headers(person or self._person),
                    **options,
                )
            except httpx2.TransportError:
                continue
            if response.status_code != 503:
                assert not response.is_server_error, (path, response.text)
                return response.status_code
        return None

    def _iter_attempts(self, exchange):
        while time.monotonic() - exchange.asked_at < TURN_TIMEOUT_SECONDS:
            yield
            time.sleep(0.25)
        raise TimeoutError(f"Gave up on {exchange.tag}, after {exchange.events[:1] + exchange.events[-2:]}")

    def _choose_url(self, path):
        return f"{self._random.choice(self._urls)}/api/v1/{path}"


def _build_auth_headers(person):
    return {"Authorization": f"Bearer {person.token}"}
