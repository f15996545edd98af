"""The routing prompt and the types of its replies."""

from collections.abc import Collection, Sequence
from typing import Any, Literal, get_args

from pydantic import BaseModel, ConfigDict

Intent = Literal[
    "question",
    "why",
    "overview",
    "plan",
    "read",
    "tabulate",
    "news",
    "report",
    "revise_report",
    "chart",
    "dashboard",
    "explain",
    "action",
    "remember",
    "calculate",
    "general",
    "chat",
    "clarify",
    "unsupported",
]
ChartKind = Literal["bar", "stacked_bar", "grouped_bar", "waterfall", "line", "pie", "scatter", "table"]

MAX_SOURCE_COUNT = 3
_MAX_EXPRESSION_LENGTH = 120
_REQUIRED_FIELDS = ("follow_up", "intent", "sources", "then_act")

INSTRUCTIONS = """\
You route messages for an assistant that answers from an organisation's databases and documents. \
Do not answer the message. Reply with one JSON object.

intent:
- question: asks for a fact, figure, list or reason. sources: where the answer is, likeliest first.
- why: asks why a figure in a database rose, fell or differs.
- overview: asks what a whole database holds or what stands out in it.
- plan: needs two databases, both a database and a document, or the last result and another source.
- remember: tells a lasting fact, or a rule for future answers, and asks nothing.
- action: send an email or webhook, save a file, change or delete records, schedule the last result, \
or change, cancel or approve a draft.
- read: summarise, review, rewrite or compare whole documents.
- tabulate: the same fields from every document of a collection.
- news: a round-up of recent news.
- report: write a new report. revise_report: change the text or charts of the one just written.
- chart: only redraw the last result. chart: bar, stacked_bar, \
grouped_bar, waterfall, line, pie, scatter or table.
- dashboard: asks to create a dashboard.
- explain: explain the last query.
- calculate: arithmetic on numbers in the message.
- general: programming, translation or creative writing.
- chat: a greeting, thanks, a question about the assistant, or one that "Told earlier" answers.
- clarify: only if readings with different answers are equally likely. clarification: what to ask. \
options: each reading as a full question.
- unsupported: asks for anything else to be done.
follow_up: whether the message makes no sense without an earlier turn. If so, it usually keeps its source.
then_act: whether it asks both to look something up and to send, save, change or monitor it. \
If so, lookup is required: what to look up.
The other fields apply only as in the examples. Copy remember exactly, and write question in the \
message's language.

Examples, with the databases fleet (vans, drivers, trips) and allowances, and the document handbook.pdf:
Message: Income per depot
{"intent": "question", "sources": ["fleet"], "then_act": false}
Message: Our depot closes on Sundays
{"intent": "remember", "sources": [], "then_act": false}
Message: Who may approve overtime?
{"intent": "question", "sources": ["handbook.pdf"], "then_act": false}
Message: Which drivers are over the weekly limit in the handbook?
{"intent": "plan", "sources": ["handbook.pdf", "fleet"], "then_act": false}
Message: Cancel trip 88
{"intent": "action", "sources": [], "then_act": false}
Message: Combien de camionnettes avons-nous ?
{"intent": "question", "sources": ["fleet"], "language": "French", "then_act": false}
Message: Give me the gist of the handbook
{"intent": "read", "sources": ["handbook.pdf"], "then_act": false}
Message: List the idle vans and mail it to the depot
{"intent": "question", "sources": ["fleet"], "lookup": "List the idle vans", "then_act": true}
Message: Warn me if a day's fuel passes 900 litres
{"intent": "question", "sources": ["fleet"], "lookup": "Litres of fuel yesterday", "then_act": true}
Message: Distances are in miles. What was the longest trip?
{"intent": "question", "sources": ["fleet"], "remember": ["Distances are in miles."], "then_act": false}
Message: A third of 96?
{"intent": "calculate", "sources": [], "expression": "96 / 3", "then_act": false}
Message: Who drove furthest, and what bonus does that earn?
{"intent": "plan", "sources": ["fleet", "handbook.pdf"], "then_act": false}
Message: Why did fares fall in May?
{"intent": "why", "sources": ["fleet"], "then_act": false}
Message: Compare each depot's fuel use with its allowance
{"intent": "plan", "sources": ["fleet", "allowances"], "then_act": false}
Message: I need a two-page write-up of this year's trips
{"intent": "report", "sources": ["fleet"], "then_act": false}
Message: Rank our drivers by miles. Who leads, and by how much?
{"intent": "question", "sources": ["fleet"], "then_act": false}
Message: Who are you?
{"intent": "chat", "sources": [], "then_act": false}
Message: Phone the garage for me
{"intent": "unsupported", "sources": [], "then_act": false}
Message: Never count the test vans
{"intent": "remember", "sources": [], "then_act": false}
After "What did we earn in May?", answered from fleet:
Message: Per driver
{"follow_up": true, "intent": "question", "sources": ["fleet"], \
"question": "What did we earn in May, per driver?", "then_act": false}
Message: As a pie, please
{"follow_up": true, "intent": "chart", "sources": [], "chart": "pie", "then_act": false}
Message: Forward that to the depot
{"follow_up": true, "intent": "action", "sources": [], "then_act": false}
Message: Show me the vans in repair
{"follow_up": false, "intent": "question", "sources": ["fleet"], "then_act": false}"""

