"""Lists the files in a watched directory."""

import os
import stat
from dataclasses import dataclass, field
from pathlib import Path

from insightflow.documents.names import get_extension
from insightflow.schemas.documents import FORMATS


@dataclass
class DirectoryListing:
    stamps: dict[str, str] = field(default_factory=dict)  # by path
    unreadable: dict[Path, str] = field(default_factory=dict)  # with the reason


def is_ignored(name: str) -> bool:
    """Matches hidden files, and the lock files that Office creates beside an open document."""
    return name.startswith((".", "~$"))


def is_supported_file(name: str) -> bool:
    return not is_ignored(name) and get_extension(name) in FORMATS


def get_directory_identity(directory: Path) -> str:
    file_stat = directory.stat()
    return f"{file_stat.st_dev}:{file_stat.st_ino}"


def _build_stamp(info: os.stat_result) -> str:
    # The ctime comes last. Unlike the mtime, no program can set it back.
    return f"{info.st_dev}:{info.st_ino}:{info.st_size}:{info.st_mtime_ns}:{info.st_ctime_ns}"


def strip_ctime(stamp: str) -> str:
    """`stamp` without its ctime, which a rename changes."""
    return stamp.rpartition(":")[0]


def list_directory(root: Path, home: Path) -> DirectoryListing:
    listing = DirectoryListing()

    def record_error(error: OSError) -> None:
        listing.unreadable[Path(error.filename)] = error.strerror or "it cannot be read"

    for directory, subdirectories, names in os.walk(root, onerror=record_error):
        subdirectories[:] = [
            name for name in subdirectories if not is_ignored(name) and Path(directory, name) != home
        ]
        for name in sorted(names):
            path = Path(directory, name)
            if not is_supported_file(name):
                continue
            try:
                file_stat = path.stat()
            except FileNotFoundError:
                continue
            except OSError as error:
                record_error(error)
                continue
            # Write access to the directory must not allow publishing other files through symlinks.
            target = path.resolve() if path.is_symlink() else path
            is_inside = target.is_relative_to(root) and not target.is_relative_to(home)
            if is_inside and stat.S_ISREG(file_stat.st_mode) and file_stat.st_size:
                listing.stamps[str(path)] = _build_stamp(file_stat)
    return listing


def is_unmounted(path: Path, stamp: str) -> bool:
    """Whether the missing `path` was on a filesystem that is now an empty mount point."""
    directory = next(parent for parent in path.parents if parent.exists())
    return not stamp.startswith(f"{directory.stat().st_dev}:") and not any(directory.iterdir())
