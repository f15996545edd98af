"""Inputs of three sizes. Each is made once, under runs/speed/inputs."""

import random
import shutil
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass
from itertools import cycle, islice
from pathlib import Path

import pypdfium2 as pdfium

from benchmarks.common import RUNS, SEED, Record, read_lines

INPUTS = RUNS / "speed" / "inputs"
ABSTRACTS_PER_FILE = 5
CITIES = ("Aberdeen", "Bergen", "Cadiz", "Delft", "Evora", "Fulda", "Ghent", "Haarlem", "Izmir", "Jena")
STATUSES = ("Open", "Shipped", "Returned")
FILLER_ROWS = 200


@dataclass(frozen=True)
class Size:
    name: str
    tables: int
    rows: int  # of orders
    files: int
    messages: int  # and as many logged calls


SMALL = Size("small", 2, 1000, 3, 200)
LARGE = Size("large", 100, 100_000, 100, 100_000)
TENFOLD = Size("tenfold", 1000, 1_000_000, 1000, 1_000_000)
SIZES = (SMALL, LARGE, TENFOLD)


def get_or_create(name: str, create_input: Callable[[Path], None]) -> Path:
    """Return the cached input `name`, creating it atomically with `make` if it is missing."""
    path, draft = INPUTS / name, INPUTS / f"draft-{name}"
    if not path.exists():
        INPUTS.mkdir(parents=True, exist_ok=True)
        shutil.rmtree(draft) if draft.is_dir() else draft.unlink(missing_ok=True)
        create_input(draft)
        draft.rename(path)
    return path


def generate_filler_tables(count: int) -> Iterator[tuple[str, str, list[str]]]:
    """Made-up tables, each referring to the last with no declared key: name, a person in it, and SQL."""
    rng = random.Random(SEED)

    def generate_word() -> str:
        return "".join(rng.choice("bdfgklmnprstvz") + rng.choice("aeiou") for _ in range(4))

    tables = [generate_word() for _ in range(count)]
    for n, table in enumerate(tables):
        towns, people = (
            [generate_word() for _ in range(20)],
            [f"{generate_word()} {generate_word()}".title() for _ in range(FILLER_ROWS)],
        )
        rows = (
            f"({row}, {rng.randrange(FILLER_ROWS)}, '{people[row]}', '{rng.choice(towns)}', "
            f"'{rng.choice(['Open', 'OnHold'])}', {row}.5, {row % 7}, '2024-01-{row % 28 + 1:02}')"
            for row in range(FILLER_ROWS)
        )
        create = (
            f"CREATE TABLE {table} (id INTEGER PRIMARY KEY, {tables[n - 1]}_id INTEGER, name VARCHAR(40), "
            "city VARCHAR(20), status VARCHAR(9), amount DECIMAL(9, 2), units INTEGER, opened DATE)"
        )
        yield table, people[0], [create, f"INSERT INTO {table} VALUES {', '.join(rows)}"]


def generate_orders(count: int) -> Iterator[tuple[object, ...]]:
    rng = random.Random(SEED)
    for n in range(count):
        day = f"2025-{n % 12 + 1:02}-{n % 28 + 1:02}"
        yield n, rng.choice(CITIES), rng.choice(STATUSES), rng.randrange(100, 99_999) / 100, day


def prepare_database(size: Size) -> Path:
    def create_input(path: Path) -> None:
        with closing(sqlite3.connect(path)) as file, file:
            file.execute(
                "CREATE TABLE orders "
                "(id INTEGER PRIMARY KEY, city TEXT, status TEXT, amount REAL, placed DATE)"
            )
            file.executemany("INSERT INTO orders VALUES (?, ?, ?, ?, ?)", generate_orders(size.rows))
            file.execute("CREATE INDEX orders_by_city ON orders (city)")
            for *_, statements in generate_filler_tables(size.tables - 1):
                for statement in statements:
                    file.execute(statement)

    return get_or_create(f"{size.name}.sqlite", create_input)


def prepare_spreadsheet(size: Size) -> Path:
    """A tenth of the orders."""
    lines = (",".join(map(str, row)) for row in generate_orders(size.rows // 10))
    return get_or_create(
        f"{size.name}.csv", lambda p: p.write_text("\n".join(["id,city,status,amount,placed", *lines]))
    )


def load_abstracts(data: Path, size: Size) -> list[Record]:
    return read_lines(data / "scifact" / "corpus.jsonl")[: size.files * ABSTRACTS_PER_FILE]


def generate_papers(data: Path, size: Size) -> Iterator[tuple[str, bytes]]:
    remaining = iter(load_abstracts(data, size))
    for number in range(size.files):
        sections = (f"## {each['title']}\n\n{each['text']}" for each in islice(remaining, ABSTRACTS_PER_FILE))
        yield f"papers-{number}.md", "\n\n".join(sections).encode()


def prepare_long_pdf(data: Path, pages: int) -> Path:
    """Company filings, joined end to end."""

    def create_input(path: Path) -> None:
        with pdfium.PdfDocument.new() as merged:
            for filing in cycle(sorted((data / "financebench" / "pdfs").glob("*.pdf"))):
                with pdfium.PdfDocument(filing) as part:
                    merged.import_pages(part, list(range(min(len(part), pages - len(merged)))))
                if len(merged) == pages:
                    break
            merged.save(path)

    return get_or_create(f"{pages}-pages.pdf", create_input)