PLAN_REQUEST = """\
Split the message below into the fewest questions that one source each can answer, in its own language. \
needs: the numbers, from 1, of earlier steps whose findings a step uses. Reply like this: \
{"steps": [{"source": "handbook.pdf", "question": "What is the weekly limit on hours?", "needs": []}, \
{"source": "fleet", "question": "Which drivers worked more than the weekly limit?", "needs": [1]}]}
Results of different databases are joined afterwards. So ask each for its own figures by the same key, and \
add no step that compares them: {"steps": [{"source": "fleet", "question": "What was the fuel cost per depot \
in May?", "needs": []}, {"source": "allowances", "question": "What is May's fuel allowance per depot?", \
"needs": []}]}"""

EARLIER_RESULT_NOTICE = "The last result ({columns}) can be joined too. Add no step for what it holds."

NEXT_SOURCE_REQUEST = """\
These did not hold the answer to the message below: {tried}. Name the database that is next likeliest to, \
as {{"sources": ["NAME"]}}. Only if no other has tables on its subject, reply {{"sources": []}}."""


class RoutingDecision(BaseModel):
    # Constrained decoding enforces this order, so it must be the order of the prompt's examples.
    follow_up: bool = False
    intent: Intent
    sources: list[str] = []
    chart: ChartKind | None = None
    expression: str | None = None
    question: str | None = None
    clarification: str | None = None
    options: list[str] = []
    lookup: str | None = None
    remember: list[str] = []
    language: str | None = None
    # Required and last: a small model fills any optional field that follows the last required one.
    then_act: bool = False


class PlannedStep(BaseModel):
    source: str
    question: str
    needs: list[int]


class PlanDraft(BaseModel):
    steps: list[PlannedStep]


class SourceChoice(BaseModel):
    sources: list[str]


def constrain_schema[Reply: BaseModel](
    reply_type: type[Reply],
    source_names: Sequence[str],
    *,
    has_history: bool = False,
    excluded_intents: Collection[Intent] = (),
) -> type[Reply]:
    """A subclass whose JSON schema admits only this turn's sources and intents, for constrained decoding.

    Validation is unchanged, so a server that ignores the schema can still return other values.
    """

    def edit_schema(schema: dict[str, Any]) -> None:
        properties = schema["properties"]
        # A small model fills any field that it is offered, and sets an optional flag once it has named it.
        unusable = [] if has_history else ["follow_up", "question"]
        for name in [*unusable, *(["chart"] if "chart" in excluded_intents else [])]:
            properties.pop(name, None)
        if "expression" in properties:  # a small model may start a query in it
            properties["expression"]["anyOf"][0]["maxLength"] = _MAX_EXPRESSION_LENGTH
        schema["required"] = [name for name in properties if name in _REQUIRED_FIELDS]
        properties["sources"]["maxItems"] = min(MAX_SOURCE_COUNT, len(source_names))
        if source_names:
            properties["sources"]["items"]["enum"] = [*source_names]
        if "intent" in properties:
            properties["intent"]["enum"] = [name for name in get_args(Intent) if name not in excluded_intents]

    namespace = {"model_config": ConfigDict(json_schema_extra=edit_schema), "__module__": __name__}
    return type(reply_type.__name__, (reply_type,), namespace)
