"""Compares home directories, and runs the `backup` and `restore` commands."""

import json
import os
import subprocess
import sys
from pathlib import Path

import sqlalchemy as sa

from insightflow.db.backups.archive import DIRECTORIES
from insightflow.db.store import open_engine
from insightflow.db.tables import metadata

PROGRAM = Path(sys.executable).with_name("insightflow")


def run_command(home, *arguments, status=0, **variables):
    """Runs the CLI without a TTY, and asserts that it exits with `status`."""
    env = os.environ | {f"INSIGHTFLOW_{k.upper()}": str(v) for k, v in {"home": home, **variables}.items()}
    result = subprocess.run(
        [PROGRAM, *arguments], env=env, cwd=home.parent, input="", capture_output=True, text=True
    )
    assert result.returncode == status, result.stdout + result.stderr
    return json.loads(result.stdout) if "--json" in arguments else result.stdout + result.stderr


def read_all_rows(settings):
    """Every row of every table, by the table's name."""
    engine = open_engine(settings, poolclass=sa.NullPool)
    with engine.connect() as connection:
        rows = {
            name: sorted((row._asdict() for row in connection.execute(table.select())), key=repr)
            for name, table in metadata.tables.items()
        }
    engine.dispose()
    return rows


def read_all_files(home, directories=DIRECTORIES):
    paths = (path for directory in directories for path in (home / directory).rglob("*"))
    return {
        path.relative_to(home): path.read_bytes() for path in paths if path.is_file() and path.stat().st_size
    }
