from contextlib import nullcontext

import pytest

from insightflow.admin.restore.service import restore_home
from insightflow.auth.secrets import Vault
from insightflow.db.backups.create import write_backup
from insightflow.documents.connectors.configuration import encrypt_config
from insightflow.documents.connectors.diagnostics import check_connectors
from insightflow.documents.connectors.repository import ConnectorRepository
from insightflow.schemas.connectors import NewConnector
from insightflow.settings import Settings


@pytest.mark.parametrize(("without_keys", "expected"), [(False, "Connected to"), (True, "Enter it again")])
def test_the_secret_is_restored_with_the_key(confluence, store, settings, tmp_path, without_keys, expected):
    config = NewConnector(**confluence.build_config())
    ConnectorRepository(store).create_connector(encrypt_config(config, Vault(store.home)))
    write_backup(store.engine, settings, tmp_path / "backup")
    new_settings = Settings(home=tmp_path / "new")
    restored = restore_home(new_settings, tmp_path / "backup", nullcontext, without_keys=without_keys)
    assert any("connector handbook" in line for line in restored.enter_again) == without_keys
    [check] = check_connectors(new_settings)
    assert expected in check.detail
