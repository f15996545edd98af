"""The embedded engine's attention state for each prompt prefix, saved so that it is computed only once.

A prefix holds schemas and sample values, so the files are in the home. llama.cpp compares a restored state's
tokens with the prompt before it uses them, so a stale file costs only time.
"""

import logging
import os
import secrets
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from hashlib import sha256
from importlib.metadata import version
from pathlib import Path

from insightflow.errors import InsightFlowError

logger = logging.getLogger(__name__)

_DIRECTORY_NAME = "prompt-cache"
_MIN_FREE_BYTES = 2e9

CopyState = Callable[[str], None]  # has the engine write or read the file with this name


def clear_prompt_cache(home: Path) -> None:
    for path in (home / _DIRECTORY_NAME).glob("*"):
        path.unlink(missing_ok=True)


class PromptCache:
    def __init__(self, home: Path, model_path: Path, max_bytes: int) -> None:
        self.directory = home / _DIRECTORY_NAME
        self.directory.mkdir(mode=0o700, exist_ok=True)
        stat = model_path.stat()
        self._model_identity = f"{model_path.resolve()} {stat.st_size} {stat.st_mtime} {version('xllamacpp')}"
        self._max_bytes = max_bytes

    def compute_key(self, message_texts: Sequence[str]) -> str:
        """Two hashes: of the first message, and of them all."""
        parts = (repr((self._model_identity, *texts)) for texts in (message_texts[:1], message_texts))
        return "-".join(sha256(part.encode(errors="replace")).hexdigest()[:24] for part in parts)

    def has_state(self, key: str) -> bool:
        return (self.directory / key).exists()

    def can_save(self) -> bool:
        return self._max_bytes > 0 and shutil.disk_usage(self.directory.parent).free > _MIN_FREE_BYTES

    def mark_used(self, key: str) -> None:
        with suppress(OSError):
            os.utime(self.directory / key)

    def restore_state(self, key: str, read_state: CopyState) -> None:
        """Restore `key`, or else a prefix with the same first message. Deletes an unreadable file."""
        siblings = self.directory.glob(f"{key.partition('-')[0]}-*")
        if path := self.directory / key if self.has_state(key) else next(siblings, None):
            try:
                read_state(path.name)
            except InsightFlowError:
                with suppress(OSError):
                    path.unlink()

    @contextmanager
    def prepare_save(self, key: str) -> Iterator[Callable[[CopyState], None]]:
        """Yield a function that saves the state under `key`, unless the cache was cleared since entry."""
        partial_path = self.directory / f"{secrets.token_hex(8)}.part"

        def save_state(write_state: CopyState) -> None:
            try:
                if partial_path.exists():
                    write_state(partial_path.name)
                    partial_path.replace(self.directory / key)
                    self._evict_files()
            except (InsightFlowError, OSError) as error:
                logger.warning("The prompt prefix was not saved: %s", error)

        with suppress(OSError):
            self.directory.mkdir(mode=0o700, exist_ok=True)
            partial_path.touch(mode=0o600)
        try:
            yield save_state
        finally:
            with suppress(OSError):
                partial_path.unlink()

    def _evict_files(self) -> None:
        """Delete the least recently used files beyond `max_bytes`."""
        total_bytes = 0
        for path in sorted(self.directory.iterdir(), key=lambda path: -path.stat().st_mtime):
            total_bytes += path.stat().st_size
            if total_bytes > self._max_bytes:
                path.unlink()
