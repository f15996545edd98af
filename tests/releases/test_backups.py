"""Backup archives that commit 463e8ac wrote restore into SQLite and PostgreSQL."""

from contextlib import nullcontext

import pytest
from pydantic import SecretStr

from insightflow.admin.restore import restore_home
from insightflow.app import App
from insightflow.errors import InvalidInput
from insightflow.settings import Settings
from tests.support.actions import MailServer
from tests.support.people import create_browser_client, with_token
from tests.support.releases import FIXTURES, MANIFEST
from tests.support.server import run_server, wait_until

PLAIN, WITH_PASSPHRASE = FIXTURES / "backup.tar.gz", FIXTURES / "backup-with-passphrase.tar.gz"


@pytest.mark.parametrize(
    ("archive", "passphrase", "store_type"),
    [(PLAIN, None, "sqlite"), (WITH_PASSPHRASE, MANIFEST["passphrase"], "postgresql")],
    ids=["without a passphrase", "with a passphrase"],
)
def test_an_archive_restores_into_a_working_server(
    request, tmp_path, scripted, archive, passphrase, store_type
):
    scripted.reply_when("How many staff are there?", "SELECT COUNT(*) FROM staff")
    database_url = request.getfixturevalue("postgres_url") if store_type == "postgresql" else None
    with MailServer() as mail:
        options = {"backup_passphrase": passphrase, "database_url": database_url, "smtp_url": mail.url}
        settings = Settings(home=tmp_path / "home", **options, **scripted.settings)
        report = restore_home(settings, archive, nullcontext, without_keys=False)
        assert report.pending_actions == 1
        assert [user.name for user in report.users][:2] == ["Ana", "Ben"]
        assert [(grant.name, grant.holder) for grant in report.grants] == [
            ("Policies", "Ana"),
            ("shop", "Sales"),
        ]
        assert ("secret.key" in report.missing_keys) == (passphrase is None)
        with App(settings) as app, run_server(app) as server, create_browser_client(server) as browser:
            for token in MANIFEST["tokens"].values():
                assert with_token(server, token).http.get("sources").status_code == 401
            browser.post("session", json={"email": "ana@example.com", "password": MANIFEST["password"]})
            messages = browser.get(f"conversations/{MANIFEST['count_turn']['conversation_id']}/messages")
            assert messages.json()[-1]["answer"]["queries"][0]["rows"] == [[3]]
            total = browser.post("sources/stock/query", json={"sql": "SELECT SUM(quantity) FROM stock"})
            assert total.json()["rows"] == [[42]]
            wait_until(lambda: browser.post("search", json={"query": "gate code"}).json().get("hits"))
            assert server.call("GET", "sources/shop/teaching")["tables"]["staff"]["columns"]["salary"][
                "hidden"
            ]
            assert len(server.call("GET", "webhooks")) == 1

            server.call("POST", f"hitl/{MANIFEST['action_id']}/approve", json={"version": 1})
            path = f"conversations/{MANIFEST['waiting_turn']['conversation_id']}/messages"
            wait_until(
                lambda: server.call("GET", path)[-1]["text"] == "Sent the email to finance@example.com."
            )


def test_a_wrong_passphrase_changes_nothing(settings):
    settings = settings.model_copy(update={"backup_passphrase": SecretStr("some other passphrase")})
    with pytest.raises(InvalidInput, match="not this backup's passphrase"):
        restore_home(settings, WITH_PASSPHRASE, nullcontext, without_keys=False)
    assert not settings.home.exists()
