from contextlib import closing
from uuid import uuid4

import pytest

from insightflow.auth.secrets import Vault
from insightflow.datasources.service import DataSourceService
from insightflow.settings import Settings
from tests.support.clickhouse import ClickHouse
from tests.support.sources import ENGINES, FIRM, WAREHOUSES, Database, Warehouse
from tests.support.trino import Trino


@pytest.fixture(scope="session")
def clickhouse():
    with ClickHouse() as server:
        yield server


@pytest.fixture(scope="session")
def trino():
    with Trino() as server:
        yield server


@pytest.fixture
def settings(tmp_path):
    return Settings(home=tmp_path / "home", schema_check_seconds=0)


@pytest.fixture
def databases(settings, store, jobs):
    with closing(DataSourceService(settings, store, Vault(settings.home), jobs)) as databases:
        yield databases


@pytest.fixture
def create_database(request, tmp_path, databases):
    """Return a factory of empty databases on a named engine."""

    def create_database(engine, name="firm"):
        if engine in ("sqlite", "duckdb"):
            return Database(engine, str(tmp_path / f"db{uuid4().hex}.{engine}"), databases, name)
        if engine in WAREHOUSES:
            server = request.getfixturevalue(engine)
            schema = server.create_schema()
            url = server.get_url(f"lake/{schema}" if engine == "trino" else schema)
            return Warehouse(engine, url, databases, name, server, schema)
        return Database(engine, request.getfixturevalue(engine).create_database(), databases, name)

    return create_database


@pytest.fixture(params=ENGINES)
def empty_database(request, create_database):
    return create_database(request.param)


@pytest.fixture
def firm(empty_database):
    return empty_database.connect(FIRM)


@pytest.fixture
def sqlite_firm(create_database):
    """The `FIRM` schema on SQLite only, for engine-independent tests."""
    return create_database("sqlite").connect(FIRM)
