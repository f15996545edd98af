"""Splits a request that needs several sources into steps. The model plans, and code validates the shape."""

from langgraph.types import Command

from insightflow.agents.combining import COMBINING_ROUTE, add_combining_step
from insightflow.agents.routing.decision import PlanDraft
from insightflow.agents.routing.directory import Directory
from insightflow.agents.routing.router import Router, add_fallback_routes, list_default_routes
from insightflow.agents.state import Next, State, Step, Turn
from insightflow.schemas.events import Plan, PlanStep


class Planner:
    def __init__(self, router: Router) -> None:
        self._router = router

    def __call__(self, state: State, turn: Turn) -> Next:
        directory = self._router.build_directory(turn)
        previous = turn.history.previous if state.is_follow_up else None
        earlier_result = previous.answer.queries[-1] if previous and previous.answer.queries else None
        draft = self._router.plan_steps(state.question, directory, turn, earlier_result)
        steps = build_steps(draft, directory)
        if steps or not draft.steps:
            steps = add_combining_step(steps, state.question, has_earlier_result=earlier_result is not None)
        if len(steps) < 2 and not any(step.route == COMBINING_ROUTE for step in steps):
            steps = state.steps
        turn.run.emit(_describe_plan(state.question, steps))
        return Command(goto="supervisor", update={"steps": steps})


def build_steps(draft: PlanDraft, directory: Directory) -> list[Step]:
    """Empty unless each step has a question, and depends only on earlier steps."""
    steps = []
    for index, planned in enumerate(draft.steps):
        needs = sorted({number - 1 for number in planned.needs})
        if not planned.question.strip() or not all(0 <= needed < index for needed in needs):
            return []
        routes = directory.resolve_routes([planned.source]) or list_default_routes(directory)
        route, *alternatives = add_fallback_routes(routes, directory)
        steps.append(Step(planned.question.strip(), route, alternatives, needs=needs))
    return steps


def _describe_plan(goal: str, steps: list[Step]) -> Plan:
    is_chained = any(step.needs for step in steps if step.route != COMBINING_ROUTE)
    return Plan(
        complexity="chained" if is_chained else "several_parts" if len(steps) > 1 else "simple",
        goal=goal,
        steps=[
            PlanStep(
                goal="Combine the results" if step.route == COMBINING_ROUTE else step.goal,
                agent=step.route.agent,
                needs=[index + 1 for index in step.needs],
            )
            for step in steps
        ],
    )
