"""Loads a spreadsheet in a worker process, since a small workbook can need gigabytes of memory."""

import math
from collections.abc import Collection
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from insightflow.datasources.workers.protocol import FileTask

if TYPE_CHECKING:
    from insightflow.settings import Settings


def build_loading_task(
    path: Path, file_name: str, target: Path, option_values: Collection[str], settings: Settings
) -> FileTask[list[str]]:
    """The task's item is the result of `load_spreadsheet`. Parquet has no limit on size, so none on time."""
    limits = settings.spreadsheet_bytes, settings.reading_megabytes / 2
    load_file = partial(
        _load_in_worker, path.absolute(), file_name, target.absolute(), option_values, *limits
    )
    is_parquet = file_name.lower().endswith(".parquet")
    return FileTask(file_name, load_file, math.inf if is_parquet else settings.reading_seconds)


def _load_in_worker(*arguments: Any) -> list[str]:
    from insightflow.datasources.spreadsheets.loading import load_spreadsheet  # slow to import

    return load_spreadsheet(*arguments)
