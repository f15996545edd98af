"""The question sets. The peer's environment imports this too."""

import argparse
import json
import re
import subprocess
import tomllib
from collections.abc import Sequence
from pathlib import Path

import psycopg

from benchmarks.common import Record, read_lines, sample_items

ON_POSTGRES = ("defog", "defog-notes", "defog-train", "business", "regressions", "unseen")
SETS = ("dev", "train", "sparc", *ON_POSTGRES)
DEFAULT_COUNTS = {"dev": 100, "train": 60, "sparc": 20}
DIRECTORY = Path(__file__).parent


def create_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--data", type=Path, required=True, help="the directory that holds the public data")
    parser.add_argument("--postgres", help="postgresql://USER@HOST:PORT of a scratch server")
    parser.add_argument("--label", default="default", help="names the run's directory, such as the model")
    parser.add_argument("--count", type=int, help="how many of the seeded questions")
    parser.add_argument("--database", action="append", help="only this database; may be repeated")
    parser.add_argument("--minutes", type=float, help="stop after this long; the next run resumes")
    parser.add_argument("--workers", type=int, default=1, help="questions asked at once")
    return parser


def load_spider(data: Path, split: str) -> list[Record]:
    return [
        {**item, "url": _get_spider_url(data, item["database"])}
        for item in read_lines(data / "spider" / f"{split}.jsonl")
    ]


def load_sparc(data: Path) -> list[Record]:
    return [
        {**item, "id": f"sparc-{index}", "url": _get_spider_url(data, item["database"])}
        for index, item in enumerate(read_lines(data / "sparc" / "dev.jsonl"))
    ]


def _get_spider_url(data: Path, database: str) -> str:
    return f"sqlite:///{data.resolve()}/spider/databases/{database}.sqlite"


def load_defog_train(data: Path, server: str) -> list[Record]:
    items = read_lines(data / "defog" / "train.jsonl")
    notes = {name: _load_defog_database(data, server, name) for name in {item["database"] for item in items}}
    records = []
    for index, item in enumerate(items):
        sql, *others = (
            each for gold in item["sql"].split(";") if gold.strip() for each in _expand_braces(gold)
        )
        url = f"{server}/{item['database']}"
        fields = {"id": f"defog-train-{index}", "sql": sql, "others": others, "url": url}
        records.append({**item, **notes[item["database"]], **fields})
    return records


def _expand_braces(sql: str) -> list[str]:
    """`{a, b}` lists alternative columns, and a later `{}` repeats the choice."""
    alternatives = re.search(r"\{([^{}]+)\}", sql)
    if alternatives is None:
        return [sql]
    return [
        expanded
        for column in alternatives[1].split(",")
        for expanded in _expand_braces(sql.replace(alternatives[0], column).replace("{}", column))
    ]


def load_defog(data: Path, server: str, *, notes: bool) -> list[Record]:
    items = read_lines(data / "defog" / "questions.jsonl")
    notes_by_database = {
        name: _load_defog_database(data, server, name) for name in {item["database"] for item in items}
    }
    return [
        {
            **item,
            "id": f"defog-{number}",
            # Some questions have several right queries.
            "sql": item["sql"].split(";")[0],
            "others": [sql for sql in item["sql"].split(";")[1:] if sql.strip()],
            "url": f"{server}/{item['database']}",
            "instructions": item["instructions"] if notes else "",
            **(notes_by_database[item["database"]] if notes else {}),
        }
        for number, item in enumerate(items)
    ]


def load_business(data: Path, server: str, files: Sequence[str]) -> list[Record]:
    # Chinook's script begins by making its own database.
    chinook = (data / "chinook" / "Chinook_PostgreSql.sql").read_text().partition("\\c chinook;")[2]
    sakila = (
        data / "sakila" / f"postgres-sakila-{part}.sql" for part in ("schema", "insert-data-using-copy")
    )
    _create_database(server, "chinook", chinook)
    _create_database(server, "sakila", "\n".join(path.read_text() for path in sakila))
    for name in ("freight", "subscriptions", "hotels"):
        _create_database(server, name, (DIRECTORY / f"{name}.sql").read_text())
    return [
        {
            "id": f"{file}-{name}-{number}",
            "database": name,
            "url": f"{server}/{name}",
            "question": question,
            "sql": sql,
            "ordered": _is_sorted(sql),
        }
        for file in files
        for name, pairs in tomllib.loads((DIRECTORY / f"{file}.toml").read_text()).items()
        for number, (question, sql) in enumerate(pairs)
    ]


def _is_sorted(sql: str) -> bool:
    """The order of a window or a subquery does not count."""
    outer = re.sub(r"\([^()]*\)", "", sql)
    return "order by" in sql.lower() if outer == sql else _is_sorted(outer)


def _create_database(server: str, name: str, script: str) -> None:
    with psycopg.connect(f"{server}/postgres", autocommit=True) as admin:
        if not admin.execute("SELECT 1 FROM pg_database WHERE datname = %s", [name]).fetchone():
            admin.execute(f"CREATE DATABASE {name}")
            subprocess.run(["psql", "-q", f"{server}/{name}"], input=f"{script};ANALYZE".encode(), check=True)


def _load_defog_database(data: Path, server: str, name: str) -> Record:
    _create_database(server, name, (data / "defog" / f"{name}.sql").read_text())
    notes = json.loads((data / "defog" / f"{name}.json").read_text())
    return {
        "glossary": notes.get("glossary", ""),
        "descriptions": {
            table.lower(): {
                column["column_name"].lower(): column["column_description"]
                for column in columns
                if column["column_description"]
            }
            for table, columns in notes["table_metadata"].items()
        },
    }


def load_question_set(name: str, options: argparse.Namespace) -> list[Record]:
    """Return a set's questions, or its dialogues, grouped by database so that prompt prefixes stay cached."""
    if name == "defog-train":
        items = load_defog_train(options.data, options.postgres)
    elif name.startswith("defog"):
        items = load_defog(options.data, options.postgres, notes=name == "defog-notes")
    elif name in ("business", "unseen", "regressions"):
        files = ("business", "conversational") if name == "business" else (name,)
        items = load_business(options.data, options.postgres, files)
    elif name == "sparc":
        items = load_sparc(options.data)
    else:
        items = load_spider(options.data, name)
    if options.database:
        items = [item for item in items if item["database"] in options.database]
    items = sample_items(items, options.count or DEFAULT_COUNTS.get(name, len(items)))
    return sorted(items, key=lambda item: item["database"])


def list_turns(item: Record) -> list[Record]:
    """Return the turns of a dialogue, or a single question as one turn."""
    return [{**item, **turn} for turn in item.get("turns", [{}])]


def format_message(turn: Record) -> str:
    return f"{turn['question']} {turn.get('instructions', '')}".strip()
