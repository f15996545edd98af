"""Adds a combining step to a plan that spans sources, and resolves the plan once that step has run."""

from dataclasses import replace

from insightflow.agents.base import is_answered
from insightflow.agents.state import Route, Step, Turn
from insightflow.schemas.answers import COMBINED_SOURCE
from insightflow.text2sql.combined_source import render_from_item

COMBINING_ROUTE = Route("analyst", [COMBINED_SOURCE])


def build_table_route(from_item: str) -> Route:
    """Return the route on which the analyst queries one table of a document, given as a FROM item."""
    return Route("analyst", [COMBINED_SOURCE, from_item])


def is_table_route(route: Route) -> bool:
    return route.sources[:1] == [COMBINED_SOURCE] and route != COMBINING_ROUTE


def add_combining_step(steps: list[Step], question: str, *, has_earlier_result: bool) -> list[Step]:
    """Return `steps` unchanged unless they and the earlier result may give tables from several sources."""
    if steps and _is_comparison(steps[-1], steps):
        steps = steps[:-1]
    indexes = [index for index in range(len(steps)) if _may_give_table(index, steps)]
    routes = [steps[index].route for index in indexes]
    spans_sources = any(route.agent == "analyst" and route != other for route in routes for other in routes)
    if not (spans_sources or (has_earlier_result and (indexes or not steps))):
        return steps
    return [*steps, Step(question, COMBINING_ROUTE, needs=indexes)]


def resolve_combining_step(steps: list[Step], turn: Turn) -> list[Step]:
    """Drop a finished combining step that had nothing to join, or else the steps whose results it joined."""
    *others, last = steps
    if last.route != COMBINING_ROUTE or last.stage != "over" or not others:
        return steps
    finding = turn.findings[last.finding] if last.finding else None
    if finding is None or finding.status == "not_found":
        return others
    if not is_answered(finding):
        return steps

    def is_joined(step: Step) -> bool:
        queries = turn.findings[step.finding].queries if step.finding else []
        return any(render_from_item(query) in finding.queries[0].sql for query in queries)

    unjoined_steps = [replace(step, needs=[]) for step in others if not is_joined(step)]
    return [*unjoined_steps, replace(last, needs=list(range(len(unjoined_steps))))]


def is_intermediate(index: int, steps: list[Step]) -> bool:
    """Whether the step is one of several database steps whose results are about to be joined."""
    indexes = [each for each in steps[-1].needs if steps[each].route.agent == "analyst"]
    return (
        steps[-1].route == COMBINING_ROUTE
        and len(indexes) > 1
        and index in indexes
        and not steps[index].needs
    )


def _is_comparison(step: Step, steps: list[Step]) -> bool:
    """Whether `step` asks one database to compare the results of several, as the combining step does."""
    routes = [steps[index].route for index in step.needs if steps[index].route.agent == "analyst"]
    return step.route in routes and any(route != step.route for route in routes)


def _may_give_table(index: int, steps: list[Step]) -> bool:
    """A document that is part of a chain supplies or receives a value, and not a table."""
    step = steps[index]
    is_chained = bool(step.needs) or any(index in other.needs for other in steps)
    return step.route.agent == "analyst" or (step.route.agent == "librarian" and not is_chained)
