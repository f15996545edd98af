"""The pickled messages between the server and a worker process."""

import pickle
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import IO, Literal

from insightflow.datasources.engines.base import Engine, ResourceLimits, Result, build_memory_error
from insightflow.datasources.engines.session import QueryTimeout
from insightflow.errors import InsightFlowError, TooLarge, Unavailable

IDLE_TIMEOUT_SECONDS = 60
SHUTDOWN_TIMEOUT_SECONDS = 3


@dataclass(frozen=True)
class Task[Item]:
    """`encode` turns the query's result into the items sent to the server. It must be picklable."""

    engine: Engine
    sql: str
    timeout_seconds: float
    encode: Callable[[Result], Iterable[Item]]
    keep_connection: bool = False  # for the worker's next task, which must have the same `engine`

    def build_memory_error(self, megabytes: float) -> InsightFlowError:
        return build_memory_error(megabytes)

    def build_timeout_error(self) -> InsightFlowError:
        return QueryTimeout(self.timeout_seconds)

    def build_crash_error(self) -> InsightFlowError:
        return Unavailable("The query's worker process exited unexpectedly.")


@dataclass(frozen=True)
class FileTask[Item]:
    """`read_file` returns the task's only item. It must be picklable."""

    file_name: str
    read_file: Callable[[], Item]
    timeout_seconds: float

    def build_memory_error(self, megabytes: float) -> InsightFlowError:
        return TooLarge(
            f"Cannot read {self.file_name}. It needed more than {megabytes:,g} MB of memory. "
            "Delete any stray cell far from the table, split it, or raise INSIGHTFLOW_READING_MEGABYTES."
        )

    def build_timeout_error(self) -> InsightFlowError:
        return TooLarge(
            f"Cannot read {self.file_name}. It took more than {self.timeout_seconds:g} seconds. "
            "Save it as Parquet, or raise INSIGHTFLOW_READING_SECONDS."
        )

    def build_crash_error(self) -> InsightFlowError:
        return TooLarge(
            f"Cannot read {self.file_name}. The reader crashed: the file is damaged, or does not fit in "
            "memory. Delete any stray cell far from the table, and save a new copy."
        )


@dataclass(frozen=True)
class Request:
    task: Task[object] | FileTask[object]
    limits: ResourceLimits


# A task's replies are any number of "item", then one "done", "error" or "fatal". "fatal" ends the worker.
# The server adds "exited" when the reply stream closes.
type Reply = tuple[Literal["item", "done", "error", "fatal", "exited"], object]


def send_message(stream: IO[bytes], message: object) -> None:
    stream.write(pickle.dumps(message))
    stream.flush()
