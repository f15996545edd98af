"""The home and backups that commit 463e8ac stored. See tests/releases/README.md."""

import json
import sqlite3
import tarfile
from contextlib import closing
from pathlib import Path

from cryptography.fernet import Fernet

FIXTURES = Path(__file__).parents[1] / "releases" / "463e8ac"
MANIFEST = json.loads((FIXTURES / "manifest.json").read_text())


def extract_home(directory):
    """Returns the home, with its source's path and its credentials' expiry valid here and now."""
    with tarfile.open(FIXTURES / "home.tar.xz") as archive:
        archive.extractall(directory)
    home, location = directory / "home", str(directory / "shop.sqlite")
    sealed_url = Fernet((home / "secret.key").read_bytes()).encrypt(location.encode()).decode()
    with closing(sqlite3.connect(home / "records.sqlite")) as connection, connection:
        connection.execute(
            "UPDATE sources SET location = ?, sealed_url = ? WHERE name = 'shop'", (location, sealed_url)
        )
        connection.execute("UPDATE credentials SET expires_at = '2999-01-01 00:00:00.000000'")
    return home
