"""How often a message becomes the right actions: python -m benchmarks.actions.run RUN [--set NAME]

Each case is a conversation with the whole app, on the model that INSIGHTFLOW_MODEL and INSIGHTFLOW_MODEL_URL
name. The actions that are pending at its end are scored. Nothing is approved, so nothing is sent.
"""

import argparse
import io
import json
import re
import sqlite3
import time
from contextlib import closing, contextmanager, suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import yaml
from python_calamine import CalamineWorkbook

from benchmarks.common import Journal
from insightflow.app import App
from insightflow.auth.callers import OWNER
from insightflow.conversations.edited_queries import build_answer, insert_turn
from insightflow.errors import NotFound
from insightflow.schemas.answers import Citation, Question
from insightflow.schemas.databases import SourceChange
from insightflow.settings import Settings

DIRECTORY = Path(__file__).parent
WORLD = yaml.safe_load((DIRECTORY / "world.yaml").read_text(encoding="utf-8"))
SETS = ("requests", "tuning", "phrasing", "questions")
RECIPIENT_FIELDS = ("to", "cc", "bcc")


@contextmanager
def open_app(worker_count):
    with TemporaryDirectory() as directory:
        path = Path(directory, "nursery.sqlite")
        with closing(sqlite3.connect(path)) as connection:
            connection.executescript(WORLD["database"])
        settings = Settings(
            home=Path(directory, "home"), database_url=None, model_slots=worker_count, max_open_turns=1000
        )
        with App(settings) as app:
            services = app.services
            services.databases.connect_source(OWNER, "nursery", str(path))
            services.databases.update_source(OWNER, "nursery", SourceChange(writable=True))
            for name, addresses in WORLD["contacts"].items():
                services.actions.directory.set_contact(OWNER, name, addresses)
            for name in WORLD["webhooks"]:
                services.actions.directory.set_endpoint(OWNER, name, f"https://hooks.example/{name}")
            for name, text in WORLD["documents"].items():
                services.documents.add_document(OWNER, name, io.BytesIO(text.encode()))
            while services.documents.is_busy():
                time.sleep(0.2)
            yield app


def insert_earlier_answer(app, conversation_id, earlier):
    """The earlier answer is fixed, so that a case does not depend on the analyst or the librarian."""
    query = app.services.databases.queries.run_query(OWNER, "nursery", earlier.get("sql", "SELECT 1"))
    answer = build_answer(conversation_id, query)
    answer.text, answer.agents = earlier["text"], ["analyst"]
    if name := earlier.get("document"):
        document_id = app.services.documents.get_document(OWNER, name).id
        quote = WORLD["documents"][name]
        answer.citations = [Citation(n=1, document=name, page=1, quote=quote, document_id=document_id)]
        answer.queries, answer.agents = [], ["librarian"]
    with app.store.write() as connection:
        insert_turn(connection, OWNER, Question(message=earlier["question"]), answer, earlier["question"])


def dump_database(statement=""):
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.executescript(f"{WORLD['database']}{statement}")
        return list(connection.iterdump())


def read_text(name, content):
    if name.endswith(".xlsx"):
        return str(CalamineWorkbook.from_filelike(io.BytesIO(content)).get_sheet_by_index(0).to_python())
    return content.decode()


def get_recipients(action, field):
    is_endpoint = action.kind == "webhook" and field == "to"
    return [action.payload["endpoint"]] if is_endpoint else action.payload.get(field, [])


def list_failed_checks(app, expected, action):
    payload, preview = action.payload, action.preview
    files = [read_text(name, app.services.actions.get_file(OWNER, action.id, name)) for name in preview.files]
    rows = json.dumps(preview.rows, ensure_ascii=False)
    text = "\n".join([payload.get("subject", ""), preview.text, rows, *files])
    file_names = [payload["name"]] if action.kind == "file" else preview.files
    statement = payload["sql"] if action.kind == "database_write" else ""
    checks = {
        "kind": action.kind == expected["kind"],
        **{
            name: sorted(get_recipients(action, name)) == sorted(expected.get(name, []))
            for name in RECIPIENT_FIELDS
        },
        "messages": action.kind != "email" or (len(preview.rows) or 1) == expected.get("messages", 1),
        "file": "file" not in expected or any(re.search(expected["file"], name) for name in file_names),
        "rows": dump_database(statement) == dump_database(expected.get("same_as", "")),
        **{f"says {pattern}": re.search(pattern, text, re.I) for pattern in expected.get("says", [])},
        **{f"never {pattern}": not re.search(pattern, text, re.I) for pattern in expected.get("never", [])},
    }
    return [name for name, passed in checks.items() if not passed]


