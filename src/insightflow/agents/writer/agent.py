"""The writer's node. Figures that the model writes are traced to what it was shown."""

from collections.abc import Sequence
from contextlib import suppress

from langgraph.graph import END
from langgraph.types import Command

from insightflow.agents.base import Exchange, Finding, is_answered
from insightflow.agents.state import Next, State, Turn
from insightflow.agents.steps import GENERAL_PREFIX, describe_finding, offer_general_knowledge
from insightflow.agents.writer.charts import redraw_result
from insightflow.agents.writer.joining import join_findings
from insightflow.errors import InvalidInput, TooLarge, Unavailable
from insightflow.figures import find_untraced_figures
from insightflow.llm.chat import Message, Reply
from insightflow.llm.gateway import LLMGateway
from insightflow.rag.calculation import evaluate_expression, format_value

_IDENTITY = (
    "You are InsightFlow. You answer questions from an organisation's databases and documents, show the "
    "query or quotation behind each answer, and draft emails, files, webhooks and database changes for a "
    "person to approve. You can do nothing else."
)
CHAT_INSTRUCTIONS = (
    f"{_IDENTITY} Reply in one or two sentences, in the language of the message. State no fact about the "
    "organisation beyond what the user told you earlier."
)
REFUSAL_INSTRUCTIONS = (
    f"The message asks for something that you cannot do. {_IDENTITY} Say so in one or two sentences, in the "
    "language of the message, and name the nearest thing that you can do."
)
GENERAL_INSTRUCTIONS = (
    "Answer briefly, from general knowledge. You know nothing about the user's organisation."
)
EXPLANATION_INSTRUCTIONS = (
    "Explain what the SQL query does to a colleague who knows no SQL, in a few plain sentences, "
    "in the language of the message."
)
CONCLUSION_INSTRUCTIONS = (
    "Answer the request in one or two sentences, in its language, from the findings alone. "
    "The findings are shown to the user after your reply, so give only the conclusion."
)

_GENERAL_NOTICE = "From general knowledge, not from your organisation's data, and not checked:"
_NO_SOURCES = "There is nothing to answer that from yet."
_ADMIN_REMEDY = (
    " Connect a database with `insightflow connect NAME URL`, or add documents with `insightflow add PATH`."
)
_SHORT_REPLY_TOKENS = 200
_CALCULATION_PLACES = 10


class Writer:
    def __init__(self, llm: LLMGateway) -> None:
        self._llm = llm

    def __call__(self, state: State, turn: Turn) -> Next:
        if state.steps:
            return Command(
                goto="critic", update={"result": turn.findings.save_finding(self._join_steps(state, turn))}
            )
        finding = self._answer_directly(state, turn)
        score = float(finding.status == "answered" and state.intent != "general")
        following = "propose" if state.request and is_answered(finding) else END
        return Command(goto=following, update={"result": turn.findings.save_finding(finding), "score": score})

    def _join_steps(self, state: State, turn: Turn) -> Finding:
        parts = [(step.goal, turn.findings[step.finding] if step.finding else None) for step in state.steps]
        joined = join_findings(parts)
        # A last step that used all the others has already drawn the conclusion.
        if (
            not all(is_answered(finding) for _, finding in parts)
            or len(state.steps[-1].needs) == len(parts) - 1
        ):
            return joined
        findings = [describe_finding(goal, finding) for goal, finding in parts if finding]
        text = "\n\n".join([*findings, f"Request: {state.question}"])
        with suppress(Unavailable, TooLarge):
            reply = self._generate_text(CONCLUSION_INSTRUCTIONS, text, turn, _SHORT_REPLY_TOKENS)
            if not reply.cut_off and not find_untraced_figures(reply.text, [text]):
                joined.text = f"{reply.text.strip()}\n\n{joined.text}"
        return joined

    def _answer_directly(self, state: State, turn: Turn) -> Finding:
        previous = turn.history.previous
        if previous and state.intent in ("chart", "explain"):
            earlier = previous.answer
            turn.run.record_evidence(
                sources=[name for query in earlier.queries for name in query.list_source_names()],
                passages=earlier.citations,
            )
            if state.intent == "chart":
                return redraw_result(earlier, state.argument)
            return self._explain_queries(previous, turn)
        match state.intent:
            case "calculate":
                # A model may append its own result to the expression.
                return _evaluate_expression((state.argument or state.question).partition("=")[0].strip())
            case "general":
                return self._answer_from_general_knowledge(state.question.removeprefix(GENERAL_PREFIX), turn)
            case "chat":
                return self._reply_to_chat(state.question, state.notes, turn)
            case "unsupported":
                reply = self._generate_text(REFUSAL_INSTRUCTIONS, state.question, turn, _SHORT_REPLY_TOKENS)
                return Finding(agent="writer", status="blocked", text=reply.text.strip())
        if turn.question.sources:
            text = f"There is no source named {' or '.join(turn.question.sources)}."
        else:
            text = _NO_SOURCES + (_ADMIN_REMEDY if turn.run.caller.is_admin else "")
        choices = [offer_general_knowledge(state.question)] if turn.question.mode == "auto" else []
        return Finding(agent="writer", status="not_found", text=text, choices=choices)

    def _explain_queries(self, previous: Exchange, turn: Turn) -> Finding:
        queries = previous.answer.queries
        shown = [f"Question: {previous.question}", *(f"SQL: {q.sql}\nReading: {q.reading}" for q in queries)]
        text = "\n".join([*shown, f"Message: {turn.question.message}"])
        reply = self._generate_text(EXPLANATION_INSTRUCTIONS, text, turn, 3 * _SHORT_REPLY_TOKENS)
        return _build_finding(reply, reply.text.strip()).model_copy(update={"queries": queries})

    def _reply_to_chat(self, message: str, memories: Sequence[str], turn: Turn) -> Finding:
        text = "\n".join(["Told earlier:", *memories, f"Message: {message}"]) if memories else message
        reply = self._generate_text(CHAT_INSTRUCTIONS, text, turn, _SHORT_REPLY_TOKENS)
        problems = [f"No source gives {figure.text}." for figure in find_untraced_figures(reply.text, [text])]
        return _build_finding(reply, reply.text.strip(), problems)

    def _answer_from_general_knowledge(self, question: str, turn: Turn) -> Finding:
        max_tokens = self._llm.get_profile("writer").output_budget
        reply = self._generate_text(GENERAL_INSTRUCTIONS, question, turn, max_tokens)
        return _build_finding(reply, f"{_GENERAL_NOTICE}\n\n{reply.text.strip()}")

    def _generate_text(self, instructions: str, text: str, turn: Turn, max_tokens: int) -> Reply:
        messages = [Message("system", instructions), Message("user", text)]
        return self._llm.chat(
            "writer", messages, turn.run.scope, max_tokens=max_tokens, on_text=turn.run.start_draft()
        )


def _build_finding(reply: Reply, text: str, problems: Sequence[str] = ()) -> Finding:
    reasons = [*problems, *(["The reply was cut off before its end."] if reply.cut_off else [])]
    if reasons:
        return Finding(
            agent="writer", status="unsure", text=f"{text}\n\n{' '.join(reasons)}", reasons=reasons
        )
    return Finding(agent="writer", status="answered", text=text)


def _evaluate_expression(expression: str) -> Finding:
    try:
        value = format_value(evaluate_expression(expression), _CALCULATION_PLACES)
    except InvalidInput as error:
        return Finding(agent="writer", status="failed", text=error.message)
    return Finding(agent="writer", status="answered", text=f"`{expression}` = {value}")
