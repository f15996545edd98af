"""Prometheus metrics. All are per process, except the backlog, which is counted in the store."""

from collections.abc import Iterator
from contextlib import suppress

import sqlalchemy as sa
from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from insightflow.auth.callers import Caller
from insightflow.db.store import Store
from insightflow.observability.repository import count_unfinished_work

_BUCKET_SECONDS = (0.01, 0.05, 0.1, 0.25, 0.5, 1, 2, 5, 10, 20, 30, 60, 120, 300)


class Metrics:
    def __init__(self, store: Store) -> None:
        self._registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        registry.register(_BacklogCollector(store))

        def create_histogram(name: str, description: str, *labels: str) -> Histogram:
            return Histogram(
                f"insightflow_{name}_seconds", description, labels, registry=registry, buckets=_BUCKET_SECONDS
            )

        self.requests = create_histogram(
            "request", "HTTP requests, to their first byte.", "method", "route", "status"
        )
        self.turns = create_histogram("turn", "Turns, to their answer.", "status")
        self.agents = create_histogram("agent", "Steps of agents.", "agent", "outcome")
        self.calls = create_histogram("model_call", "Calls to a chat model.", "agent", "model", "outcome")
        self.tokens = Counter(
            "insightflow_model_tokens", "Tokens of those calls.", ("model", "kind"), registry=registry
        )
        self.queued_calls = Gauge("insightflow_model_queue", "Calls that wait their turn.", registry=registry)

    def render_metrics(self, caller: Caller) -> bytes:
        caller.require_admin("read the metrics")
        return generate_latest(self._registry)


class _BacklogCollector(Collector):
    def __init__(self, store: Store) -> None:
        self._store = store

    def collect(self) -> Iterator[GaugeMetricFamily]:
        gauge = GaugeMetricFamily(
            "insightflow_unfinished", "Work in the whole installation.", labels=("kind", "state")
        )
        is_up = False
        with suppress(sa.exc.DBAPIError):
            for labels, row_count in count_unfinished_work(self._store).items():
                gauge.add_metric(labels, row_count)
            is_up = True
        yield gauge
        yield GaugeMetricFamily("insightflow_store_up", "Whether the records answer.", value=is_up)
