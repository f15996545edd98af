"""Homes that are loaded once and kept between runs."""

import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

from benchmarks.common import RUNS
from insightflow.app import App
from insightflow.auth.callers import OWNER
from insightflow.sample import SampleFiles
from insightflow.settings import Settings


@contextmanager
def open_loaded_app(name: str, databases: Mapping[str, str], documents: Iterable[Path]) -> Iterator[App]:
    with App(Settings(home=RUNS / "graph" / name)) as app:
        services = app.services
        for source in databases.keys() - {source.name for source in services.databases.list_sources(OWNER)}:
            services.databases.connect_source(OWNER, source, databases[source])
        for path in documents:
            with path.open("rb") as file:
                services.documents.add_document(OWNER, path.name, file)
        while services.documents.is_busy():
            time.sleep(0.5)
        yield app


@contextmanager
def open_sample_company() -> Iterator[App]:
    sample, today = SampleFiles(RUNS / "graph" / "company"), datetime.now().astimezone().date()
    if not sample.is_current(today):
        sample.write_files(today)
    with open_loaded_app(
        "sample", {"sales": str(sample.database)}, sorted(sample.documents.iterdir())
    ) as app:
        yield app
