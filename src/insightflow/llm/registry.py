"""The models that the settings name. Each is opened once, in the background."""

from collections.abc import Callable
from concurrent.futures import Future, wait
from contextlib import suppress
from dataclasses import dataclass
from threading import Event, Lock, Thread
from time import monotonic

from insightflow.errors import Cancelled, InsightFlowError, ModelUnavailable, Unavailable
from insightflow.llm import defaults
from insightflow.llm.calibration import check_chat_model, check_embedder
from insightflow.llm.chat import ChatModel
from insightflow.llm.embedders import Embedder
from insightflow.llm.progress import ProgressCallback
from insightflow.llm.queue import FairQueue
from insightflow.llm.servers import fetch_model, open_chat, open_embedder
from insightflow.llm.targets import Target, parse_target
from insightflow.llm.transport import ServerError
from insightflow.schemas.models import ModelStatus, Progress, Role
from insightflow.settings import Settings
from insightflow.settings.models import AgentModel

_CLOSE_TIMEOUT = 3
RECHECK_SECONDS = 5


@dataclass(frozen=True)
class _ModelKind[Model]:
    role: Role
    open_model: Callable[[Target, Settings, ProgressCallback], Model]
    check_model: Callable[[Model, Settings], None]


_CHAT = _ModelKind[ChatModel]("chat", open_chat, check_chat_model)
_EMBEDDING = _ModelKind[Embedder]("embedding", open_embedder, check_embedder)


class ModelHandle[Model: (ChatModel, Embedder)]:
    """One model's lifecycle. It is `ready` only after a successful call; a failed open is retried on use."""

    def __init__(self, kind: _ModelKind[Model], config: AgentModel, settings: Settings) -> None:
        self.is_default = config.model is None
        reason = "Not chosen yet." if self.is_default else "Named in the settings."
        self.status = ModelStatus(role=kind.role, model=config.model, reason=reason, state="idle")
        self.queue = FairQueue()
        self._kind: _ModelKind[Model] = kind
        self._config, self._settings = config, settings
        self._future: Future[Model] | None = None
        self._check_thread: Thread | None = None
        self._recheck_time: float | None = None  # set while a server error is the status
        self._lock, self._closed = Lock(), Event()
        if self.is_default and (choice := defaults.load_saved_choice(kind.role, settings)):
            self.update_status(**choice.model_dump())

    def update_status(self, **changes: object) -> None:
        with self._lock:
            self.status = self.status.model_copy(update=changes)

    def record_success(self) -> None:
        self._recheck_time = None
        self.update_status(state="ready", progress=None, error=None)

    def record_failure(self, error: InsightFlowError) -> None:
        is_server_error = isinstance(error, ServerError) or isinstance(error.__cause__, ServerError)
        self._recheck_time = monotonic() + RECHECK_SECONDS if is_server_error else None
        self.update_status(state="failed", progress=None, error=error.message)

    def pull_model(self, report: ProgressCallback, *, choose_again: bool = False) -> None:
        fetch_model(self.status.role, self.resolve_target(report, choose_again), self._settings, report)

    def resolve_target(self, report: ProgressCallback, choose_again: bool = False) -> Target:
        config = self._config
        if config.model:
            return parse_target(self._settings, config.model, config.url, config.api_key)
        choice = defaults.choose_default(self.status.role, self._settings, report, choose_again=choose_again)
        self.update_status(**choice.model_dump())
        return parse_target(self._settings, choice.model)

    def get_model(self, cancelled: Event | None = None) -> Model:
        future = self._start_opening()
        while not wait([future], timeout=0.05).done:
            if cancelled and cancelled.is_set():
                raise Cancelled
            self._check_open()
        return future.result()

    def start_check(self) -> Thread:
        """Open the model and make a test call, in the background, unless that is under way."""
        self._start_opening()
        with self._lock:
            if not (self._check_thread and self._check_thread.is_alive()):
                self._check_thread = Thread(target=self._run_check, name="model-check", daemon=True)
                self._check_thread.start()
            return self._check_thread

    def recheck_if_due(self) -> None:
        """A server that failed may have started since. The error stays until a call succeeds."""
        if self._recheck_time is not None and monotonic() >= self._recheck_time:
            self._recheck_time = None
            self.start_check()

    def close(self) -> None:
        with self._lock:
            self._closed.set()
        if self._future:
            wait([self._future], _CLOSE_TIMEOUT)  # time for a download to remove its partial file
            self._future.add_done_callback(lambda future: future.exception() or future.result().close())

    def _check_open(self) -> None:
        if self._closed.is_set():
            raise Unavailable("The models are shutting down.")

    def _start_opening(self) -> Future[Model]:
        with self._lock:
            self._check_open()
            if self._future is None or (self._future.done() and self._future.exception()):
                if self._future is None:
                    self.status = self.status.model_copy(update={"state": "preparing"})
                self._future = Future()
                Thread(target=self._open_model, args=(self._future,), name="model", daemon=True).start()
            return self._future

    def _run_check(self) -> None:
        assert self._future
        if self._future.exception():  # already the status
            return
        try:
            self._kind.check_model(self._future.result(), self._settings)
        except InsightFlowError as error:
            self.record_failure(error)
        except RuntimeError:  # the HTTP client was closed during the call
            if not self._closed.is_set():
                raise
        else:
            self.record_success()

    def _report_progress(self, progress: Progress) -> None:
        self._check_open()
        self.update_status(state="preparing", progress=progress, error=None)

    def _open_model(self, future: Future[Model]) -> None:
        report = self._report_progress
        try:
            model = self._kind.open_model(self.resolve_target(report), self._settings, report)
        except Exception as error:
            failure = self._explain_failure(error)
            failure.brief = ModelUnavailable.brief
            self.record_failure(failure)
            future.set_exception(failure)
        else:
            self.update_status(progress=None)
            future.set_result(model)
            if self._check_thread and self.status.state != "ready":  # an earlier check found it unavailable
                with suppress(Unavailable):  # closed meanwhile
                    self.start_check()

    def _explain_failure(self, error: Exception) -> InsightFlowError:
        if not isinstance(error, InsightFlowError):
            failure = Unavailable(f"Cannot prepare the {self.status.role} model: {error}")
        elif self.is_default and self.status.model:
            failure = Unavailable(
                f"{error.message} To choose another default: `{defaults.CHOOSE_AGAIN_COMMAND}`."
            )
        else:
            return error
        failure.__cause__ = error
        return failure


