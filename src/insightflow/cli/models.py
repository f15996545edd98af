"""`insightflow models`."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

import typer
from rich import progress

from insightflow.auth.saved_settings import SavedSettings
from insightflow.cli.connection import load_settings
from insightflow.cli.options import JsonOption
from insightflow.cli.output import error_console, print_result
from insightflow.errors import Unavailable
from insightflow.llm.progress import ProgressCallback
from insightflow.llm.registry import ModelRegistry
from insightflow.llm.reranking.reranker import fetch_reranker
from insightflow.schemas.models import ModelStatus, Progress
from insightflow.settings import Settings

commands = typer.Typer(no_args_is_help=True, rich_markup_mode=None)


@commands.callback()
def _declare_group() -> None:
    """Get the chat model, the embedding model and the reranker."""


@commands.command("pull")
def pull_models(
    choose_again: Annotated[
        bool, typer.Option("--choose-again", help="Choose the best default for this machine again.")
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Download every model now. After it, InsightFlow needs no network."""
    settings = load_settings()
    statuses = _pull_models(settings, choose_again=choose_again)
    _pull_reranker(settings)
    print_result(statuses, as_json, *map(_describe_model, statuses))
    if choose_again:
        error_console.print(
            "A server that is running keeps its models until `insightflow stop`.", soft_wrap=True
        )


def pull_with_progress(settings: Settings) -> None:
    for status in _pull_models(settings, choose_again=False):
        error_console.print(_describe_model(status), soft_wrap=True)
    try:
        _pull_reranker(settings)
    except Unavailable as error:
        error_console.print(
            f"Search will work without its reranker, less well. {error.message}", soft_wrap=True
        )


def _pull_models(settings: Settings, *, choose_again: bool) -> list[ModelStatus]:
    handles = ModelRegistry(SavedSettings(settings).load_settings()).handles
    with _show_progress_bar() as report_progress:
        for handle in handles:
            handle.pull_model(report_progress, choose_again=choose_again)
    return [handle.status for handle in handles]


def _pull_reranker(settings: Settings) -> None:
    with _show_progress_bar() as report_progress:
        fetch_reranker(settings, report_progress)


def _describe_model(status: ModelStatus) -> str:
    agents = f" for {', '.join(status.agents)}" if status.agents else ""
    return f"{status.role.capitalize()} model{agents}: {status.model}. {status.reason}"


@contextmanager
def _show_progress_bar() -> Iterator[ProgressCallback]:
    columns = (
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.DownloadColumn(),
        progress.TimeRemainingColumn(),
    )
    with progress.Progress(
        *columns, console=error_console, transient=True, disable=not error_console.is_terminal
    ) as bar:

        def report_progress(update: Progress) -> None:
            if not bar.tasks or bar.tasks[0].description != update.step:
                for task in bar.task_ids:
                    bar.remove_task(task)
                bar.add_task(update.step, total=update.total)
                if bar.disable:
                    error_console.print(update.step)
            bar.update(bar.task_ids[0], completed=update.done)

        yield report_progress
