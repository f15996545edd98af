"""Builds a specialist's task for one step, with the findings that the step depends on."""

import json
import re
from dataclasses import dataclass, replace

from pydantic import BaseModel

from insightflow.agents.base import Finding, Specialist, StepResult, Task
from insightflow.agents.combining import is_intermediate
from insightflow.agents.state import Route, State, Turn
from insightflow.auth.masking import mask_sensitive_values
from insightflow.llm.chat import Message
from insightflow.llm.gateway import LLMGateway
from insightflow.rag.citations import remove_marks
from insightflow.schemas.answers import Answer, Choice

# The questions of choices that we offer begin with these.
GENERAL_PREFIX = "From general knowledge: "
WEB_PREFIX = "Search the web for: "

_WORD = re.compile(r"\w+")
_MAX_ADDED_WORDS = 2
_MAX_SHOWN_ROWS = 20
_MAX_SHOWN_LENGTH = 2000

SUBSTITUTION_INSTRUCTIONS = (
    "Rewrite the question so that it stands alone: replace what it refers to with the names or values in "
    'the findings. Change nothing else, and do not answer it. Reply as {"question": "..."}.'
)


class StandaloneQuestion(BaseModel):
    question: str


@dataclass(frozen=True)
class Assignment:
    position: int
    query: str
    route: Route
    notes: list[str]
    feedback: list[str]
    input_questions: list[str]
    input_findings: list[str]  # keys, parallel to `input_questions`
    language: str | None
    is_follow_up: bool
    is_news: bool
    intent: str = ""
    needs_prose: bool = True
    is_intermediate: bool = False


def build_assignment(position: int, state: State) -> Assignment:
    step = state.steps[position]
    needed = [state.steps[index] for index in step.needs]
    return Assignment(
        position=position,
        query=step.query or step.goal,
        route=step.route,
        notes=state.notes,
        feedback=step.feedback,
        input_questions=[each.goal for each in needed],
        input_findings=[each.finding for each in needed if each.finding],
        language=state.language,
        is_follow_up=state.is_follow_up,
        is_news=state.intent == "news",
        intent=state.intent,
        needs_prose=not state.outline,
        is_intermediate=is_intermediate(position, state.steps),
    )


def run_assignment(specialist: Specialist, assignment: Assignment, turn: Turn, llm: LLMGateway) -> Finding:
    inputs = zip(assignment.input_questions, assignment.input_findings, strict=True)
    task = replace(
        turn.create_task(assignment.query),
        intent=assignment.intent,
        notes=tuple(assignment.notes),
        feedback=tuple(assignment.feedback),
        selected_sources=tuple(assignment.route.sources),
        coverage=assignment.route.coverage,
        language=assignment.language,
        needs_prose=assignment.needs_prose,
        previous=turn.history.previous if assignment.is_follow_up else None,
        inputs=tuple(StepResult(question, turn.findings[key]) for question, key in inputs),
        is_intermediate=assignment.is_intermediate,
    )
    if task.previous:
        earlier = task.previous.answer
        turn.run.record_evidence(
            sources=[name for query in earlier.queries for name in query.list_source_names()],
            passages=earlier.citations,
        )
    if assignment.route.agent == "analyst":  # it reads the rows themselves
        return specialist.answer_task(task, turn.run)
    task = replace(task, question=_substitute_findings(task, assignment.route, turn, llm))
    if assignment.route.agent == "librarian":
        return specialist.answer_task(task, turn.run)

    query = task.question.removeprefix(WEB_PREFIX)
    if (public_query := to_public_query(query, turn)) is None:
        choice = Choice(label="Search the web for it", question=f"{WEB_PREFIX}{query}")
        text = f"To look this up I would send words from your own data to a search engine: “{query}”"
        return Finding(agent=specialist.name, status="needs_clarification", text=text, choices=[choice])
    public_task = turn.create_task(public_query)
    is_news = public_task.news or assignment.is_news
    return specialist.answer_task(replace(public_task, news=is_news, language=task.language), turn.run)


def to_public_query(query: str, turn: Turn) -> str | None:
    """`query` reduced to words that the user wrote or agreed to, or None if that would change its meaning."""
    history, message = turn.history, turn.question.message
    user_texts = [*(each.content for each in history.messages if each.role == "user"), message]
    if choice := history.find_choice(message):
        user_texts.append(choice.question)
    user_words = set(
        _WORD.findall(" ".join(mask_sensitive_values(text, " ") for text in user_texts).casefold())
    )
    words = mask_sensitive_values(query, " ").split()
    added = [word for word in words if not user_words.issuperset(_WORD.findall(word.casefold()))]
    # A rewrite may add a function word or two. Dropping a name or a figure would ask something else.
    if len(added) > _MAX_ADDED_WORDS or not all(word.islower() and word.isalpha() for word in added):
        return None
    return " ".join(word for word in words if word not in added)


def offer_general_knowledge(question: str) -> Choice:
    return Choice(label="Answer from general knowledge", question=f"{GENERAL_PREFIX}{question}")


def describe_finding(question: str, finding: Finding | Answer) -> str:
    lines = [f"Question: {question}", f"Finding: {remove_marks(finding.text)[:_MAX_SHOWN_LENGTH]}"]
    for query in finding.queries:
        table = json.dumps([query.columns, *query.rows[:_MAX_SHOWN_ROWS]], ensure_ascii=False)
        is_partial = query.truncated or len(query.rows) > _MAX_SHOWN_ROWS or len(table) > _MAX_SHOWN_LENGTH
        lines.append(f"{'First rows' if is_partial else 'Rows'}: {table[:_MAX_SHOWN_LENGTH]}")
    return "\n".join(lines)


def _substitute_findings(task: Task, route: Route, turn: Turn, llm: LLMGateway) -> str:
    """A search needs the value itself ("the Kettle"), which the supervisor and the planner never see."""
    findings = [describe_finding(result.question, result.finding) for result in task.inputs]
    if task.previous and (task.previous.answer.queries or route.agent == "researcher"):
        findings.insert(0, describe_finding(task.previous.question, task.previous.answer))
    if not findings:
        return task.question
    text = "\n\n".join([*findings, f"Question to rewrite: {task.question}"])
    messages = [Message("system", SUBSTITUTION_INSTRUCTIONS), Message("user", text)]
    with turn.run.trace_tool("rewrite", task.question) as use:
        reply = llm.generate_structured(
            "planner", messages, StandaloneQuestion, turn.run.scope, max_tokens=300
        )
        use.result = reply.question.strip() or task.question
    return use.result