class ModelRegistry:
    def __init__(self, settings: Settings, previous: ModelRegistry | None = None) -> None:
        """Handles whose configuration is unchanged are taken over from `previous`."""
        embedding_config = AgentModel(
            model=settings.embedding_model, url=settings.embedding_url, api_key=settings.embedding_api_key
        )
        self.embedding: ModelHandle[Embedder] = (
            previous.embedding if previous else ModelHandle(_EMBEDDING, embedding_config, settings)
        )
        main_config = AgentModel(model=settings.model)
        agent_configs = {
            agent: AgentModel(model=config.model or settings.model, url=config.url, api_key=config.api_key)
            for agent, config in settings.agents.items()
        }
        # Any model may inherit the main one's URL and key.
        self._main_server: object = (settings.model, settings.model_url, settings.model_api_key)
        reusable = previous._by_config if previous and previous._main_server == self._main_server else {}
        self._by_config: dict[AgentModel, ModelHandle[ChatModel]] = {}
        for config in dict.fromkeys((main_config, *agent_configs.values())):
            handle = self._by_config[config] = reusable.get(config) or ModelHandle(_CHAT, config, settings)
            agents = [agent for agent, other in agent_configs.items() if other == config != main_config]
            handle.update_status(agents=agents)
        self._main = self._by_config[main_config]
        self._by_agent = {agent: self._by_config[config] for agent, config in agent_configs.items()}
        self.chats = list(self._by_config.values())
        self.handles: list[ModelHandle[ChatModel] | ModelHandle[Embedder]] = [*self.chats, self.embedding]

    def get_chat(self, agent: str) -> ModelHandle[ChatModel]:
        return self._by_agent.get(agent, self._main)

    def close(self) -> None:
        for handle in self.handles:
            handle.close()
