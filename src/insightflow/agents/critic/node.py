"""The critic's node: scores each step's finding, and requests a revision of those below the threshold."""

from dataclasses import replace

from langgraph.graph import END
from langgraph.types import Command

from insightflow.agents.base import UNSURE_SEPARATOR, Finding, is_answered
from insightflow.agents.critic.agent import Critic
from insightflow.agents.state import Next, State, Step, Turn
from insightflow.agents.steps import offer_general_knowledge
from insightflow.agents.translation import translate_notices
from insightflow.llm.gateway import LLMGateway
from insightflow.schemas.events import Scored
from insightflow.settings import Settings


class CriticNode:
    def __init__(self, settings: Settings, llm: LLMGateway, critic: Critic) -> None:
        self._settings, self._llm, self._critic = settings, llm, critic

    def __call__(self, state: State, turn: Turn) -> Next:
        assert state.result is not None
        scores = [self._score_step(step, state, turn) for step in state.steps]
        if revised := self._request_revisions(state, scores, turn):
            return Command(goto="supervisor", update={"steps": revised, "revisions": state.revisions + 1})

        answer = turn.findings[state.result]
        outages = [
            f"The database {name} could not be read, and may hold the answer."
            for name in state.unknown_databases
        ]
        if is_answered(answer):
            weak = [score for score in scores if score and score.score < self._settings.critic_threshold]
            if weak or outages or answer.status == "unsure":
                problems = [*(problem for score in weak for problem in score.problems), *outages]
                answer = self._mark_unsure(answer, problems, state.language, turn)
        elif answer.status == "not_found" and outages:
            answer = answer.model_copy(update={"status": "failed", "text": " ".join([answer.text, *outages])})
        elif answer.status == "not_found" and turn.question.mode == "auto" and len(scores) == 1:
            choices = answer.choices or [offer_general_knowledge(state.question)]
            answer = answer.model_copy(update={"choices": choices})
        update = {
            "result": state.result
            if answer is turn.findings[state.result]
            else turn.findings.save_finding(answer),
            "score": round(sum(score.score for score in scores if score) / len(scores), 3),
        }
        return Command(goto="propose" if state.request and is_answered(answer) else END, update=update)

    def _mark_unsure(self, answer: Finding, problems: list[str], language: str | None, turn: Turn) -> Finding:
        reasons = list(dict.fromkeys([*answer.reasons, *problems])) or ["It scored low when it was checked."]
        reasons = translate_notices(self._llm, self._critic.name, reasons, language, turn.run.scope)
        text = f"{answer.text}{UNSURE_SEPARATOR}{' '.join(reasons)}"
        return answer.model_copy(update={"status": "unsure", "reasons": reasons, "text": text})

    def _score_step(self, step: Step, state: State, turn: Turn) -> Scored | None:
        if step.finding is None or not is_answered(finding := turn.findings[step.finding]):
            return None
        task = replace(turn.create_task(step.query), notes=tuple(state.notes), language=state.language)
        scored = self._critic.review_finding(task, finding, turn.run)
        turn.run.emit(scored)
        return scored

    def _request_revisions(self, state: State, scores: list[Scored | None], turn: Turn) -> list[Step] | None:
        limits = self._settings
        if state.revisions >= limits.max_revisions or state.steps_run >= limits.max_specialist_steps:
            return None
        steps = list(state.steps)
        for index, (step, scored) in enumerate(zip(state.steps, scores, strict=True)):
            is_needed = any(index in other.needs for other in steps)
            is_weak = scored is not None and scored.score < limits.critic_threshold
            if scored and is_weak and not is_needed and _can_revise(step, scored, turn):
                steps[index] = replace(
                    step, stage="todo", feedback=scored.problems, previous_problems=scored.problems
                )
        return None if steps == state.steps else steps


def _can_revise(step: Step, scored: Scored, turn: Turn) -> bool:
    """The analyst retries by itself, the researcher takes no feedback, and repeated feedback is useless."""
    if step.finding is None or (finding := turn.findings[step.finding]).final:
        return False
    is_draft = finding.agent == step.route.agent == "librarian"
    return is_draft and bool(scored.problems) and scored.problems != step.previous_problems
