"""The reporter's node. It runs twice in a turn that needs data: to plan the steps, and to write from them."""

from dataclasses import replace

from langgraph.graph import END
from langgraph.types import Command
from pydantic import BaseModel

from insightflow.agents.base import Finding, Reviewer
from insightflow.agents.reporter import replies
from insightflow.agents.reporter.edits import MAX_SECTIONS, apply_edits, normalize_heading
from insightflow.agents.reporter.replies import AddEdit, LimitEdit, PlannedSection, ReportPlan, Revision
from insightflow.agents.routing.directory import Directory
from insightflow.agents.routing.router import Router, list_default_routes
from insightflow.agents.state import Next, State, Step, Turn
from insightflow.agents.translation import translate_notice
from insightflow.errors import InvalidInput, Refused
from insightflow.figures import find_untraced_figures
from insightflow.llm.chat import Message
from insightflow.llm.gateway import LLMGateway
from insightflow.reports.prose import list_summary_inputs
from insightflow.reports.service import ReportService
from insightflow.schemas.answers import Status
from insightflow.schemas.events import Plan, PlanStep
from insightflow.schemas.reports import ReportContent, ReportSection
from insightflow.settings import Settings

AGENT = "reporter"
_MAX_PLAN_TOKENS = 900


class _Outline(Revision):
    """What the first visit decided, as `State.outline` holds it."""

    report_id: str | None = None
    title: str = ""


