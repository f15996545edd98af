"""Backs up a running server, and restores the archive in every supported way."""

import gzip
import re
import shutil
import tarfile
from contextlib import closing, nullcontext
from types import SimpleNamespace

import psycopg
import pytest
import sqlalchemy as sa
from pydantic import SecretStr

from insightflow.admin.restore import restore_home
from insightflow.app import App
from insightflow.auth.callers import OWNER
from insightflow.auth.saved_settings import SavedSettings
from insightflow.db.backups import archive
from insightflow.db.backups.create import write_backup
from insightflow.db.backups.keys import read_keys
from insightflow.db.store import Store
from insightflow.db.tables import metadata
from insightflow.errors import Conflict, InvalidInput, Unavailable
from insightflow.settings import Settings
from tests.support import people
from tests.support.actions import (
    EMAIL_PAYLOAD,
    ActionStack,
    MailServer,
    create_email_draft,
    create_shop_database,
    script_actions,
)
from tests.support.backups import read_all_files, read_all_rows, run_command
from tests.support.people import create_browser_client, register_user, with_token
from tests.support.postgres import PASSWORD
from tests.support.scripted import ScriptedModel
from tests.support.server import run_server, wait_until

GZIP_HEADER = b"\x1f\x8b\x08"
PASSPHRASE = "a passphrase of some length"
ANA_LOGIN = {"email": "ana@example.com", "password": people.PASSWORD}
SECRETS = (PASSWORD, "s3cret-path", "tvly-a-saved-key")


@pytest.fixture(scope="module")
def old(tmp_path_factory, postgres):
    """The home directory is renamed after the backup, to simulate a lost disk."""
    directory = tmp_path_factory.mktemp("old")
    old = SimpleNamespace(
        plain=directory / "plain.tar.gz", encrypted=directory / "encrypted.tar.gz", home=directory / "home"
    )
    depot_url = postgres.create_database()
    with psycopg.connect(depot_url) as depot:
        depot.execute("CREATE TABLE vans AS SELECT 7 AS n")
    with ScriptedModel() as old.model, MailServer() as old.mail:
        old.base_settings = {"_env_file": None, "smtp_url": old.mail.url, **old.model.settings}
        settings = Settings(home=old.home, **old.base_settings)
        with App(settings) as app, run_server(app) as server:
            server.connect("shop", create_shop_database(directory / "shop.sqlite"))
            server.connect("depot", depot_url)
            server.add_document("gate.md", "The gate code is 4417. Đà Nẵng keeps the spare key.")
            for bulbs in (5, 30):  # the first import's tables are retained for a while
                (directory / "stock.csv").write_text(f"item,count\ntyres,12\nbulbs,{bulbs}\n")
                server.connect("stock", directory / "stock.csv")
            server.call("PUT", "contacts/finance", json={"addresses": ["finance@example.com"]})
            server.call("PUT", "webhooks/ops", json={"url": "http://127.0.0.1/s3cret-path"})
            saved = {"tavily_api_key": "tvly-a-saved-key", "mail_from": "desk@example.com"}
            server.call("PATCH", "settings", json={"values": saved})
            server.call("POST", "groups", json={"name": "Sales"})
            ana = register_user(server, "Ana", groups=["Sales"])
            old.ana = ana.token
            server.call("POST", "grants", json={"kind": "database", "name": "shop", "person": ana.id})
            with create_browser_client(server) as browser:
                browser.post("session", json=ANA_LOGIN).raise_for_status()
                old.cookies = dict(browser.cookies)
            server.ask("Remember that I work in Leeds")
            script_actions(old.model, create_email_draft("finance"))
            old.waiting = server.ask("Email finance: the van is booked")
            approve_action(server, propose_action(server, "file", {"name": "note.txt", "content": "Kept."}))
            old.mail.release.clear()
            old.running = approve_action(server, propose_action(server, "email", EMAIL_PAYLOAD), wait=0)
            wait_until(lambda: old.mail.received)

            old.backup_output = run_command(old.home, "backup", old.plain)
            write_backup(app.store.engine, with_passphrase(settings), old.encrypted)
            old.rows, old.files, old.keys = (
                read_all_rows(settings),
                read_all_files(old.home),
                read_keys(old.home),
            )
            old.mail.release.set()
        old.moved = old.home.rename(directory / "moved")
        yield old


def propose_action(server, kind, payload):
    return server.call("POST", "actions", json={"kind": kind, "payload": payload})


def approve_action(server, action, **params):
    return server.call("POST", f"hitl/{action['id']}/approve", json={"version": 1}, params=params)


def with_passphrase(settings, passphrase=PASSPHRASE):
    return settings.model_copy(update={"backup_passphrase": SecretStr(passphrase)})


def restore_archive(settings, file, without_keys=False):
    return restore_home(settings, file, nullcontext, without_keys=without_keys)


def run_query(server, source, query):
    return server.http.post(f"sources/{source}/query", json={"sql": query})


@pytest.fixture
def settings(old, tmp_path):
    return Settings(home=tmp_path / "new", **old.base_settings)


