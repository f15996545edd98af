"""The progress display, which includes the server's model downloads."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from threading import Event, Thread

from rich.console import Group, RenderableType
from rich.filesize import decimal
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.spinner import Spinner
from rich.table import Table

from insightflow.cli.output import build_text, error_console
from insightflow.client import Client
from insightflow.errors import InsightFlowError
from insightflow.schemas.models import Progress


def build_progress_bar(label: str, done: float, total: float | None, note: str = "") -> Table:
    line = Table.grid(padding=(0, 1))
    line.add_row(build_text(label), ProgressBar(total, done, width=24), build_text(note, "dim"))
    return line


class ProgressDisplay:
    """A transient display on standard error. Without a terminal, it prints one line for each step."""

    def __init__(self, label: str) -> None:
        self.detail: RenderableType | None = None
        self._spinner = Spinner("dots", build_text(label))
        self._model_progress: list[Progress] = []

    def set_step(self, label: str) -> None:
        self._spinner.text = build_text(label)
        if not error_console.is_terminal:
            error_console.print(label)

    def __rich__(self) -> Group:
        bars = [
            build_progress_bar(
                progress.step,
                progress.done,
                progress.total,
                f"{decimal(progress.done)} of {decimal(progress.total)}" if progress.total else "",
            )
            for progress in self._model_progress
        ]
        return Group(self._spinner, *bars, *([self.detail] if self.detail else []))

    def poll_model_downloads(self, client: Client, finished: Event) -> None:
        announced = set()
        # The command's own request reports any error.
        with suppress(InsightFlowError):
            while not finished.wait(0.5):
                self._model_progress = [model.progress for model in client.models.list() if model.progress]
                for progress in self._model_progress:
                    decile = 10 * progress.done // progress.total if progress.total else 0
                    if not error_console.is_terminal and (progress.step, decile) not in announced:
                        announced.add((progress.step, decile))
                        error_console.print(f"{progress.step}: {decile}0%" if decile else progress.step)


@contextmanager
def show_progress(client: Client, label: str) -> Iterator[ProgressDisplay]:
    activity, finished = ProgressDisplay(label), Event()
    poller = Thread(target=activity.poll_model_downloads, args=(client, finished), daemon=True)
    poller.start()
    try:
        with Live(
            activity, console=error_console, transient=True, refresh_per_second=8, redirect_stdout=False
        ):
            yield activity
    finally:
        finished.set()
        poller.join(timeout=1)
