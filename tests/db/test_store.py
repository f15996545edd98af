from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext

from insightflow.db.migrations import VERSION_TABLE
from insightflow.db.store import Store
from insightflow.db.tables import metadata
from insightflow.errors import InvalidInput, Unavailable
from insightflow.settings import Settings
from tests.support.postgres import PASSWORD, find_free_port


@pytest.fixture(params=["sqlite", "postgres"])
def settings(request, tmp_path):
    url = request.getfixturevalue("postgres_url") if request.param == "postgres" else None
    return Settings(home=tmp_path / "home", database_url=url)


def test_the_migrations_make_the_tables_that_the_code_expects(store):
    with store.read() as connection:
        context = MigrationContext.configure(connection, opts={"version_table": VERSION_TABLE})
        assert compare_metadata(context, metadata) == []


def test_concurrently_opened_stores_migrate_once(settings):
    with ThreadPoolExecutor(3) as pool:
        stores = list(pool.map(Store, [settings] * 3))
    for store in stores:
        with closing(store), store.read() as connection:
            assert connection.scalar(sa.text(f"SELECT count(*) FROM {VERSION_TABLE}")) == 1


def test_records_from_a_newer_version_are_refused(settings, store):
    with store.write() as connection:
        connection.execute(sa.text(f"UPDATE {VERSION_TABLE} SET version_num = '9999'"))
    with pytest.raises(Unavailable, match="newer InsightFlow"):
        Store(settings)


def test_an_unusable_store_is_named_without_its_password(tmp_path):
    with pytest.raises(Unavailable, match="Cannot open") as refused:
        Store(
            Settings(home=tmp_path, database_url=f"postgresql://me:{PASSWORD}@127.0.0.1:{find_free_port()}/x")
        )
    assert PASSWORD not in refused.value.message
    with pytest.raises(InvalidInput, match="must look like"):
        Store(Settings(home=tmp_path, database_url="mysql://localhost/x"))