@pytest.fixture
def on_postgres(settings, postgres_url):
    return settings.model_copy(update={"database_url": SecretStr(postgres_url)})


def omit_adjusted_rows(rows, old):
    """Omits the rows that a restore changes by design."""
    is_other = {
        "actions": lambda row: row["id"] != old.running["id"],
        "audit_log": lambda row: row["event"] not in ("outcome_unknown", "restored"),
        "credentials": lambda row: False,
        "shelves": lambda row: False,
    }
    return {name: list(filter(is_other.get(name), table)) for name, table in rows.items()}


def test_a_backup_round_trips_through_postgresql_and_sqlite(old, on_postgres, tmp_path):
    restore_archive(with_passphrase(on_postgres), old.encrypted)
    assert omit_adjusted_rows(read_all_rows(on_postgres), old) == omit_adjusted_rows(old.rows, old)
    assert read_all_files(on_postgres.home) == old.files
    assert read_keys(on_postgres.home)["secret.key"] == old.keys["secret.key"]
    assert {path.parts[0] for path in old.files} == {"documents", "spreadsheets", "outbox"}

    with closing(Store(on_postgres)) as store:
        write_backup(store.engine, on_postgres, tmp_path / "again")
    back = Settings(home=tmp_path / "back")
    assert restore_archive(back, tmp_path / "again").missing_keys == []  # that home is still there
    assert omit_adjusted_rows(read_all_rows(back), old) == omit_adjusted_rows(old.rows, old)
    assert read_all_files(back.home) == old.files
    assert SavedSettings(back).read_values() == {
        "tavily_api_key": "tvly-a-saved-key",
        "mail_from": "desk@example.com",
    }


def test_a_restored_server_resumes_turns_and_repeats_no_action(old, on_postgres, postgres_url):
    report = run_command(
        on_postgres.home,
        "restore",
        old.encrypted,
        "--json",
        database_url=postgres_url,
        backup_passphrase=PASSPHRASE,
    )
    assert report["missing_keys"] == []
    assert report["interrupted_actions"] == 1
    assert report["pending_actions"] == 1
    old.mail.received.clear()
    with App(on_postgres) as app, run_server(app) as server:
        assert server.call("POST", "search", json={"query": "gate code"})["hits"][0]["document"] == "gate.md"
        assert run_query(server, "depot", "SELECT n FROM vans").json()["rows"] == [[7]]

        assert approve_action(server, old.waiting["actions"][0])["status"] == "done"
        path = f"conversations/{old.waiting['conversation_id']}/messages"
        wait_until(lambda: server.call("GET", path)[-1]["text"] == "Sent the email to finance@example.com.")
        assert server.call("GET", f"actions/{old.running['id']}")["status"] == "outcome_unknown"
    assert [mail.recipients for mail in old.mail.received] == [["finance@example.com"]]


def test_an_unencrypted_archive_holds_no_secret_or_key(old):
    content = gzip.decompress(old.plain.read_bytes())
    assert [s for s in (*SECRETS, *old.keys.values(), old.ana) if s.encode() in content] == []
    assert old.plain.stat().st_mode & 0o077 == 0


def test_a_passphrase_encrypts_the_whole_archive(old):
    assert b"The gate code is 4417" in gzip.decompress(old.plain.read_bytes())
    assert not tarfile.is_tarfile(old.encrypted)
    assert GZIP_HEADER in old.plain.read_bytes()[:100]
    assert GZIP_HEADER not in old.encrypted.read_bytes()[:200]
    assert old.encrypted.stat().st_mode & 0o077 == 0


@pytest.mark.parametrize("key_location", ["archive", "new home"])
def test_a_restore_revokes_credentials_and_reports_users_and_grants(old, settings, key_location):
    if key_location == "new home":
        settings.home.mkdir()
        for name in old.keys:
            shutil.copy(old.moved / name, settings.home)
        output = run_command(settings.home, "restore", old.plain)
    else:
        output = run_command(settings.home, "restore", old.encrypted, backup_passphrase=PASSPHRASE)
    assert re.search(r"Ana +ana@example.com +member +Sales", output)
    assert re.search(r"database +shop +Ana", output)
    assert "The API token tests" in output

    with App(settings) as app, run_server(app) as server, create_browser_client(server) as browser:
        for token in (old.ana, old.keys["token"]):
            assert with_token(server, token).http.get("sources").status_code == 401
        browser.cookies.update(old.cookies)
        assert browser.get("sources").status_code == 401
        browser.cookies.clear()
        browser.post("session", json=ANA_LOGIN).raise_for_status()
        assert [source["name"] for source in browser.get("sources").json()] == ["shop"]
        assert "restored" in [entry["event"] for entry in server.call("GET", "audit")]


