"""The executor's graph nodes: propose actions, and report their outcomes."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import takewhile

from langgraph.graph import END
from langgraph.types import Command

from insightflow.actions.service import ActionService
from insightflow.agents.base import Exchange, Finding
from insightflow.agents.executor.agent import Executor
from insightflow.agents.executor.context import ActionRequest, Clarification, PendingDraft
from insightflow.agents.executor.drafts import AGENT
from insightflow.agents.executor.results import Result
from insightflow.agents.state import Next, State, Turn
from insightflow.errors import NotFound
from insightflow.memory.service import CONFIRMATION_PREFIX
from insightflow.schemas.actions import ActionStatus
from insightflow.schemas.answers import Answer, Status

_TURN_STATUS: dict[ActionStatus, Status] = {
    "done": "answered",
    "partly_done": "unsure",
    "outcome_unknown": "unsure",
    "failed": "failed",
}
_USABLE_STATUSES = ("answered", "unsure")


class ExecutorNodes:
    def __init__(self, executor: Executor, actions: ActionService) -> None:
        self._executor, self._actions = executor, actions

    def propose_actions(self, state: State, turn: Turn) -> Next:
        finding = turn.findings[state.result] if state.result else None
        if turn.is_dry_run:
            proposal = Finding(agent=AGENT, status="answered", text="An evaluation proposes no action.")
        elif finding and finding.status not in _USABLE_STATUSES:
            # Otherwise "email it" would fall back to an earlier turn's result.
            text = "No action was drafted."
            proposal = Finding(agent=AGENT, status=finding.status, text=text, choices=finding.choices)
        else:
            proposal = self._executor.propose_actions(self._build_request(state, turn, finding), turn.run)
        is_waiting = proposal.status == "awaiting_approval"
        score = state.score if finding else float(is_waiting or proposal.status == "answered")
        # The evidence stays with the proposal: for whoever approves, or for the draft after a clarification.
        if finding:
            evidence = {
                name: getattr(finding, name) for name in ("queries", "citations", "reasons", "report_id")
            }
            proposal = proposal.model_copy(update={"text": f"{finding.text}\n\n{proposal.text}", **evidence})
        update = {"result": turn.findings.save_finding(proposal), "score": score}
        return Command(goto="wait" if is_waiting else END, update=update)

    def report_outcome(self, state: State, turn: Turn) -> Next:
        """Runs once every action of the turn is final. Outcomes that differ make it `unsure`."""
        actions = self._actions.list_turn_actions(turn.run.caller, turn.id)
        statuses = {_TURN_STATUS.get(action.status, "cancelled") for action in actions}
        remaining = statuses - {"cancelled"} or statuses
        status: Status = remaining.pop() if len(remaining) == 1 else "unsure"
        text = "\n".join(
            f"{action.preview.summary} {action.outcome}" if len(actions) > 1 else action.outcome or ""
            for action in actions
        )
        outcome = Finding(agent=AGENT, status=status, text=text)
        update = {"result": turn.findings.save_finding(outcome), "score": float(status == "answered")}
        return Command(goto=END, update=update)

    def _build_request(self, state: State, turn: Turn, finding: Finding | None) -> ActionRequest:
        exchanges = turn.history.exchanges
        results = [Result(state.question, finding)] if finding else []
        results += filter(None, map(_extract_result, reversed(exchanges)))
        return ActionRequest(
            turn.question.message,
            _list_clarifications(exchanges),
            results,
            self._list_pending_drafts(turn),
            state.notes,
            turn.question.sources or (),
        )

    def _list_pending_drafts(self, turn: Turn) -> dict[int, PendingDraft]:
        """Settled actions keep their numbers, so that a repeated node means the same draft by each number."""
        exchanges = turn.history.exchanges
        proposed = [(index, action) for index, each in enumerate(exchanges) for action in each.answer.actions]
        drafts = {}
        for number, (index, action) in enumerate(proposed, 1):
            with suppress(NotFound):
                current = self._actions.get_action(turn.run.caller, action.id)
                if current.status == "pending":
                    earlier = [each.message for each in _list_clarifications(exchanges[:index])]
                    drafts[number] = PendingDraft("\n".join([*earlier, exchanges[index].message]), current)
        return drafts


def _split_text(answer: Answer) -> tuple[str, str]:
    """The text of the answer's finding, and the executor's paragraph after it. Either may be empty."""
    text = f"\n\n{answer.text}".partition(f"\n\n{CONFIRMATION_PREFIX}")[0]
    finding_text, _, paragraph = text.rpartition("\n\n") if AGENT in answer.agents else (text, "", "")
    return finding_text.strip(), paragraph


def _extract_result(exchange: Exchange) -> Result | None:
    answer, (text, _) = exchange.answer, _split_text(exchange.answer)
    has_evidence = AGENT in answer.agents and bool(answer.queries or answer.citations)
    if not (text and (has_evidence or answer.status in (*_USABLE_STATUSES, "awaiting_approval"))):
        return None
    finding = Finding(
        agent="",
        status="unsure" if answer.reasons else "answered",
        text=text,
        queries=answer.queries,
        citations=answer.citations,
        reasons=answer.reasons,
        report_id=answer.report_id,
    )
    return Result(exchange.question, finding, answered_on=exchange.answered_on)


def _list_clarifications(exchanges: Sequence[Exchange]) -> list[Clarification]:
    """The executor's unbroken run of questions at the end of `exchanges`, oldest first."""
    trailing = takewhile(
        lambda each: each.answer.status == "needs_clarification" and AGENT in each.answer.agents,
        reversed(exchanges),
    )
    return [Clarification(each.message, _split_text(each.answer)[1]) for each in trailing][::-1]
