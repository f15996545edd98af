"""Ask a question set of the whole app in mode `auto`, or of the plain-prompt baseline.

The model comes from the INSIGHTFLOW_* variables. A run resumes where it stopped. Delete
runs/sql/LABEL/SET.SYSTEM.jsonl to ask again from the saved model replies.
"""

import logging
from datetime import datetime

from benchmarks.common import Journal, Record
from benchmarks.replies import ReplyCache
from benchmarks.sql.baseline import ask_baseline, build_system_prompt
from benchmarks.sql.harness import connect_sources, open_app
from benchmarks.sql.questions import SETS, create_parser, format_message, list_turns, load_question_set
from benchmarks.sql.report import print_report
from insightflow.agents.analyst import confidence, summary
from insightflow.app import App
from insightflow.auth.callers import OWNER
from insightflow.llm.chat import Scope
from insightflow.schemas.answers import Effort, Question


class SignalCollector(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self.signals: dict[str, Record] = {}  # by turn id
        confidence.logger.addHandler(self)
        confidence.logger.setLevel(logging.DEBUG)
        confidence.logger.propagate = False

    def emit(self, record: logging.LogRecord) -> None:
        self.signals[record.turn] = record.signals


def ask_product(app: App, item: Record, effort: Effort, collector: SignalCollector) -> list[Record]:
    conversations, conversation_id, records = app.services.conversations, None, []
    for turn in list_turns(item):
        question = Question(
            message=format_message(turn),
            sources=[item["database"].lower()],
            effort=effort,
            conversation_id=conversation_id,
        )
        answer = conversations.ask_question(OWNER, question, is_evaluation=True)
        conversation_id, trace = answer.conversation_id, conversations.get_trace(OWNER, answer.turn_id)
        table_event = next((entry for entry in trace if entry.event.type == "query_result"), trace[-1])
        records.append(
            {
                **answer.model_dump(include={"turn_id", "status", "text", "reasons", "usage"}),
                "sql": answer.queries[-1].sql if answer.queries else None,
                "drafts": [
                    entry.event.detail
                    for entry in trace
                    if entry.event.type == "tool_start" and entry.event.tool == "run_query"
                ],
                "seconds": (table_event.at - trace[0].at).total_seconds(),
                "signals": collector.signals.get(answer.turn_id, {}),
            }
        )
    return records


def ask_plain_prompt(app: App, item: Record) -> list[Record]:
    catalog = app.services.databases.catalogs.get_catalog(OWNER, item["database"].lower())
    messages = [build_system_prompt(catalog, datetime.now().astimezone().date())]
    records = []
    for index, turn in enumerate(list_turns(item)):
        scope = Scope(OWNER, turn_id=f"{item['id']}-{index}"[-32:])
        records.append({"turn_id": scope.turn_id, **ask_baseline(app.services.models, messages, turn, scope)})
    return records


def main() -> None:
    parser = create_parser(__doc__)
    parser.add_argument("set", choices=SETS)
    parser.add_argument("--system", choices=("product", "thorough", "baseline"), default="product")
    parser.add_argument("--judge-all", action="store_true", help="judge every query, to measure the judge")
    parser.add_argument(
        "--skip-prose", action="store_true", help="stop at the table, which is what is scored"
    )
    options = parser.parse_args()
    items = load_question_set(options.set, options)
    journal = Journal(f"sql/{options.label}/{options.set}.{options.system}{'-judged' * options.judge_all}")
    if options.judge_all:
        confidence.should_judge = lambda signals: True
    if options.skip_prose:
        summary.write_answer = lambda *arguments: None
    with open_app() as app:
        cache, collector, seen_databases = (
            ReplyCache(app.services.models, f"sql/{options.label}"),
            SignalCollector(),
            set(),
        )
        connect_sources(app.services.databases, [item for item in items if item["id"] not in journal.records])

        def ask_item(item: Record) -> Record:
            is_cold = item["database"] not in seen_databases
            seen_databases.add(item["database"])
            if options.system == "baseline":
                turns = ask_plain_prompt(app, item)
            else:
                turns = ask_product(
                    app, item, "thorough" if options.system == "thorough" else "auto", collector
                )
            turns[0]["is_cold"] = is_cold
            return {"turns": [{**turn, **cache.counts[turn["turn_id"]]} for turn in turns]}

        is_finished = journal.fill_missing(items, ask_item, minutes=options.minutes, workers=options.workers)
    print_report(journal, items, show_errors=False)
    raise SystemExit(0 if is_finished else 3)


if __name__ == "__main__":
    main()
