"""Asks everyday requests with every source connected, and prints each answer beside the expected one.

The expected answers are prose, so a reader or a model labels the output.
"""

import argparse
from pathlib import Path

from benchmarks.common import Journal, Record, read_lines
from benchmarks.graph.homes import open_loaded_app
from benchmarks.replies import ReplyCache
from insightflow.app import App
from insightflow.auth.callers import OWNER
from insightflow.schemas.answers import Question

DATABASES = {
    "chinook": "chinook/Chinook_Sqlite.sqlite",
    "hospital": "spider/databases/hospital_1.sqlite",
    "department_store": "spider/databases/department_store.sqlite",
}
DOCUMENTS = (
    "workday/*.docx",
    "workday/*.xlsx",
    "workday/*.md",
    "financebench/pdfs/ULTA*",
    "financebench/pdfs/BESTBUY*10Q*",
    "files/*/WARN*",
)
CONTACTS = {"finance": "finance@example.com", "marketing lead": "marketing@example.com"}
SHOWN_ROW_COUNT = 25


def ask_request(app: App, request: Record, journal: Journal) -> Record:
    """Several requests may follow one. Each but the first gets its context through `retry_of`."""
    parent = journal.records.get(request["follows"], {})
    conversation_id = parent.get("conversation_id")
    records = [record for record in journal.records.values() if record["conversation_id"] == conversation_id]
    later = records[records.index(parent) + 1 :] if parent else []
    question = Question(
        message=request["request"],
        conversation_id=conversation_id,
        retry_of=later[0]["turn_id"] if later else None,
    )
    return app.services.conversations.ask_question(OWNER, question).model_dump(mode="json")


def print_record(request: Record, record: Record) -> None:
    print(f"\n== {request['id']} {request['request']}\nexpected: {request['expected']}")
    print(f"{record['status']}, {record['usage']['seconds']:.0f} s: {record['text']}")
    for query in record["queries"]:
        print(f"{query['source']} {query['chart']} {query['rows'][:SHOWN_ROW_COUNT]}")
    for action in record["actions"]:
        print(action["kind"], str(action["payload"])[:400])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", help="A name for this run. An unfinished run of that name is resumed.")
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--workers", type=int, default=1)
    options = parser.parse_args()
    requests = read_lines(options.data / "workday/requests.jsonl")
    databases = {name: str((options.data / path).resolve()) for name, path in DATABASES.items()}
    documents = [path for pattern in DOCUMENTS for path in sorted(options.data.glob(pattern))]
    journal = Journal(f"graph/workday-{options.run}")
    with open_loaded_app("workday", databases, documents) as app:
        ReplyCache(app.services.models, f"graph/{options.run}")
        for name, address in CONTACTS.items():
            app.services.actions.directory.set_contact(OWNER, name, [address])
        openers = [request for request in requests if not request["follows"]]
        journal.fill_missing(
            openers, lambda request: ask_request(app, request, journal), workers=options.workers
        )
        journal.fill_missing(requests, lambda request: ask_request(app, request, journal))
    for request in requests:
        print_record(request, journal.records[request["id"]])
