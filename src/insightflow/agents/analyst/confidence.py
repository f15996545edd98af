"""Decides whether a query that passed validation is trusted."""

import logging
from collections.abc import Sequence
from dataclasses import asdict, dataclass

from insightflow.agents.analyst.generation import AGENT
from insightflow.agents.base import Run
from insightflow.errors import TooLarge, Unavailable
from insightflow.llm.chat import Message
from insightflow.llm.gateway import LLMGateway
from insightflow.text2sql.candidates import Candidate
from insightflow.text2sql.result_text import format_rows
from insightflow.text2sql.validation import is_empty_result

logger = logging.getLogger(__name__)

MIN_LOGPROB = -4.0  # of the whole query
MIN_AGREEMENT = 0.5  # exclusive
JUDGE_ROW_COUNT = 3
JUDGE_INSTRUCTIONS = "Does this query answer exactly what was asked? Reply Yes or No."


@dataclass
class Signals:
    defect_count: int
    attempt_count: int
    is_repaired: bool
    is_empty: bool
    logprob: float | None  # the sum over the tokens
    min_logprob: float | None
    agreement: float | None  # the fraction of votes with this result
    is_judged_correct: bool | None = None


def select_by_vote(candidates: Sequence[Candidate]) -> tuple[Candidate, float]:
    """Return the earliest candidate with the commonest result, and its fraction of the votes."""
    voters = [candidate for candidate in candidates if candidate.is_valid] or candidates
    vote_counts = [sum(map(candidate.has_same_result, voters)) for candidate in voters]
    return voters[vote_counts.index(max(vote_counts))], max(vote_counts) / len(voters)


def collect_signals(candidate: Candidate, attempt_count: int, agreement: float | None) -> Signals:
    return Signals(
        defect_count=len(candidate.problems),
        attempt_count=attempt_count,
        is_repaired=candidate.is_repaired,
        is_empty=candidate.result is not None and is_empty_result(candidate.result),
        logprob=sum(candidate.logprobs) if candidate.logprobs else None,
        min_logprob=min(candidate.logprobs, default=None),
        agreement=agreement,
    )


def should_judge(signals: Signals) -> bool:
    """The judge is called only when its verdict can change the status."""
    is_in_doubt = signals.is_empty or signals.is_repaired or signals.attempt_count > 1
    return is_in_doubt and not signals.defect_count and not explain_doubts(signals)


def judge_candidate(
    models: LLMGateway, messages: Sequence[Message], candidate: Candidate, run: Run
) -> bool | None:
    """Continue the drafting conversation, whose prefix is cached. Return None if there is no verdict."""
    assert candidate.result is not None
    rows = format_rows(candidate.result, JUDGE_ROW_COUNT, models.get_profile(AGENT).context_budget // 4)
    question = Message("user", f"{rows}\n{JUDGE_INSTRUCTIONS}")
    with run.trace_tool("judge", "The model checks the query against the question") as use:
        try:
            reply = models.chat(
                AGENT,
                [*messages, Message("assistant", candidate.draft), question],
                run.scope,
                max_tokens=4,
                grammar='root ::= "Yes" | "No"',
            )
        except (TooLarge, Unavailable) as error:
            use.result = error.message
            return None
        use.result = next(iter(reply.text.split()), "").strip("*.,:`").capitalize()
    return {"Yes": True, "No": False}.get(use.result)


def explain_doubts(signals: Signals) -> list[str]:
    if signals.is_judged_correct is False:
        return ["On a second reading, the model doubted that the query answers the question."]
    if signals.agreement is not None:
        is_split = signals.agreement <= MIN_AGREEMENT
        return ["Several queries were written for this question, and their results differ."] * is_split
    if signals.logprob is not None and signals.logprob < MIN_LOGPROB:
        return ["The model was uncertain how to write the query. Check that its reading is what you mean."]
    return []


def log_signals(signals: Signals, run: Run) -> None:
    """The SQL benchmark reads these records to compare the signals."""
    logger.debug(
        "Confidence signals: %s", signals, extra={"turn": run.scope.turn_id, "signals": asdict(signals)}
    )
