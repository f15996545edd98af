from contextlib import closing
from uuid import uuid4

import pytest

from tests.analysis.market import build_market_script
from tests.support.analyst import open_databases
from tests.support.sources import ENGINES, Database


@pytest.fixture(scope="package")
def connect_database(request, tmp_path_factory):
    """Return a function that connects a new database, built by a script on a named engine."""
    directory = tmp_path_factory.mktemp("analysis")
    with open_databases(directory) as databases, closing(databases):

        def connect(script, engine="sqlite"):
            name = f"db{uuid4().hex[:8]}"
            is_file = engine in ("sqlite", "duckdb")
            url = (
                str(directory / f"{name}.{engine}")
                if is_file
                else request.getfixturevalue(engine).create_database()
            )
            return Database(engine, url, databases, name).connect(script)

        yield connect


@pytest.fixture(scope="package")
def market(connect_database):
    return connect_database(build_market_script())


@pytest.fixture(scope="package", params=ENGINES)
def any_market(request, connect_database):
    return connect_database(build_market_script(), request.param)
