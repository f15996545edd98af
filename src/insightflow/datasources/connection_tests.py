"""Tests a connection by reading its structure, without saving a source."""

from pathlib import Path
from tempfile import TemporaryDirectory

from insightflow.datasources.engines.registry import create_engine
from insightflow.datasources.engines.session import Session
from insightflow.datasources.locations import parse_location, reject_own_store, require_tables
from insightflow.datasources.spreadsheets.tasks import build_loading_task
from insightflow.datasources.structure import read_structure
from insightflow.datasources.workers.pool import WorkerPool
from insightflow.schemas.databases import ConnectionTrial, Reached
from insightflow.settings import Settings


def probe_connection(request: ConnectionTrial, settings: Settings, pool: WorkerPool) -> Reached:
    location = parse_location(request.url, settings.home)
    with TemporaryDirectory(dir=settings.home) as directory:
        url = location.url
        if location.kind == "spreadsheet":
            path, copy = Path(url), Path(directory, "probe.duckdb")
            pool.run_file_task(build_loading_task(path, path.name, copy, request.list_values(), settings))
            url = str(copy)
        with Session(create_engine(location.kind, url)) as session:
            catalog = read_structure(session, location.display_name).catalog
    reject_own_store(catalog)
    require_tables(catalog, location.display_name)
    return Reached(kind=location.kind, location=location.display_name, tables=len(catalog.tables))
