"""Has a model on this machine process the stable prefix of a prompt before a question needs it."""

import logging
from collections.abc import Callable, Sequence
from queue import SimpleQueue
from threading import Event, Thread

from insightflow.errors import Cancelled, InsightFlowError
from insightflow.llm.chat import ChatModel, Message, build_warmup_request
from insightflow.llm.priority import PriorityGate
from insightflow.llm.profiles import build_profile
from insightflow.llm.registry import ModelHandle
from insightflow.llm.replies import generate_reply
from insightflow.settings import Settings

logger = logging.getLogger(__name__)


def start_warmup(*steps: Callable[[], None]) -> None:
    """Run `steps` in order on a background thread: building a prefix waits for the model to load."""

    def run_steps() -> None:
        for step in steps:
            try:
                step()
            except InsightFlowError as error:  # the first question will report the same error
                logger.info("A prompt was not warmed: %s", error.message)

    Thread(target=run_steps, name="warmup", daemon=True).start()


class _Preemption(Event):
    """Is set while a question is being answered, and once the warmer is closed."""

    def __init__(self, priority: PriorityGate, closed: Event) -> None:
        super().__init__()
        self._priority, self._closed = priority, closed

    def is_set(self) -> bool:
        return self._closed.is_set() or not self._priority.is_idle()


class Warmer:
    def __init__(self, priority: PriorityGate, settings: Settings) -> None:
        self._priority, self._settings, self._closed = priority, settings, Event()
        self._pending: SimpleQueue[tuple[ModelHandle[ChatModel], tuple[Message, ...]] | None] = SimpleQueue()
        Thread(target=self._process_pending, name="warming", daemon=True).start()

    def add_prefix(self, handle: ModelHandle[ChatModel], prefix: Sequence[Message]) -> None:
        self._pending.put((handle, tuple(prefix)))

    def close(self) -> None:
        self._closed.set()
        self._pending.put(None)

    def _process_pending(self) -> None:
        for handle, prefix in iter(self._pending.get, None):
            try:
                if handle.status.state != "failed":
                    self._warm_prefix(handle.get_model(self._closed), prefix)
            except InsightFlowError as error:  # the first question will report the same error
                logger.info("The model was not warmed: %s", error.message)

    def _warm_prefix(self, model: ChatModel, prefix: tuple[Message, ...]) -> None:
        """A question cancels the call. The server keeps what it has processed, so the retry is shorter."""
        request = build_warmup_request(
            prefix, build_profile(model.capabilities, self._settings).context_window
        )
        preemption = _Preemption(self._priority, self._closed)
        while model.capabilities.is_local and not self._closed.is_set():
            self._priority.wait_until_idle()
            try:
                if not preemption.is_set():
                    generate_reply(model, request, preemption)
                    return
            except Cancelled:
                continue
