import gc
import os

import pytest
from argon2 import PasswordHasher
from argon2.profiles import CHEAPEST

from insightflow.db.store import Store
from insightflow.imports import freeze_imports
from insightflow.jobs.queue import JobQueue
from insightflow.llm.gateway import LLMGateway
from insightflow.settings import Settings
from tests.support.fork import ForkedCommand
from tests.support.mysql import MariaDB, MySQL
from tests.support.postgres import Postgres
from tests.support.scripted import ScriptedModel
from tests.support.server import run_server
from tests.support.store_template import StoreTemplate

# These run first, so that no xdist worker is left with one at the end.
SLOW_MODULES = ("tests/test_privacy.py", "tests/schedules/test_replicas.py")


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    gc.set_threshold(20_000)
    with freeze_imports():
        return (yield)


def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: not item.nodeid.startswith(SLOW_MODULES))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI") == "true":
        report.outcome = "failed"
        report.longrepr = f"No test may be skipped in CI: {report.longrepr}"
    return report


pytest_make_collect_report = pytest_runtest_makereport


@pytest.fixture(scope="session", autouse=True)
def _reduce_setup_costs(tmp_path_factory):
    """Patches this process only: a server in a subprocess runs every migration and the real password hash."""
    template = StoreTemplate(tmp_path_factory.mktemp("template") / "records.sqlite")
    hasher = PasswordHasher.from_parameters(CHEAPEST)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("insightflow.db.store.migrate_store", template.migrate_store)
        patch.setattr("insightflow.auth.passwords.PasswordHasher", lambda: hasher)
        patch.setattr("tests.support.server.spawn_command", ForkedCommand)
        yield


@pytest.fixture(scope="session", autouse=True)
def _ignore_developer_settings():
    """The developer's environment variables and `.env` file never reach a test or a fixture."""
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("INSIGHTFLOW_")]:
            patch.delenv(name)
        patch.setitem(Settings.model_config, "env_file", None)
        yield


@pytest.fixture(autouse=True)
def _use_temporary_home(monkeypatch, tmp_path):
    monkeypatch.setenv("INSIGHTFLOW_HOME", str(tmp_path / "home"))


@pytest.fixture
def scripted():
    with ScriptedModel() as model:
        yield model


@pytest.fixture
def settings(tmp_path, scripted):
    return Settings(home=tmp_path / "home", **scripted.settings)


@pytest.fixture
def store(settings):
    store = Store(settings)
    yield store
    store.close()


@pytest.fixture
def jobs(store):
    """Not started, so that services can register their jobs first."""
    jobs = JobQueue(store)
    yield jobs
    jobs.close()


@pytest.fixture
def models(settings, store):
    models = LLMGateway(settings, store)
    yield models
    models.close()


@pytest.fixture(scope="session")
def postgres():
    with Postgres() as server:
        yield server


@pytest.fixture(scope="session")
def mysql():
    with MySQL() as server:
        yield server


@pytest.fixture(scope="session")
def mariadb():
    with MariaDB() as server:
        yield server


@pytest.fixture
def postgres_url(postgres):
    return postgres.create_database()


@pytest.fixture
def app(settings):
    from insightflow.app import App

    with App(settings) as app:
        yield app


@pytest.fixture(scope="module")
def model_and_server(tmp_path_factory):
    """A scripted model and a server for all of a module's tests, because starting one takes seconds."""
    from insightflow.app import App

    with ScriptedModel() as model:
        settings = Settings(_env_file=None, home=tmp_path_factory.mktemp("home"), **model.settings)
        with App(settings) as app, run_server(app) as server:
            yield model, server


@pytest.fixture
def server(app):
    with run_server(app) as server:
        yield server