class Reporter:
    def __init__(
        self, settings: Settings, llm: LLMGateway, router: Router, reports: ReportService, critic: Reviewer
    ) -> None:
        self._settings, self._llm, self._router = settings, llm, router
        self._reports, self._critic = reports, critic

    def __call__(self, state: State, turn: Turn) -> Next:
        try:
            if state.outline:
                return self._write_report(_Outline.model_validate_json(state.outline), state, turn)
            return self._plan_steps(state, turn)
        except InvalidInput as error:
            return _end_turn(turn, "needs_clarification", error.message)
        except Refused as error:
            return _end_turn(turn, "blocked", error.message)

    def _plan_steps(self, state: State, turn: Turn) -> Next:
        directory = self._router.build_directory(turn)
        if state.intent == "revise_report":
            outline = self._plan_revision(directory, state, turn)
        elif directory.routes:
            outline = self._plan_report(directory, state, turn)
        else:
            return Command(goto="writer")  # it explains that there is no source
        steps = []
        for planned in (edit for edit in outline.edits if isinstance(edit, PlannedSection)):
            if not (routes := directory.resolve_routes([planned.source]) or list_default_routes(directory)):
                raise InvalidInput("There is no source to answer that from.")
            steps.append(Step(planned.question, routes[0]))
        if not steps:
            return self._write_report(outline, state, turn)
        plan_steps = [PlanStep(goal=step.goal, agent=step.route.agent, needs=[]) for step in steps]
        turn.run.emit(Plan(complexity="several_parts", goal=state.question, steps=plan_steps))
        spare_steps = max(self._settings.max_specialist_steps - len(steps), 0)
        update = {
            "outline": outline.model_dump_json(),
            "steps": steps,
            "is_follow_up": False,
            # A retry may use only a step that no section needs.
            "retries": max(self._settings.max_retries - spare_steps, 0),
        }
        return Command(goto="supervisor", update=update)

    def _plan_report(self, directory: Directory, state: State, turn: Turn) -> _Outline:
        max_sections = min(self._settings.max_specialist_steps, MAX_SECTIONS)
        reply_type = replies.constrain_reply(ReportPlan, [*directory.routes], max_sections)
        request = f"Plan at most {max_sections} sections.\nRequest: {state.question}"
        plan = self._generate_reply(replies.PLAN_INSTRUCTIONS, request, reply_type, directory, state, turn)
        sections = {each.question: each for each in plan.sections if each.question.strip()}
        if not sections:
            raise InvalidInput("What should the report cover?")
        is_invented = find_untraced_figures(plan.title, [state.question, *sections])
        return _Outline(
            title=normalize_heading(state.question if is_invented else plan.title.strip() or state.question),
            edits=[
                LimitEdit(action="limit", pages=plan.pages, words=plan.words),
                *(AddEdit(action="add", **dict(each)) for each in [*sections.values()][:MAX_SECTIONS]),
            ],
        )

    def _plan_revision(self, directory: Directory, state: State, turn: Turn) -> _Outline:
        report_id = turn.question.report_id or turn.history.report_id
        assert report_id is not None
        report = self._reports.get_report(turn.run.caller, report_id)
        reply_type = replies.constrain_reply(
            Revision, [*directory.routes], MAX_SECTIONS, len(report.sections)
        )
        request = f"{replies.describe_outline(report)}\n\nMessage: {turn.question.message}"
        revision = self._generate_reply(
            replies.REVISION_INSTRUCTIONS, request, reply_type, directory, state, turn
        )
        if not revision.edits:
            raise InvalidInput("What should change in the report?")
        return _Outline(report_id=report_id, edits=[*{repr(edit): edit for edit in revision.edits}.values()])

    def _generate_reply[Reply: BaseModel](
        self,
        instructions: str,
        request: str,
        reply_type: type[Reply],
        directory: Directory,
        state: State,
        turn: Turn,
    ) -> Reply:
        memories = "\n".join(["Told earlier:", *state.notes]) if state.notes else ""
        parts = [directory.text, directory.matches, memories, f"Today is {turn.run.today}.", request]
        messages = [Message("system", instructions), Message("user", "\n\n".join(filter(None, parts)))]
        with turn.run.trace_tool("plan_report"):
            return self._llm.generate_structured(
                "planner", messages, reply_type, turn.run.scope, max_tokens=_MAX_PLAN_TOKENS
            )

    def _write_report(self, outline: _Outline, state: State, turn: Turn) -> Next:
        caller = turn.run.caller
        # After a crash this node runs again, and must not apply its edits twice.
        saved_id = self._reports.find_id_by_turn(turn.id)
        report = ReportContent(title=outline.title, request=state.question, language=state.language)
        if report_id := saved_id or outline.report_id:
            report = self._reports.open_for_turn(caller, report_id, turn.id)
        problems: list[str] = []
        if not saved_id:
            problems = self._edit_report(report, outline, state, turn)
            if all(section.status == "unanswered" for section in report.sections):
                has_failed = any(
                    turn.findings[s.finding].status == "failed" for s in state.steps if s.finding
                )
                text = "\n".join(["I could not write the report.", *_list_doubts(report)])
                return _end_turn(turn, "failed" if has_failed else "not_found", text)
            saved_id = None if turn.is_dry_run else self._reports.save_report(caller, report, turn.id)
        finding = _build_finding(report, saved_id, problems)
        score = sum(section.status == "answered" for section in report.sections) / len(report.sections)
        update = {"result": turn.findings.save_finding(finding), "score": round(score, 3)}
        return Command(goto="propose" if state.request else END, update=update)

    def _edit_report(self, report: ReportContent, outline: _Outline, state: State, turn: Turn) -> list[str]:
        """Return a sentence for each requested rewrite that failed."""
        run, previous_inputs = turn.run, list_summary_inputs(report)
        findings = [turn.findings[step.finding] if step.finding else None for step in state.steps]
        previous_ids, problems = {id(section): section for section in report.sections}, []
        stale = apply_edits(report, outline.edits, findings)
        for section in (each for each in report.sections if id(each) not in previous_ids):
            self._reports.sections.annotate_section(section, run.scope)
            section.text = translate_notice(self._llm, "writer", section.text, report.language, run.scope)
        for section in stale:
            previous_text = section.text
            with run.trace_tool("write_section", section.heading):
                is_written = self._reports.prose.write_section(report, section, run.scope)
            if is_written and not section.query:
                self._review_section(section, state, turn)
            elif not is_written and previous_text:
                problems.append(f"{section.heading}: I could not rewrite this section, so it is unchanged.")
        if list_summary_inputs(report) != previous_inputs:
            with run.trace_tool("write_section", "Summary"):
                self._reports.prose.write_summary(report, run.scope)
        return problems

    def _review_section(self, section: ReportSection, state: State, turn: Turn) -> None:
        """Code cannot tell whether a paraphrase is faithful to its quotations, so the critic judges it."""
        finding = Finding(agent=AGENT, status="answered", text=section.text, citations=section.citations)
        task = replace(turn.create_task(section.question), language=state.language)
        scored = self._critic.review_finding(task, finding, turn.run)
        turn.run.emit(scored)
        if scored.problems:
            section.status, section.notes = "unsure", [*dict.fromkeys([*section.notes, *scored.problems])]


def _list_doubts(report: ReportContent) -> list[str]:
    return [
        f"{section.heading}: {' '.join([*section.notes, *section.caveats]) or section.text}"
        for section in report.sections
        if section.status != "answered"
    ]


def _build_finding(report: ReportContent, report_id: str | None, problems: list[str]) -> Finding:
    paragraphs = [report.title, report.summary]
    for section in report.sections:
        paragraphs.append(" ".join([f"{section.heading}\n{section.text}", *section.notes, *section.caveats]))
    reasons = [*problems, *_list_doubts(report)]
    return Finding(
        agent=AGENT,
        status="unsure" if reasons else "answered",
        text="\n\n".join(filter(None, paragraphs)),
        queries=report.list_queries(),
        citations=report.list_citations(),
        reasons=reasons,
        report_id=report_id,
    )


def _end_turn(turn: Turn, status: Status, text: str) -> Next:
    finding = Finding(agent=AGENT, status=status, text=text)
    return Command(goto=END, update={"result": turn.findings.save_finding(finding), "score": 0})
