"""`add`: uploads files and waits until they are searchable. One file's failure does not stop the rest."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from insightflow.cli.connection import load_settings, open_client
from insightflow.cli.options import (
    DatesOption,
    DecimalOption,
    EncodingOption,
    JsonOption,
    SectionsOption,
    TotalsOption,
)
from insightflow.cli.output import error_console, print_error, print_result
from insightflow.cli.progress import ProgressDisplay, build_progress_bar, show_progress
from insightflow.client import Client
from insightflow.client.transport import Disconnected
from insightflow.errors import InsightFlowError, InvalidInput, NotSignedIn
from insightflow.schemas.documents import FORMATS, Customs, Document, Watch
from insightflow.strings import format_count


@dataclass
class AddResult:
    documents: list[Document] = field(default_factory=list)
    watches: list[Watch] = field(default_factory=list)
    failed: list[dict[str, str]] = field(default_factory=list)
    passed_over: list[str] = field(default_factory=list)

    def record_failure(self, path: object, message: str) -> None:
        self.failed.append({"path": str(path), "message": message})
        print_error(f"{path}: {message}")

    @contextmanager
    def capture_errors(self, path: object) -> Iterator[None]:
        """Record an error for `path` and continue. Connection and authentication errors propagate."""
        try:
            yield
        except Disconnected, NotSignedIn:
            raise
        except InsightFlowError as error:
            self.record_failure(path, error.message)
        except OSError as error:
            self.record_failure(path, f"{error.strerror}.")


def add_documents(
    paths: Annotated[
        list[Path], typer.Argument(metavar="PATH", readable=False, help="Files or directories.")
    ],
    watch: Annotated[bool, typer.Option("--watch", help="Watch the directories for changes.")] = False,
    collection: Annotated[
        str | None, typer.Option(metavar="NAME", help="Put them in this collection.")
    ] = None,
    dates: DatesOption = None,
    decimal: DecimalOption = None,
    totals: TotalsOption = None,
    sections: SectionsOption = None,
    encoding: EncodingOption = None,
    as_json: JsonOption = False,
) -> None:
    """Add documents, and return when they are searchable."""
    if watch and (file := next((path for path in paths if path.is_file()), None)):
        raise typer.BadParameter(f"--watch takes directories, and {file} is a file.")
    options = Customs(dates=dates, decimal=decimal, totals=totals, sections=sections, encoding=encoding)
    if watch and options.list_values():
        raise typer.BadParameter(
            "Give --dates, --decimal, --totals, --sections or --encoding without --watch first. "
            "Each file keeps them once it is watched."
        )
    settings = load_settings()
    with open_client(settings) as client:
        outcome = add_paths(client, paths, settings.home, watch=watch, collection=collection, options=options)
    print_result(outcome, as_json, *_summarize_result(outcome))
    if outcome.failed:
        raise typer.Exit(1)


def add_paths(
    client: Client,
    paths: list[Path],
    home: Path,
    *,
    watch: bool = False,
    collection: str | None = None,
    options: Customs | None = None,
) -> AddResult:
    upload_file = partial(client.documents.add, collection=collection, **(options or Customs()).model_dump())
    outcome = AddResult()
    accepted: dict[str, Document] = {}
    with show_progress(client, "Adding documents") as activity:
        for path in paths:
            with outcome.capture_errors(path):
                if watch:
                    documents = _watch_directory(client, path.expanduser(), collection, outcome)
                else:
                    documents = _upload_files(
                        upload_file, _find_files(path.expanduser(), home, outcome), outcome, activity
                    )
                accepted |= {document.id: document for document in documents}
        for index, document in enumerate(accepted.values()):
            activity.set_step(f"Indexing {document.name}")
            with outcome.capture_errors(document.origin or document.name):
                indexed = client.documents.wait(
                    document, partial(_update_progress, activity, index, len(accepted))
                )
                if indexed.status == "failed":
                    raise InvalidInput(
                        " ".join([indexed.error or "It could not be read.", *indexed.warnings])
                    )
                outcome.documents.append(indexed.model_copy(update={"replaced": document.replaced}))
                for warning in filter(None, [indexed.error, *indexed.warnings]):
                    error_console.print(f"{indexed.name}: {warning}", style="yellow")
    return outcome


def _find_files(path: Path, home: Path, outcome: AddResult) -> list[Path]:
    if path.is_file():
        return [path]
    if not path.is_dir():
        raise InvalidInput(
            "It is neither a file nor a directory." if path.exists() else "No such file or directory."
        )
    files = []
    for parent, subdirectories, names in os.walk(
        path, onerror=lambda error: outcome.record_failure(error.filename, f"{error.strerror}.")
    ):
        subdirectories[:] = sorted(
            entry
            for entry in subdirectories
            if not entry.startswith(".") and Path(parent, entry).resolve() != home
        )
        # A symlinked directory can form a cycle, or point outside `path`.
        outcome.passed_over += [entry for entry in subdirectories if Path(parent, entry).is_symlink()]
        for file in (Path(parent, name) for name in sorted(names) if not name.startswith((".", "~$"))):
            if file.suffix.lower() in FORMATS and file.is_file():
                files.append(file)
            else:
                outcome.passed_over.append(file.name)
    if not files:
        raise InvalidInput(f"The directory has no file with a supported extension: {' '.join(FORMATS)}")
    return files


def _upload_files(
    upload_file: Callable[[Path], Document], files: list[Path], outcome: AddResult, activity: ProgressDisplay
) -> list[Document]:
    accepted = []
    for index, file in enumerate(files):
        activity.detail = build_progress_bar("Sending", index, len(files), f"{index} of {len(files)}")
        with outcome.capture_errors(file):
            accepted.append(upload_file(file))
    return accepted


def _watch_directory(
    client: Client, directory: Path, collection: str | None, outcome: AddResult
) -> list[Document]:
    watch = client.watches.add(directory, collection=collection)
    outcome.watches.append(watch)
    if watch.problem:
        outcome.record_failure(directory, watch.problem)
    return [
        document
        for document in client.documents.list(collection=watch.collection)
        if document.origin and Path(document.origin).is_relative_to(watch.path)
    ]


def _update_progress(activity: ProgressDisplay, index: int, total: int, document: Document) -> None:
    # `progress` runs from 0 to 1 for parsing, and again for embedding.
    fractions = {"reading": document.progress / 2, "searchable": (1 + document.progress) / 2, "pending": 0}
    activity.detail = build_progress_bar(
        "Indexing", index + fractions.get(document.status, 1), total, f"{index} of {total}"
    )


def _summarize_result(outcome: AddResult) -> Iterator[str]:
    failures = f"; {len(outcome.failed)} failed" if outcome.failed else ""
    yield f"{format_count(len(outcome.documents), 'document')} ready{failures}."
    for document in outcome.documents:
        if document.replaced:
            yield f"{document.name} replaced its previous version."
        if document.source:
            yield f"{document.name} can be queried as the database {document.source}."
    if skipped := outcome.passed_over:
        examples = ", ".join(skipped[:5]) + (", …" if len(skipped) > 5 else "")
        yield f"Skipped {len(skipped)} of an unsupported type: {examples}"
    for watch in outcome.watches:
        yield f"Watching {watch.path} as the collection {watch.collection}."
