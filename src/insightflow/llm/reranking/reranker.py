"""Scores a text's relevance to a question. Search works without it, with lower accuracy."""

import logging
import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import lru_cache, partial
from pathlib import Path
from threading import Lock, Thread
from time import monotonic
from typing import TYPE_CHECKING

from insightflow.errors import InsightFlowError, InvalidInput
from insightflow.llm.local.hardware import count_cores
from insightflow.llm.progress import ProgressCallback
from insightflow.settings import Settings

if TYPE_CHECKING:
    from insightflow.llm.reranking.cross_encoder import CrossEncoder

log = logging.getLogger(__name__)

_FILES = ("config.json", "tokenizer.json", "model.safetensors")
_RETRY_SECONDS = 600
_NOT_LATIN = re.compile(r"[^\W\u0000-\u024f\u1e00-\u1eff]")


class Reranker:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._is_default = settings.reranker == Settings.model_fields["reranker"].default
        self._load_lock = Lock()
        self._model: CrossEncoder | None = None
        self._next_attempt_at = 0.0
        # Routing, search and evidence selection all score the same passages.
        self._score = lru_cache(maxsize=512)(self._score_uncached)

    def load_model(self) -> bool:
        """Download and load the model once. False if it is off, or if the default is unavailable."""
        with self._load_lock:
            if self._model is None and monotonic() >= self._next_attempt_at:
                try:
                    if directory := fetch_reranker(self._settings, lambda progress: None):
                        from insightflow.llm.reranking.cross_encoder import CrossEncoder

                        self._model = CrossEncoder(directory)
                except InsightFlowError as error:
                    if not self._is_default:
                        raise
                    log.warning("Searching without the reranker for now. %s", error.message)
                    self._next_attempt_at = monotonic() + _RETRY_SECONDS
            return self._model is not None

    def load_in_background(self) -> None:
        """Load it in the background."""

        def load_quietly() -> None:
            with suppress(InsightFlowError):  # the first search raises the same error
                self.load_model()

        Thread(target=load_quietly, name="reranker", daemon=True).start()

    def score_texts(self, question: str, texts: Sequence[str]) -> list[float] | None:
        """Log odds, from about -11 to 11. None if no model supports the script of `question`."""
        is_foreign = self._is_default and len(_NOT_LATIN.findall(question)) > len(
            re.findall("[a-z]", question)
        )
        if is_foreign or not self.load_model():
            return None
        with ThreadPoolExecutor(count_cores()) as pool:
            return list(pool.map(partial(self._score, question), texts))

    def _score_uncached(self, question: str, text: str) -> float:
        assert self._model
        return self._model.score_pair(question, text)


def fetch_reranker(settings: Settings, report: ProgressCallback) -> Path | None:
    """The reranker's directory, downloaded if necessary. None if it is off."""
    if settings.reranker == "off":
        return None
    from insightflow.llm.local import hub

    local, repo = Path(settings.reranker).expanduser(), settings.reranker.removeprefix("hf:")
    is_local = local.is_dir() or local.is_absolute()
    directory = local if is_local else hub.get_cached_directory(repo)
    if directory and all((directory / name).is_file() for name in _FILES):
        return directory
    if is_local:
        raise InvalidInput(f"The reranker's directory {local} must hold {', '.join(_FILES)}.")
    return hub.download_files(repo, lambda _: list(_FILES), report)