def test_without_the_keys_only_secrets_are_lost_and_each_is_named(old, settings, postgres):
    output = run_command(settings.home, "restore", old.plain)
    for lost in ("database depot", "webhook ops", "setting tavily_api_key"):
        assert lost in old.backup_output
        assert lost in output
    with App(settings) as app, run_server(app) as server:
        assert app.settings.mail_from == "desk@example.com"
        assert run_query(server, "stock", 'SELECT sum("count") FROM stock').json()["rows"] == [[42]]
        assert run_query(server, "shop", "SELECT count(*) FROM customers").json()["rows"] == [[3]]
        assert "password" in run_query(server, "depot", "SELECT n FROM vans").json()["message"]
        location = next(s["location"] for s in server.call("GET", "sources") if s["name"] == "depot")
        server.connect("depot", postgres.get_url(location.rpartition("/")[2]))
        assert run_query(server, "depot", "SELECT n FROM vans").json()["rows"] == [[7]]


def test_a_source_in_the_home_moves_with_it(tmp_path):
    first, second = Settings(home=tmp_path / "first"), Settings(home=tmp_path / "second")
    (first.home / "sample").mkdir(parents=True)
    with ActionStack(first) as stack:
        stack.databases.connect_source(
            OWNER, "shop", str(create_shop_database(first.home / "sample" / "shop.sqlite"))
        )
        write_backup(stack.store.engine, first, tmp_path / "backup")
    restore_archive(second, tmp_path / "backup")
    shutil.rmtree(first.home)
    with ActionStack(second) as stack:
        assert stack.databases.queries.run_query(OWNER, "shop", "SELECT count(*) FROM customers").rows == [
            [3]
        ]


def test_keys_that_are_put_in_the_new_home_are_used(old, settings):
    Store(settings).close()  # as `doctor` leaves it
    for name in old.keys:
        shutil.copy(old.moved / name, settings.home)
    assert restore_archive(settings, old.plain).missing_keys == []
    assert SavedSettings(settings).read_values()["tavily_api_key"] == "tvly-a-saved-key"


def test_an_encrypted_archive_needs_its_passphrase(old, settings):
    for without_keys in (False, True):
        with pytest.raises(InvalidInput, match="INSIGHTFLOW_BACKUP_PASSPHRASE"):
            restore_archive(settings, old.encrypted, without_keys)
    with pytest.raises(InvalidInput, match="not this backup's passphrase"):
        restore_archive(with_passphrase(settings, "some other passphrase"), old.encrypted)
    assert not settings.home.exists()
    assert len(restore_archive(with_passphrase(settings), old.encrypted, without_keys=True).enter_again) == 4


def flip_bit(content, at):
    return content[:at] + bytes([content[at] ^ 1]) + content[at + 1 :]


CORRUPTIONS = {
    "empty": lambda content: b"",
    "another file": lambda content: b"name,count\n" * 100,
    "cut in half": lambda content: content[: len(content) // 2],
    "last byte cut": lambda content: content[:-1],
    "bit flip_bit": lambda content: flip_bit(content, len(content) // 2),
    "header changed": lambda content: flip_bit(content, 5),
}


@pytest.mark.parametrize("damage", CORRUPTIONS)
def test_a_damaged_archive_changes_nothing(old, settings, tmp_path, damage):
    (tmp_path / "bad").write_bytes(CORRUPTIONS[damage](old.plain.read_bytes()))
    with pytest.raises(InvalidInput, match="is damaged"):
        restore_archive(settings, tmp_path / "bad")
    assert not settings.home.exists()


@pytest.mark.parametrize("damage", [*CORRUPTIONS, "bytes appended"])
def test_a_damaged_encrypted_archive_changes_nothing(old, settings, tmp_path, damage):
    corrupt = CORRUPTIONS.get(damage, lambda content: content + b"\0")
    (tmp_path / "bad").write_bytes(corrupt(old.encrypted.read_bytes()))
    with pytest.raises(InvalidInput, match="is damaged"):
        restore_archive(with_passphrase(settings), tmp_path / "bad")
    assert not settings.home.exists()


@pytest.mark.parametrize("newer", ["format", "layout"])
def test_an_archive_from_a_newer_version_changes_nothing(old, settings, tmp_path, newer):
    manifest, records = archive.read_manifest(old.plain), tmp_path / archive.RECORDS
    archive.extract_archive(old.plain, tmp_path)
    if newer == "format":
        manifest.format += 1
    else:
        with sa.create_engine(f"sqlite:///{records}", poolclass=sa.NullPool).begin() as connection:
            connection.exec_driver_sql("UPDATE insightflow_version SET version_num = '9999'")
    with archive.open_for_writing(tmp_path / "newer", manifest) as tar:
        tar.add(records, archive.RECORDS)
    with pytest.raises((InvalidInput, Unavailable), match="newer InsightFlow"):
        restore_archive(settings, tmp_path / "newer")
    assert not settings.home.exists()


def test_a_home_or_database_in_use_is_not_modified(old, on_postgres, tmp_path):
    before = read_all_files(old.moved, ["."])
    with pytest.raises(Conflict, match="is in use"):
        restore_archive(Settings(home=old.moved), old.plain)
    assert read_all_files(old.moved, ["."]) == before

    with closing(Store(on_postgres)) as store, store.write() as connection:
        connection.execute(metadata.tables["contacts"].insert().values(key="a", name="a", addresses=[]))
    with pytest.raises(Conflict, match=r"The database \w+ is in use"):
        restore_archive(on_postgres, old.plain)
    assert list(on_postgres.home.iterdir()) == []
