from dataclasses import replace

import pytest

from insightflow.agents.analyst import Analyst
from insightflow.agents.base import Run, Task
from insightflow.auth.callers import OWNER
from insightflow.auth.secrets import Vault
from insightflow.datasources.service import DataSourceService
from insightflow.llm.chat import Scope
from tests.support.analyst import SHOP, TODAY, Shop


@pytest.fixture
def databases(settings, store, jobs):
    return DataSourceService(settings, store, Vault(settings.home), jobs)


@pytest.fixture
def create_database(tmp_path, databases):
    """Connects a SQLite database made by a script."""
    return lambda name, script: Shop("sqlite", str(tmp_path / f"{name}.db"), databases, name).connect(
        f"BEGIN; {script}; COMMIT"
    )


@pytest.fixture
def shop(create_database):
    return create_database("shop", SHOP)


@pytest.fixture
def analyst(models, databases):
    return Analyst(models, databases)


@pytest.fixture
def events():
    return []


@pytest.fixture
def run(events):
    return Run(Scope(OWNER), emit=events.append, today=TODAY)


@pytest.fixture
def ask_analyst(analyst, scripted, run):
    """Asks a question of an analyst whose model gives these replies."""

    def ask_analyst(question, *replies, source="shop", **task):
        scripted.reply(*replies)
        return analyst.answer_task(Task(question, selected_sources=(source,), **task), run)

    return ask_analyst


@pytest.fixture
def set_profile(models, monkeypatch):
    def set_profile(**budgets):
        profile = replace(models.get_profile("analyst"), **budgets)
        monkeypatch.setattr(models, "get_profile", lambda agent: profile)

    return set_profile
