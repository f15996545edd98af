"""Backups and migrations that are killed, or run out of disk."""

import os
import shutil
import signal
import subprocess
import sys
from contextlib import closing, nullcontext
from pathlib import Path

import pytest
import sqlalchemy as sa

import insightflow
from insightflow.admin.restore import restore_home
from insightflow.db.backups import create
from insightflow.db.migrations import get_revision, list_revisions
from insightflow.db.store import Store, open_engine
from insightflow.db.tables.actions import contacts
from insightflow.errors import Conflict, InvalidInput
from insightflow.settings import Settings
from tests.support.backups import read_all_files, read_all_rows

PASSPHRASE = "a passphrase of some length"
BACK_UP = "import sys; from insightflow.cli import main; sys.argv = ['', 'backup', sys.argv[1]]; main()"
KILL_HALFWAY = "import os, tarfile; tarfile.TarFile.add = lambda *_: os.kill(os.getpid(), 9); "
# Past this limit a write fails, as on a full disk.
LIMIT_FILE_SIZE = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000)); "
OPEN_STORE = (
    "from insightflow.settings import Settings; from insightflow.db.store import Store; "
    "Store(Settings()).close()"
)
NEXT_MIGRATION = """
import os
from alembic import op
revision, down_revision = "9000", "{previous}"
def upgrade():
    op.execute("UPDATE contacts SET name = 'changed'")
    op.execute("CREATE TABLE added (n INTEGER)")
    if os.environ.get("KILL"):
        os.kill(os.getpid(), 9)
"""


def run_python(code, *arguments, **env):
    command = [sys.executable, "-c", code, *arguments]
    return subprocess.run(command, env=os.environ | env, capture_output=True, text=True)


def populate_home(settings):
    with closing(Store(settings)) as store, store.write() as connection:
        connection.execute(contacts.insert().values(key="a", name="Ana", addresses=[]))
    (settings.home / "outbox").mkdir()
    (settings.home / "outbox" / "report.part").write_bytes(os.urandom(200_000))
    return settings


def write_backup(settings, archive_path):
    engine = open_engine(settings)
    create.write_backup(engine, settings, archive_path)
    engine.dispose()


@pytest.fixture
def settings():
    return populate_home(Settings())


@pytest.fixture
def archive_path(tmp_path):
    (tmp_path / "kept").mkdir()
    return tmp_path / "kept" / "backup.tar.gz"


def test_a_kill_keeps_the_previous_backup_and_the_next_run_deletes_temporary_files(settings, archive_path):
    write_backup(settings, archive_path)
    last = archive_path.read_bytes()
    assert run_python(KILL_HALFWAY + BACK_UP, archive_path).returncode == -signal.SIGKILL
    assert archive_path.read_bytes() == last
    assert list(archive_path.parent.glob("[!.]*")) == [archive_path]
    write_backup(settings, archive_path.with_name("next"))
    assert sorted(path.name for path in archive_path.parent.iterdir()) == ["backup.tar.gz", "next"]


def test_an_encrypted_backup_leaves_no_plaintext_beside_its_target(settings, archive_path, tmp_path):
    (settings.home / "outbox" / "large.bin").write_bytes(os.urandom(3_000_000))  # several read buffers
    killed = run_python(KILL_HALFWAY + BACK_UP, archive_path, INSIGHTFLOW_BACKUP_PASSPHRASE=PASSPHRASE)
    assert killed.returncode == -signal.SIGKILL
    assert list(archive_path.parent.rglob("records.sqlite")) == []

    for _ in range(2):  # the second replaces the first
        write_backup(Settings(backup_passphrase=PASSPHRASE), archive_path)
    restore_home(
        Settings(home=tmp_path / "new", backup_passphrase=PASSPHRASE),
        archive_path,
        nullcontext,
        without_keys=False,
    )
    assert read_all_files(tmp_path / "new") == read_all_files(settings.home)


def test_a_short_passphrase_is_refused(settings, archive_path):
    with pytest.raises(InvalidInput, match="at least 12 characters"):
        write_backup(Settings(backup_passphrase="short"), archive_path)
    assert list(archive_path.parent.iterdir()) == []


def test_a_full_disk_is_named_and_leaves_nothing(settings, archive_path):
    before = read_all_rows(settings)
    result = run_python(LIMIT_FILE_SIZE + BACK_UP, archive_path)
    assert result.returncode == 1
    assert list(archive_path.parent.iterdir()) == []
    assert read_all_rows(settings) == before
    assert "No backup was written" in result.stderr
    assert "has free space" in result.stderr


def test_only_a_backup_is_overwritten(settings):
    with pytest.raises(Conflict, match="is not a backup"):
        write_backup(settings, settings.home / "records.sqlite")


def test_a_mistyped_home_is_not_backed_up_as_an_empty_one(archive_path, tmp_path):
    with pytest.raises(InvalidInput, match="nothing to back up"):
        write_backup(Settings(home=tmp_path / "mistyped"), archive_path)
    assert not (tmp_path / "mistyped").exists()


def test_files_added_or_removed_during_the_snapshot_are_included(
    settings, archive_path, tmp_path, monkeypatch
):
    before, snapshot = read_all_files(settings.home), create.write_snapshot

    def busy_snapshot(*arguments):
        (settings.home / "outbox" / "new.txt").write_text("new")
        snapshot(*arguments)
        (settings.home / "outbox" / "report.part").unlink()

    monkeypatch.setattr(create, "write_snapshot", busy_snapshot)
    write_backup(settings, archive_path)
    restore_home(Settings(home=tmp_path / "new"), archive_path, nullcontext, without_keys=False)
    assert read_all_files(tmp_path / "new") == before | {Path("outbox/new.txt"): b"new"}


@pytest.fixture(scope="module")
def next_release(tmp_path_factory):
    """A copy of the package, with one more migration."""
    directory = tmp_path_factory.mktemp("release")
    copy = shutil.copytree(
        Path(insightflow.__file__).parent, directory / "insightflow", ignore=shutil.ignore_patterns("api")
    )
    migration = NEXT_MIGRATION.format(previous=list_revisions()[-1])
    (copy / "db/migrations/versions/v9000.py").write_text(migration)
    return str(directory)


@pytest.mark.parametrize("engine", ["sqlite", "postgresql"])
def test_a_migration_is_backed_up_first_and_survives_a_kill(
    engine, next_release, request, tmp_path, monkeypatch
):
    if engine == "postgresql":
        monkeypatch.setenv("INSIGHTFLOW_DATABASE_URL", request.getfixturevalue("postgres_url"))
    settings = populate_home(Settings())
    before = read_all_rows(settings)

    assert run_python(OPEN_STORE, PYTHONPATH=next_release, KILL="1").returncode == -signal.SIGKILL
    with closing(Store(settings)) as store, store.read() as connection:
        assert get_revision(connection) == list_revisions()[-1]
        assert read_all_rows(settings) == before
        assert not sa.inspect(connection).has_table("added")

    # The previous version must be able to read this backup, so a passphrase does not apply to it.
    assert (
        run_python(OPEN_STORE, PYTHONPATH=next_release, INSIGHTFLOW_BACKUP_PASSPHRASE=PASSPHRASE).returncode
        == 0
    )
    assert read_all_rows(settings)["contacts"][0]["name"] == "changed"
    earlier = Settings(home=tmp_path / "earlier", database_url=None)
    restore_home(earlier, settings.home / "backups/before-migration.tar.gz", nullcontext, without_keys=False)
    assert read_all_rows(earlier) | {"audit_log": []} == before
    assert read_all_files(earlier.home) == read_all_files(settings.home)
