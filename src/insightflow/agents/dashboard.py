"""Drafts a dashboard: `plan` lists its tile questions as analyst steps, and `save` pins their queries."""

from langgraph.graph import END
from langgraph.types import Command

from insightflow.agents.base import Finding
from insightflow.agents.routing.router import Router
from insightflow.agents.state import Next, State, Step, Turn
from insightflow.agents.translation import translate_notice
from insightflow.dashboards.service import DashboardService
from insightflow.llm.gateway import LLMGateway
from insightflow.schemas.answers import Query
from insightflow.schemas.board import MAX_NAME_LENGTH, MAX_TITLE_LENGTH, DashboardChange, NewPin
from insightflow.schemas.events import Plan, PlanStep
from insightflow.settings import Settings

AGENT = "dashboard"
MAX_DRAFTED_TILES = 8

_FULL_WIDTH, _HALF_WIDTH = 12, 6


class DashboardNodes:
    def __init__(
        self, settings: Settings, llm: LLMGateway, router: Router, dashboards: DashboardService
    ) -> None:
        self._settings, self._llm, self._router, self._dashboards = settings, llm, router, dashboards

    def plan_dashboard(self, state: State, turn: Turn) -> Next:
        directory = self._router.build_directory(turn)
        if not directory.list_names("analyst"):
            return _end_turn(
                turn, Finding(agent=AGENT, status="not_found", text="A dashboard needs a database.")
            )
        max_tiles = min(MAX_DRAFTED_TILES, self._settings.max_specialist_steps)
        plan = self._router.plan_dashboard(state.question, directory, turn, max_tiles)
        steps = [
            Step(question, route)
            for question, source in {tile.question.strip(): tile.source for tile in plan.tiles}.items()
            for route in directory.resolve_routes([source])
            if question and route.agent == "analyst"
        ][:max_tiles]
        plan_steps = [PlanStep(goal=step.goal, agent="analyst", needs=[]) for step in steps]
        turn.run.emit(Plan(complexity="several_parts", goal=state.question, steps=plan_steps))
        update = {
            "steps": steps,
            "argument": (plan.name.strip() or state.question)[:MAX_NAME_LENGTH],
            "is_follow_up": False,
            "retries": self._settings.max_retries,  # a retry would use the step budget of a later tile
        }
        return Command(goto="supervisor" if steps else "save_dashboard", update=update)

    def save_dashboard(self, state: State, turn: Turn) -> Next:
        """A tile shows no caveat, so only the queries that passed every check become tiles."""
        queries: dict[str, Query] = {}
        omissions = []
        for step in state.steps:
            finding = turn.findings[step.finding] if step.finding else None
            if finding and finding.status == "answered" and finding.queries:
                queries[step.goal] = finding.queries[-1]
            else:
                details = (finding.reasons or [finding.text]) if finding else []
                omissions.append(" ".join([f"Left out: “{step.goal}”", *details]))
        if not queries:
            text = "\n".join(["I could not draft any tile, so no dashboard was saved.", *omissions])
            text = translate_notice(self._llm, AGENT, text, state.language, turn.run.scope)
            has_failed = any(
                turn.findings[step.finding].status == "failed" for step in state.steps if step.finding
            )
            return _end_turn(
                turn, Finding(agent=AGENT, status="failed" if has_failed else "not_found", text=text)
            )
        dashboard_id = None if turn.is_dry_run else self._create_dashboard(state.argument, queries, turn)
        lines = [
            f"I saved the dashboard “{state.argument}”, with these tiles:",
            *(f"- {each}" for each in queries),
        ]
        text = translate_notice(
            self._llm, AGENT, "\n".join([*lines, *omissions]), state.language, turn.run.scope
        )
        finding = Finding(
            agent=AGENT, status="answered", text=text, queries=[*queries.values()], dashboard_id=dashboard_id
        )
        update = {
            "result": turn.findings.save_finding(finding),
            "score": round(len(queries) / len(state.steps), 3),
        }
        return Command(goto="propose" if state.request else END, update=update)

    def _create_dashboard(self, name: str, queries: dict[str, Query], turn: Turn) -> str:
        """The dashboard has the turn's id, so that a rerun after a crash adds no second one."""
        caller = turn.run.caller
        pins = [
            NewPin(
                title=question[:MAX_TITLE_LENGTH],
                source=query.source,
                sql=query.sql,
                chart=query.chart,
                width=_FULL_WIDTH if index == 0 and len(queries) % 2 else _HALF_WIDTH,
            )
            for index, (question, query) in enumerate(queries.items())
        ]
        dashboard_id = self._dashboards.create_dashboard(caller, name, pins, turn.id).id
        suggestions = self._dashboards.suggest_filters(caller, dashboard_id)
        best_by_kind = {each.kind: each for each in reversed(suggestions)}
        filters = {each.name: each for _, each in sorted(best_by_kind.items(), reverse=True)}
        self._dashboards.update_dashboard(caller, dashboard_id, DashboardChange(filters=[*filters.values()]))
        return dashboard_id


def _end_turn(turn: Turn, finding: Finding) -> Next:
    return Command(goto=END, update={"result": turn.findings.save_finding(finding)})
