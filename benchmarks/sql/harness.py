"""The whole app in a temporary home, with its sources connected."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

from benchmarks.common import Record
from insightflow.app import App
from insightflow.auth.callers import OWNER
from insightflow.datasources.repository import SourceRepository
from insightflow.datasources.service import DataSourceService
from insightflow.schemas.databases import Teaching
from insightflow.settings import Settings


@contextmanager
def open_app(**settings: Any) -> Iterator[App]:
    """Prefixes are not warmed: the first question on each database pays, and is left out of the timings."""
    with (
        TemporaryDirectory() as directory,
        App(Settings(home=Path(directory), **settings)) as app,
        patch.object(SourceRepository, "signal_connected"),
    ):
        yield app


def connect_sources(databases: DataSourceService, items: Sequence[Record]) -> None:
    """Connect each item's database under its lower-case name, with Defog's notes where it has them."""
    for name, item in {item["database"].lower(): item for item in items}.items():
        databases.connect_source(OWNER, name, item["url"])
        if "glossary" in item:
            databases.semantics.set_teaching(OWNER, name, _build_teaching(item))


def _build_teaching(item: Record) -> Teaching:
    """Column notes become descriptions, and the glossary becomes the description of the source."""
    tables = {
        table: {"columns": {name: {"description": text} for name, text in columns.items()}}
        for table, columns in item["descriptions"].items()
    }
    return Teaching.model_validate({"description": item["glossary"], "tables": tables})
