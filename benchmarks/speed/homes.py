"""A home of each size, with sources, documents and a history. It is remade daily, and for new tables."""

import io
import shutil
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from hashlib import sha256
from pathlib import Path

import numpy as np

from benchmarks.common import SEED
from benchmarks.speed import inputs
from benchmarks.speed.inputs import INPUTS, SIZES, Size, get_or_create
from benchmarks.speed.script import SOURCE, generate_sql_questions, start_scripted_services
from insightflow.auth.callers import OWNER
from insightflow.db import migrations
from insightflow.schemas.answers import Question

MESSAGES_PER_CONVERSATION = 100
_HISTORY_SECONDS = 6 * 86400


def format_conversation_id(number: int) -> str:
    return f"{number:032x}"


def prepare_home(data: Path, size: Size) -> Path:
    versions = sorted((Path(migrations.__file__).parent / "versions").glob("*.py"))
    tables = sha256(b"".join(map(Path.read_bytes, versions))).hexdigest()[:8]
    name = f"home-{size.name}-{tables}-{time.strftime('%F')}"  # its history must stay in the dashboard's week
    for stale in set(INPUTS.glob(f"home-{size.name}-*")) - {INPUTS / name}:
        shutil.rmtree(stale)
    # In a subprocess, so that its memory is released.
    return get_or_create(
        name, lambda path: subprocess.check_call([sys.executable, "-m", __name__, data, size.name, path])
    )


def _build_home(data: Path, size: Size, path: Path) -> None:
    from insightflow.app import App
    from insightflow.settings import Settings

    with start_scripted_services() as settings, App(Settings(_env_file=None, home=path, **settings)) as app:
        services, rng = app.services, np.random.default_rng(SEED)
        embedder = services.models.get_embedder()
        # Embedding the largest home would take minutes, and a search takes as long over any vectors.
        embedder.embed_passages = lambda texts: rng.standard_normal((len(texts), embedder.dimensions), "f")
        services.databases.connect_source(OWNER, SOURCE, str(inputs.prepare_database(size)))
        answer = services.conversations.ask_question(OWNER, Question(message=next(generate_sql_questions())))
        assert answer.status == "answered", answer
        for name, content in inputs.generate_papers(data, size):
            services.documents.add_document(OWNER, name, io.BytesIO(content))
        while app.is_busy():
            time.sleep(0.2)
    with closing(sqlite3.connect(path / "records.sqlite")) as records, records:
        _multiply_history(records, size.messages)


def _multiply_history(records: sqlite3.Connection, messages: int) -> None:
    """Copies of the one real turn, over the past six days, with the conversations interleaved."""
    records.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA cache_size = -500000")
    conversations = messages // MESSAGES_PER_CONVERSATION

    def copy_rows(table: str, count: int, **changed: str) -> None:
        timestamp = (
            f"strftime('%Y-%m-%d %H:%M:%f000', 'now', (-{_HISTORY_SECONDS}.0 * ({count} - n) "
            f"/ {count}) || ' seconds')"
        )
        changed |= dict.fromkeys(("at", "created_at", "updated_at"), timestamp)
        columns = [column[1] for column in records.execute(f"PRAGMA table_info({table})")]
        records.execute(f"CREATE TEMP TABLE real_{table} AS SELECT * FROM {table}")
        records.execute(
            f"WITH RECURSIVE counted(n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM counted LIMIT {count}) "
            f"INSERT INTO {table} SELECT {', '.join(changed.get(name, f'[{name}]') for name in columns)} "
            f"FROM counted CROSS JOIN real_{table}"
        )

    own, parent = "printf('%032x', n)", f"printf('%032x', n % {conversations})"
    copy_rows("conversations", conversations, id=own, title="'Orders ' || n")
    copy_rows("turns", messages // 2, id=own, conversation_id=parent)
    copy_rows("messages", messages // 2, id="NULL", turn_id=own, conversation_id=parent)
    copy_rows(
        "model_calls",
        messages,
        id="NULL",
        turn_id="printf('%032x', n / 2)",
        agent="CASE n % 4 WHEN 0 THEN 'librarian' WHEN 1 THEN 'supervisor' ELSE agent END",
        seconds="(n * 7919 % 3000) / 100.0",
        error="CASE WHEN n % 200 = 0 THEN 'Stopped.' END",
    )


if __name__ == "__main__":
    _build_home(
        Path(sys.argv[1]), next(size for size in SIZES if size.name == sys.argv[2]), Path(sys.argv[3])
    )
