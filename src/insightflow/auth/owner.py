"""The owner's bearer token. Read access to the home directory confers ownership."""

from pathlib import Path
from secrets import token_urlsafe

from insightflow.db.home import read_or_create


def load_owner_token(home: Path) -> str:
    return read_or_create(home / "token", lambda: f"if_{token_urlsafe(32)}".encode()).decode()
