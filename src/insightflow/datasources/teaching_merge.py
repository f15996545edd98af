"""Adds entries to a semantic layer without changing any that it has."""

from typing import Any

from insightflow.schemas.databases import Teaching

type _Fields = dict[str, Any]


def merge_teaching(saved: Teaching, additions: Teaching) -> Teaching:
    new_fields = subtract_teaching(additions, saved).model_dump(exclude_defaults=True)
    merged = _merge_fields(saved.model_dump(exclude_defaults=True), new_fields)
    return Teaching.model_validate(merged)


def subtract_teaching(additions: Teaching, saved: Teaching) -> Teaching:
    """Return the entries of `additions` for which `saved` has no value."""
    tables = _subtract_fields(
        *(
            each.model_dump(include={"description", "tables"}, exclude_defaults=True)
            for each in (additions, saved)
        )
    )
    metric_names = {name for metric in saved.metrics for name in metric.folded_names}
    term_names = {term.name.casefold() for term in saved.terms}
    questions = {pair.question for pair in saved.verified}
    return Teaching(
        **tables,
        metrics=[metric for metric in additions.metrics if metric_names.isdisjoint(metric.folded_names)],
        terms=[term for term in additions.terms if term.name.casefold() not in term_names],
        joins=[join for join in dict.fromkeys(additions.joins) if join not in saved.joins],
        verified=[pair for pair in additions.verified if pair.question not in questions],
    )


def _subtract_fields(additions: _Fields, saved: _Fields) -> _Fields:
    remaining = {}
    for name, value in additions.items():
        if not isinstance(value, dict):
            if name not in saved:
                remaining[name] = value
        elif nested := _subtract_fields(value, saved.get(name, {})):
            remaining[name] = nested
    return remaining


def _merge_fields(saved: _Fields, additions: _Fields) -> _Fields:
    merged = dict(saved)
    for name, value in additions.items():
        if isinstance(value, dict):
            merged[name] = _merge_fields(saved.get(name, {}), value)
        else:
            merged[name] = [*saved.get(name, []), *value] if isinstance(value, list) else value
    return merged
