"""A connector that settings define: its schedule, its stored secret, and the doctor's check."""

import logging

import pytest

from insightflow.admin.restore.secrets import list_encrypted_secrets
from insightflow.auth.callers import OWNER
from insightflow.db.tables.base import now
from insightflow.db.tables.documents import connectors
from insightflow.documents.connectors import service
from insightflow.documents.connectors.diagnostics import check_connectors
from insightflow.errors import Conflict
from insightflow.settings import Settings
from tests.support.confluence import TOKEN
from tests.support.server import wait_until


@pytest.fixture
def settings(tmp_path, scripted, confluence, monkeypatch):
    monkeypatch.setattr(service, "_POLL_SECONDS", 0.1)
    fields = confluence.build_config(interval_minutes="5")
    name = fields.pop("name").upper()
    for field, value in fields.items():
        monkeypatch.setenv(f"INSIGHTFLOW_CONNECTORS__{name}__{field.upper()}", value)
    return Settings(home=tmp_path / "home", **scripted.settings)


def test_it_syncs_when_due_and_its_secret_is_encrypted(any_store_harness, confluence, caplog):
    library = any_store_harness
    caplog.set_level(logging.DEBUG)

    def wait_for_sync():
        wait_until(lambda: not library.documents.connectors.get_connector(OWNER, "handbook").syncing)

    wait_for_sync()
    del confluence.pages["3"]
    with library.store.write() as connection:
        connection.execute(connectors.update().values(next_sync_at=now()))
    wait_for_sync()
    assert library.list_names(collection="handbook") == ["Gate.html", "Home.html"]
    assert library.find_files_containing(TOKEN) == []
    assert TOKEN not in caplog.text
    with library.store.read() as connection:
        assert TOKEN not in str(connection.execute(connectors.select()).one())
        assert "connector handbook" in list_encrypted_secrets(connection, library.store.home)[0]
    with pytest.raises(Conflict, match="INSIGHTFLOW_CONNECTORS"):
        library.documents.connectors.delete_connector(OWNER, "handbook")


def test_the_doctor_checks_it(settings, confluence):
    assert [check.status for check in check_connectors(settings)] == ["ok"]
    confluence.token = "rotated-token"
    [check] = check_connectors(settings)
    assert check.status == "fault"
    assert "denied access" in check.detail
