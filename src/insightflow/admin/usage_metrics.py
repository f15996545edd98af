"""Usage metrics for the admin dashboard, and the model call log."""

from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta, timezone

from insightflow.admin.repository import usage
from insightflow.auth.callers import Caller
from insightflow.db.store import Store
from insightflow.db.tables.base import now
from insightflow.schemas.answers import Status
from insightflow.schemas.dashboard import (
    AgentTotals,
    AnswerTotals,
    CallFilter,
    CallTotals,
    Dashboard,
    Interval,
    LatencyBin,
    ModelCall,
)

_LATENCY_SECONDS = (0, 0.5, 1, 2, 5, 10, 20, 30, 60)
_SCORED_STATUSES = ("answered", "unsure")  # other answers are not verified


class UsageMetricsService:
    def __init__(self, store: Store) -> None:
        self._store = store

    def get_dashboard(self, caller: Caller, days: int, utc_offset: int) -> Dashboard:
        caller.require_admin("see the dashboard")
        starts = _list_interval_starts(days, utc_offset)
        with self._store.read() as connection:
            errors = usage.count_errors_by_agent(connection, starts[0])
            rows = usage.list_model_usage(connection, starts[0])
            latency = [
                LatencyBin(
                    from_seconds=low,
                    to_seconds=high,
                    calls=usage.count_by_latency(connection, starts[0], low, high),
                )
                for low, high in _to_ranges(_LATENCY_SECONDS)
            ]
            answer_counts = [usage.count_answers(connection, start, end) for start, end in _to_ranges(starts)]
            timeline = [
                Interval(
                    start=start,
                    errors=usage.count_calls(connection, start, end, only_failed=True),
                    calls=usage.count_calls(connection, start, end),
                    **dict(_sum_answers(counts)),
                )
                for (start, end), counts in zip(_to_ranges(starts), answer_counts, strict=True)
            ]
        agents = [
            AgentTotals(
                agent=agent, **dict(_sum_calls([row for row in rows if row.agent == agent], errors[agent]))
            )
            for agent in sorted({row.agent for row in rows})
        ]
        return Dashboard(
            calls=_sum_calls(rows, errors.total()),
            answers=_sum_answers([row for counts in answer_counts for row in counts]),
            agents=sorted(agents, key=lambda totals: -totals.prompt_tokens - totals.completion_tokens),
            models=sorted({row.model for row in rows}),
            latency=latency,
            step="hour" if days == 1 else "day",
            timeline=timeline,
        )

    def list_calls(self, caller: Caller, filters: CallFilter) -> list[ModelCall]:
        caller.require_admin("read the call log")
        with self._store.read() as connection:
            return usage.list_calls(connection, caller, filters)


def _list_interval_starts(days: int, utc_offset: int) -> list[datetime]:
    """Returns the start of each hour or day at `utc_offset` minutes, up to the current one."""
    hour = (
        now().astimezone(timezone(timedelta(minutes=utc_offset))).replace(minute=0, second=0, microsecond=0)
    )
    if days == 1:
        return [hour - timedelta(hours=offset) for offset in reversed(range(24))]
    return [hour.replace(hour=0) - timedelta(days=offset) for offset in reversed(range(days))]


def _to_ranges[T](starts: Sequence[T]) -> Iterable[tuple[T, T | None]]:
    """The last range is unbounded."""
    return zip(starts, [*starts[1:], None], strict=True)


def _sum_calls(rows: list[usage.ModelUsage], error_count: int) -> CallTotals:
    call_count = sum(row.call_count for row in rows)
    return CallTotals(
        calls=call_count,
        errors=error_count,
        success_rate=1 - error_count / call_count if call_count else None,
        mean_seconds=sum(row.seconds for row in rows) / call_count if call_count else None,
        prompt_tokens=sum(row.prompt_tokens for row in rows),
        cached_tokens=sum(row.cached_tokens for row in rows),
        completion_tokens=sum(row.completion_tokens for row in rows),
    )


def _sum_answers(rows: list[usage.StatusCount]) -> AnswerTotals:
    statuses: Counter[Status] = Counter()
    for row in rows:
        statuses[row.status] += row.answer_count
    scored = [row for row in rows if row.status in _SCORED_STATUSES]
    scored_count = sum(row.answer_count for row in scored)
    mean_score = sum(row.score_sum for row in scored) / scored_count if scored else None
    return AnswerTotals(answers=statuses.total(), statuses=statuses, mean_score=mean_score)
