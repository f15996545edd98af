"""Helpers for file-based databases."""

from pathlib import Path

from insightflow.errors import Unavailable


def require_file(path: Path) -> None:
    if not path.is_file():
        raise Unavailable(
            f"The file {path} is no longer there. Put it back, or change the source's location."
        )


def get_file_version(*paths: Path) -> str:
    stats = [path.stat() for path in paths if path.exists()]
    return str([(stat.st_mtime_ns, stat.st_size) for stat in stats if stat.st_size])
