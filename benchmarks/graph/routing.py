"""How often the supervisor's decision names the right intent and the right kind of source first."""

import argparse
from pathlib import Path
from time import perf_counter

import yaml

from benchmarks.common import Journal, Record
from benchmarks.graph.homes import open_sample_company
from insightflow.agents.base import Exchange, Run
from insightflow.agents.state import History, Turn
from insightflow.app import App
from insightflow.auth.callers import OWNER
from insightflow.llm.chat import Scope
from insightflow.schemas.answers import Answer, Query, Question, Usage

COMPARED_FIELDS = ("intent", "agent", "follow_up", "then_act")


def load_cases(half: str) -> list[Record]:
    by_agent = yaml.safe_load(Path(__file__).with_name("routing.yaml").read_text())[half]
    cases = yaml.safe_load(Path(__file__).with_name("intents.yaml").read_text())[half]
    cases += [
        {"message": text, "intent": "question", "agent": agent}
        for agent in by_agent
        for text in by_agent[agent]
    ]
    return [{"id": case["message"], **case} for case in cases]


def build_history(question: str | None) -> History:
    if question is None:
        return History()
    query = Query(source="sales", sql="SELECT ...", reading="", columns=[], rows=[], truncated=False)
    answer = Answer(
        conversation_id="",
        turn_id="",
        text="",
        score=1,
        agents=["analyst"],
        status="answered",
        queries=[query],
        usage=Usage(),
    )
    return History(exchanges=(Exchange(question, answer),))


def route_case(app: App, case: Record) -> Record:
    turn = Turn(
        "", Question(message=case["message"]), build_history(case.get("after")), Run(Scope(OWNER)), {}
    )
    started = perf_counter()
    directory = app.router.build_directory(turn)
    decision = app.router.route_message(case["message"], directory, [], turn)
    routes = directory.resolve_routes(decision.sources)
    actual = decision.model_dump() | {"agent": routes[0].agent if routes else None}
    return {
        "is_right": all(actual[name] == case[name] for name in COMPARED_FIELDS if name in case),
        "decision": decision.model_dump(exclude_unset=True),
        "seconds": perf_counter() - started,
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", help="A name for this run. An unfinished run of that name is resumed.")
    parser.add_argument("--half", choices=["tune", "report"], default="report")
    parser.add_argument("--workers", type=int, default=1)
    options = parser.parse_args()
    journal = Journal(f"graph/routing-{options.run}-{options.half}")
    with open_sample_company() as app:
        journal.fill_missing(
            load_cases(options.half), lambda case: route_case(app, case), workers=options.workers
        )
    records = journal.records.values()
    for record in records:
        if not record["is_right"]:
            print("WRONG", record["id"], record["decision"])
    print(f"{sum(record['is_right'] for record in records)} of {len(records)} right")