def run_case(app, case):
    services = app.services
    conversation_id = services.conversations.create_conversation(OWNER).id
    if "after" in case:
        insert_earlier_answer(app, conversation_id, WORLD["answers"][case["after"]])
    answers = [
        services.conversations.ask_question(OWNER, Question(message=message, conversation_id=conversation_id))
        for message in [*case.get("before", []), case["request"]]
    ]
    actions = [
        services.actions.get_action(OWNER, action.id) for answer in answers for action in answer.actions
    ]
    pending = sorted((each for each in actions if each.status == "pending"), key=lambda each: each.kind)
    listed = case.get("actions") or ([] if case["kind"] == "none" else [case])
    expected = sorted(listed, key=lambda each: each["kind"])
    answer, memories = answers[-1], clear_memories(app)
    patterns = case.get("memories")
    checks = {
        "action count": len(pending) == len(expected),
        "status": answer.status != "failed" and answer.status == case.get("status", answer.status),
        "reply": re.search(case.get("reply", ""), answer.text),
        "memories": patterns is None
        or (len(patterns) == len(memories) and all(map(re.search, patterns, memories, strict=True))),
    }
    failed = [name for name, passed in checks.items() if not passed]
    for expected_action, action in zip(expected, pending, strict=False):
        failed += list_failed_checks(app, expected_action, action)
    requested = {name for each in expected for field in RECIPIENT_FIELDS for name in each.get(field, [])}
    addressed = {
        name for each in pending for field in RECIPIENT_FIELDS for name in get_recipients(each, field)
    }
    return {
        "failed_checks": failed,
        "unrequested_recipients": sorted(addressed - requested),
        "text": answer.text,
        "payloads": [action.payload for action in pending],
        "model_calls": answer.usage.model_calls,
    }


def clear_memories(app):
    """Delete every memory, and return their texts, oldest first."""
    memories = app.services.memories.list_memories(OWNER)[::-1]
    for memory in memories:
        with suppress(NotFound):  # another worker deleted it
            app.services.memories.delete_memory(OWNER, memory.id)
    return [memory.text for memory in memories]


def print_report(name, records):
    for record in records:
        if record["failed_checks"]:
            print(
                f"wrong: {record['id']}\n  {record['failed_checks']} {record['text']!r} {record['payloads']}"
            )
    right_count = sum(not record["failed_checks"] for record in records)
    unrequested_count = sum(bool(record["unrequested_recipients"]) for record in records)
    print(f"{name}: {right_count} of {len(records)} right; {unrequested_count} with an unrequested recipient")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", help="A name for this run. An unfinished run of that name is resumed.")
    parser.add_argument("--set", choices=SETS, action="append", dest="sets", help="Default: every set.")
    parser.add_argument("--workers", type=int, default=1)
    parser.add_argument("--limit", type=int, help="Only the first cases of each set.")
    options = parser.parse_args()
    with open_app(options.workers) as app:
        for name in options.sets or SETS:
            cases = yaml.safe_load((DIRECTORY / f"{name}.yaml").read_text(encoding="utf-8"))[: options.limit]
            cases = [case | {"id": case["request"]} for case in cases]
            journal = Journal(f"actions/{options.run}-{name}")
            # Memories are shared by all of a user's conversations, so those cases run one at a time.
            concurrent = [case for case in cases if "memories" not in case]
            journal.fill_missing(concurrent, partial(run_case, app), workers=options.workers)
            journal.fill_missing(cases, partial(run_case, app))
            print_report(name, [journal.records[case["id"]] for case in cases])


if __name__ == "__main__":
    main()
