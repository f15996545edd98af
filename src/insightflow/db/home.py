"""Files in the home directory, which only its owner can read."""

import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from tempfile import NamedTemporaryFile, TemporaryDirectory

from insightflow.errors import InvalidInput


def prepare_home(home: Path) -> Path:
    try:
        home.mkdir(parents=True, exist_ok=True)
        home.chmod(0o700)
    except OSError as error:
        raise InvalidInput(
            f"Cannot use {home} as the home directory: {error.strerror}. "
            "Set INSIGHTFLOW_HOME to a directory that you own."
        ) from error
    return home


def write_atomically(path: Path, content: bytes) -> None:
    """Replace `path` with `content`, or leave it unchanged."""
    with TemporaryDirectory(dir=path.parent) as directory:
        temporary_path = Path(directory, path.name)
        temporary_path.touch(0o600)
        with temporary_path.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        temporary_path.replace(path)  # after closing it: Windows cannot rename an open file


def read_or_create(path: Path, create_content: Callable[[], bytes]) -> bytes:
    """Reads a private file, creating it exactly once even if two processes start concurrently."""
    if not path.exists():
        with NamedTemporaryFile(dir=prepare_home(path.parent)) as temporary_file, suppress(FileExistsError):
            temporary_file.write(create_content())
            temporary_file.flush()
            os.fsync(temporary_file.fileno())
            os.link(temporary_file.name, path)
    return path.read_bytes()
