"""Synchronizes a collection with a directory. File events only trigger a scan, which finds the changes."""

import logging
from collections.abc import Sequence
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from threading import Event, Thread
from time import monotonic

from insightflow.auth.callers import OWNER, Caller
from insightflow.db.store import Store
from insightflow.db.tables.base import now
from insightflow.documents.directories import (
    get_directory_identity,
    is_ignored,
    is_unmounted,
    list_directory,
    strip_ctime,
)
from insightflow.documents.names import get_extension, normalize_collection_name, normalize_document_name
from insightflow.documents.repository.watches import WATCHES_CHANGED, WatchedFile, WatchRepository, WatchRow
from insightflow.documents.sync_problems import summarize_problems
from insightflow.documents.writer import DocumentWriter
from insightflow.errors import Conflict, InsightFlowError, InvalidInput, NotFound, Refused
from insightflow.jobs.queue import JobQueue
from insightflow.schemas.documents import Watch
from insightflow.settings import Settings

log = logging.getLogger(__name__)

_POLL_SECONDS = 1.0
_DEBOUNCE_MILLISECONDS = 200  # one save in an editor raises several events


class WatchService:
    def __init__(self, settings: Settings, store: Store, jobs: JobQueue, writer: DocumentWriter) -> None:
        self._rescan_seconds = settings.watch_seconds
        self._store = store
        self._repository = WatchRepository(store)
        self._jobs = jobs
        self._writer = writer

    def start(self) -> None:
        self._jobs.run_as_leader("watch folders", self._supervise_threads)

    def has_any(self) -> bool:
        return bool(self._repository.list_all())

    def list_watches(self, caller: Caller) -> Sequence[Watch]:
        caller.require_admin("see the watched folders")
        return [Watch.model_validate(vars(row)) for row in self._repository.list_all()]

    def add_watch(self, caller: Caller, path: str, collection: str | None = None) -> Watch:
        caller.require_admin("watch a folder")
        directory = Path(path)
        if "\0" in path or not directory.is_absolute() or not directory.is_dir():
            raise InvalidInput(f"{path} is not a folder on the server's machine. Give its whole path.")
        directory = directory.resolve()
        if directory.is_relative_to(self._store.home):
            raise Refused(f"{path} is in InsightFlow's own home, which is never a document.")
        with self._store.locks.acquire("add a watch"):
            row = self._get_or_create(directory, collection)
        self._scan_directory(row.id, self._jobs.stopping)
        return Watch.model_validate(vars(self._require_watch(row.id)))

    def remove_watch(self, caller: Caller, watch_id: str) -> None:
        """Stops watching, and keeps the documents."""
        caller.require_admin("stop watching a folder")
        self._require_watch(watch_id)
        self._repository.delete_watch(watch_id)
        with self._lock_scan(watch_id):
            pass  # waits for a running scan, which stops at its next file

    def _require_watch(self, watch_id: str) -> WatchRow:
        if row := self._repository.get_watch(watch_id):
            return row
        raise NotFound(f"No watched folder has the id {watch_id}.")

    def _get_or_create(self, directory: Path, collection: str | None) -> WatchRow:
        for row in self._repository.list_all():
            other = Path(row.path)
            if other == directory and collection in (None, row.collection):
                return row
            if other.is_relative_to(directory) or directory.is_relative_to(other):
                raise Conflict(
                    f"{other} is already watched, as {row.collection}, and watches cannot overlap."
                )
        name = normalize_collection_name(collection or directory.name)
        return self._repository.create_watch(directory, name, get_directory_identity(directory))

    def _lock_scan(self, watch_id: str) -> AbstractContextManager[object]:
        return self._store.locks.acquire(f"scan:{watch_id}")

    def _supervise_threads(self, leadership_lost: Event) -> None:
        """Runs in the leader process, with one thread for each watch."""
        changed, threads = Event(), dict[str, tuple[Thread, Event]]()

        def reconcile_threads(paths: dict[str, Path]) -> None:
            for watch_id in paths.keys() - threads.keys():
                stop = Event()
                thread = Thread(target=self._run_watch, args=(watch_id, paths[watch_id], stop), daemon=True)
                threads[watch_id] = thread, stop
                thread.start()
            obsolete = [threads.pop(watch_id) for watch_id in threads.keys() - paths.keys()]
            for _, stop in obsolete:
                stop.set()
            for thread, _ in obsolete:
                thread.join()

        changed.set()
        try:
            with self._store.signals.listen(WATCHES_CHANGED, changed.set):
                while not leadership_lost.is_set():
                    if changed.is_set():
                        changed.clear()
                        reconcile_threads({row.id: Path(row.path) for row in self._repository.list_all()})
                    leadership_lost.wait(_POLL_SECONDS / 4)
        finally:
            reconcile_threads({})

    def _run_watch(self, watch_id: str, directory: Path, stop: Event) -> None:
        while not stop.is_set():
            delay = _POLL_SECONDS
            try:
                self._scan_directory(watch_id, stop)
                with suppress(FileNotFoundError):
                    self._handle_events(watch_id, directory, stop)
            except NotFound:
                return
            except Exception as error:  # file events are unsupported, or the store is briefly down
                log.warning("Watching %s by periodic scans only: %s", directory, error)
                delay = self._rescan_seconds
            stop.wait(delay)

    def _handle_events(self, watch_id: str, directory: Path, stop: Event) -> None:
        """Ends when `directory` is deleted or replaced, because its replacement would raise no events."""
        from watchfiles import watch

        def is_relevant(_: object, path: str) -> bool:
            return not is_ignored(Path(path).name) and not Path(path).is_relative_to(self._store.home)

        initial_identity = get_directory_identity(directory)
        next_scan_at = 0.0  # immediately, for changes made before the subscription
        for changes in watch(
            directory,
            watch_filter=is_relevant,
            step=_DEBOUNCE_MILLISECONDS,
            stop_event=stop,
            rust_timeout=int(_POLL_SECONDS * 1000),
            yield_on_timeout=True,
            ignore_permission_denied=True,
        ):
            if get_directory_identity(directory) != initial_identity:
                return
            if changes or monotonic() > next_scan_at:
                self._scan_directory(watch_id, stop)
                next_scan_at = monotonic() + self._rescan_seconds

    def _scan_directory(self, watch_id: str, stop: Event) -> None:
        with self._lock_scan(watch_id):
            row = self._require_watch(watch_id)
            started_at, synced_identity = now(), row.identity
            try:
                current_identity = get_directory_identity(Path(row.path))
                if current_identity != row.identity and not any(Path(row.path).iterdir()):
                    problems = [
                        "The folder is empty and is not the one that was watched. Its documents are kept."
                    ]
                else:
                    problems, synced_identity = [*self._sync_files(row, stop)], current_identity
            except OSError as error:
                problems = [f"The folder cannot be read: {error.strerror}. Its documents are kept."]
            self._repository.record_scan(watch_id, started_at, synced_identity, summarize_problems(problems))

    def _sync_files(self, watch: WatchRow, stop: Event) -> Sequence[str]:
        """Returns a message for each path that could not be synchronized."""
        root = Path(watch.path)
        listing = list_directory(root, self._store.home)
        problems = [
            f"{path}: {reason}. Its documents are kept." for path, reason in listing.unreadable.items()
        ]
        tracked = {row.origin: row for row in self._repository.list_files(watch.id)}
        missing = {origin: row for origin, row in tracked.items() if origin not in listing.stamps}
        rename_candidates = {
            (strip_ctime(row.stamp), get_extension(row.origin)): row for row in missing.values()
        }

        for origin, stamp in listing.stamps.items():
            if stop.is_set():
                return problems
            row = tracked.get(origin)
            if row and row.stamp == stamp:
                continue
            self._require_watch(watch.id)
            try:
                if not row and (
                    row := rename_candidates.pop((strip_ctime(stamp), get_extension(origin)), None)
                ):
                    self._repository.move_file(row.id, origin, normalize_document_name(origin))
                    del missing[row.origin]
                with Path(origin).open("rb") as file:
                    document = self._writer.add_document(
                        OWNER, origin, file, origin=origin, collection=None if row else watch.collection
                    )
                self._repository.track_file(document.id, watch.id, stamp)
            except InsightFlowError as error:
                problems.append(error.message)
            except OSError as error:
                problems.append(f"{origin}: {error.strerror}.")

        if missing:
            self._delete_missing(root, missing)
        return problems

    def _delete_missing(self, root: Path, missing: dict[str, WatchedFile]) -> None:
        # Listed again, because `root` may have been briefly unavailable during the scan.
        listing = list_directory(root, self._store.home)
        if document_ids := [
            row.id
            for origin, row in missing.items()
            if origin not in listing.stamps
            and not any(Path(origin).is_relative_to(path) for path in listing.unreadable)
            and not is_unmounted(Path(origin), row.stamp)
        ]:
            self._writer.delete_documents(document_ids)
