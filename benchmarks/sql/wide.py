"""Table recall and the analyst's own time on a schema of 1,000 tables. Needs an embedder and no chat model.

The tables of every Spider database are merged into one schema, and generated tables fill it up to 1,000.
The gold query stands in for the model's draft.
"""

import sqlite3
from contextlib import closing
from itertools import islice, product
from pathlib import Path
from statistics import median, quantiles
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import Any

from sqlglot import exp, parse_one

from benchmarks.common import Record, sample_items
from benchmarks.sql.harness import open_app
from benchmarks.sql.questions import create_parser, load_spider
from insightflow.agents.analyst import Analyst
from insightflow.agents.base import Run, Task
from insightflow.auth.callers import OWNER
from insightflow.llm.chat import Message, Reply, Scope
from insightflow.llm.profiles import Capabilities, build_profile
from insightflow.sql.identifiers import quote_identifier
from tests.support.scripted import ScriptedModel

TABLE_COUNT = 1000
MAX_COPIED_ROWS = 500
PROFILES = {
    "slow CPU": Capabilities(is_self_hosted=True, prompt_speed=20),
    "GPU": Capabilities(is_self_hosted=True, prompt_speed=1000),
    "hosted": Capabilities(),
}
FILLER_AREAS = """retail export marine timber dairy textile mining rail harbour garden cinema clinic bakery
quarry brewery studio garage pharmacy tunnel forest orchard vineyard laundry nursery courier ceramic solar"""
FILLER_ENTITIES = """invoice refund shipment contract ticket claim booking licence audit budget campaign
delivery estimate grant lease permit project quote receipt repair survey voucher warranty transfer deposit"""


def build_database(path: Path, source_paths: list[Path]) -> None:
    """Copy each table as DATABASE_TABLE, with its keys and its first rows."""
    with closing(sqlite3.connect(path)) as merged, merged:
        merged.execute("BEGIN")
        for source_path in source_paths:
            with closing(sqlite3.connect(f"file:{source_path}?mode=ro", uri=True)) as source:
                source.text_factory = lambda raw: raw.decode(errors="replace")
                query = "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite%'"
                for (name,) in source.execute(query).fetchall():
                    _copy_table(source, merged, name, source_path.stem)
        [(copied_count,)] = merged.execute("SELECT COUNT(*) FROM sqlite_master WHERE type = 'table'")
        names = product(FILLER_AREAS.split(), FILLER_ENTITIES.split())
        for area, entity in islice(names, max(TABLE_COUNT - copied_count, 0)):
            columns = "id INTEGER PRIMARY KEY, name TEXT, status TEXT, amount REAL, opened DATE"
            merged.execute(f"CREATE TABLE {area}_{entity} ({columns})")
    print(f"{copied_count} tables copied from {len(source_paths)} databases")


def _copy_table(source: sqlite3.Connection, merged: sqlite3.Connection, name: str, prefix: str) -> None:
    def quote(text: str) -> str:
        return quote_identifier(text, "sqlite")

    columns = source.execute("SELECT name, type, pk FROM pragma_table_info(?)", [name]).fetchall()
    keys = source.execute('SELECT "from", "table", "to" FROM pragma_foreign_key_list(?)', [name])
    parts = [f"{quote(column)} {kind}" for column, kind, _ in columns]
    if primary_key := ", ".join(quote(column) for column, _, is_key in columns if is_key):
        parts.append(f"PRIMARY KEY ({primary_key})")
    parts += [
        f"FOREIGN KEY ({quote(column)}) REFERENCES {quote(f'{prefix}_{table}')} ({quote(target)})"
        for column, table, target in keys
        if target
    ]
    merged.execute(f"CREATE TABLE {quote(f'{prefix}_{name}')} ({', '.join(parts)})")
    merged.executemany(
        f"INSERT OR IGNORE INTO {quote(f'{prefix}_{name}')} VALUES ({', '.join('?' * len(columns))})",
        source.execute(f"SELECT * FROM {quote(name)} LIMIT {MAX_COPIED_ROWS}"),
    )


def rename_tables(item: Record) -> tuple[str, set[str]]:
    """Return the gold query for the merged schema, and the lower-case names of its tables."""
    tree, names = parse_one(item["sql"], read="sqlite"), set()
    for table in tree.find_all(exp.Table):
        table.set("alias", table.args.get("alias") or exp.TableAlias(this=table.this.copy()))
        table.set("this", exp.to_identifier(f"{item['database']}_{table.name}"))
        names.add(table.name.lower())
    return tree.sql("sqlite"), names


def ask_with_gold(analyst: Analyst, models: Any, item: Record) -> tuple[bool, float]:
    """Return whether the first prompt has every table of the gold query, and the milliseconds taken."""
    sql, table_names = rename_tables(item)
    prompts = []

    def reply_with_gold(agent: str, messages: list[Message], *_: Any, **__: Any) -> Reply:
        prompts.append(messages[-1].content.lower().replace('"', ""))
        return Reply(sql, cut_off=False)

    models.chat, started = reply_with_gold, perf_counter()
    analyst.answer_task(Task(item["question"], selected_sources=("wide",)), Run(Scope(OWNER)))
    milliseconds = (perf_counter() - started) * 1000
    return all(f"create table {name} (" in prompts[0] for name in table_names), milliseconds


def main() -> None:
    parser = create_parser(__doc__)
    parser.add_argument("set", choices=("train", "dev"))
    options = parser.parse_args()
    items = sample_items(load_spider(options.data, options.set), options.count or 200)
    with (
        TemporaryDirectory() as directory,
        ScriptedModel() as server,
        open_app(model="openai:scripted", model_url=server.url) as app,
    ):
        path, models = Path(directory, "wide.db"), app.services.models
        build_database(path, sorted((options.data / "spider" / "databases").glob("*.sqlite")))
        app.services.databases.connect_source(OWNER, "wide", str(path))
        analyst = Analyst(models, app.services.databases)
        for name, capabilities in PROFILES.items():
            profile = build_profile(capabilities, app.settings)
            models.get_profile = lambda agent, profile=profile: profile
            hits, times = zip(*(ask_with_gold(analyst, models, item) for item in items), strict=True)
            print(
                f"{name} ({profile.context_budget} tokens): full recall for {sum(hits)} of {len(hits)}; "
                f"first {times[0]:.0f} ms, median {median(times):.0f} ms, "
                f"p95 {quantiles(times, n=20)[-1]:.0f} ms"
            )


if __name__ == "__main__":
    main()
