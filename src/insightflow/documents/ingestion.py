"""The first indexing job: parses a file, stores its passages and makes them searchable by keyword."""

from collections.abc import Callable, Generator, Iterable
from contextlib import closing
from time import monotonic
from uuid import NAMESPACE_OID, uuid5

from insightflow.auth.callers import Caller
from insightflow.documents.chunking import Chunker
from insightflow.documents.content_store import EMBED_JOB, PARSE_JOB, ContentStore, Superseded
from insightflow.documents.parsers.blocks import MEGABYTE, ParseRequest, Part
from insightflow.documents.parsers.process import ParserProcess
from insightflow.documents.repository.contents import UNPARSED, Content, StoredPassage
from insightflow.documents.repository.documents import DocumentRepository, DocumentRow
from insightflow.documents.spreadsheets import SpreadsheetStore, convert_sheets
from insightflow.documents.worker import ContentWorker
from insightflow.errors import InvalidInput, TooLarge
from insightflow.jobs.queue import JobQueue
from insightflow.llm.gateway import LLMGateway
from insightflow.llm.tokens import estimate_tokens
from insightflow.schemas.documents import FORMATS
from insightflow.settings import Settings

_BATCH_SIZE = 256
_PROGRESS_INTERVAL_SECONDS = 1
MAX_WARNINGS = 50


class IngestionWorker(ContentWorker):
    job_kind = PARSE_JOB
    concurrency = 2  # so that a short file need not wait for a long scan

    def __init__(
        self,
        settings: Settings,
        content_store: ContentStore,
        jobs: JobQueue,
        models: LLMGateway,
        spreadsheets: SpreadsheetStore,
    ) -> None:
        super().__init__(content_store, jobs, models)
        self._settings = settings
        self._documents = DocumentRepository(content_store.store)
        self._spreadsheets = spreadsheets

    def _drain_queue(self) -> None:
        with ParserProcess(self._settings.reading_seconds, self._settings.reading_megabytes) as parser:
            while True:
                self._jobs.raise_if_stopping()
                # A content in status "reading" can be claimed only if its worker has died.
                with self._content_store.claim_next("read:", *UNPARSED) as claimed:
                    if claimed is None:
                        return
                    if content := self._start_parsing(claimed):
                        with self._record_failure(content):
                            self._ingest_content(content, parser)
                        self._content_store.wake_workers(EMBED_JOB)

    def _start_parsing(self, claimed: Content) -> Content | None:
        with self._content_store.lock():
            content = self._contents.start_parsing(claimed)
        if self._contents.has_status("pending"):
            self._content_store.wake_workers(PARSE_JOB)  # another worker may take the next content
        return content

    def _ingest_content(self, content: Content, parser: ParserProcess) -> None:
        def check_cancelled() -> None:
            self._jobs.raise_if_stopping()
            self._content_store.require_current(content)

        embedder = self._index.open_for_keywords(self._models, check_cancelled)
        request = self._build_request(content)
        if not content.readable:
            parts = (
                self._parse_spreadsheet(content, request, check_cancelled)
                if content.kind == "spreadsheet"
                else parser.parse_file(request, check_cancelled)
            )
            max_tokens = self._settings.passage_tokens
            chunker = (
                Chunker(embedder.count_tokens, min(max_tokens, embedder.window))
                if embedder
                else Chunker(estimate_tokens, max_tokens)
            )
            try:
                with closing(parts):
                    self._save_passages(content, parts, chunker)
            except InvalidInput, TooLarge:
                self._delete_passages(content)
                raise
        with self._content_store.lock_current(content):
            self._content_store.delete_unreferenced(self._documents.publish_parsed(content.id))

    def _build_request(self, content: Content) -> ParseRequest:
        path, settings = self._content_store.files.get_path(content.id), self._settings
        if not path.exists():
            raise InvalidInput("Its file is missing from InsightFlow's home. Add it again.")
        max_bytes = settings.document_unpacked_megabytes * MEGABYTE
        encoding = self._documents.get_encoding(content.id)
        return ParseRequest(
            path, content.kind, path.parent, FORMATS, settings.document_pages, max_bytes, encoding
        )

    def _parse_spreadsheet(
        self, content: Content, request: ParseRequest, check_cancelled: Callable[[], None]
    ) -> Generator[Part]:
        """A spreadsheet's text comes from its tables, so a new version first replaces them."""
        document = self._documents.get_by_content(content.id)
        if document is None:
            self._content_store.delete_unreferenced([content.id])
            raise Superseded
        if document.live_id != content.id:
            # Without the lock, an older version's tables could overwrite a newer version's.
            with self._content_store.store.locks.acquire(f"tables:{document.id}"):
                check_cancelled()
                self._create_tables(document, request)
        for note in self._spreadsheets.get_notes(document.id):
            yield Part([], progress=0, warning=note)
        sheets = self._spreadsheets.read_sheets(document.id)
        yield from convert_sheets(sheets, self._settings.searchable_sheet_rows)

    def _create_tables(self, document: DocumentRow, request: ParseRequest) -> None:
        source = self._spreadsheets.add_spreadsheet(
            # The upload was already authorized, and the tables get the same keeper as the document.
            Caller(document.owner, is_admin=not document.keeper),
            document.name,
            request.path,
            document_id=document.id,
            conversation_id=document.conversation_id,
            customs=list(document.customs.values()),
        )
        with self._content_store.lock():
            if not self._documents.set_source(document.id, source.name):
                self._spreadsheets.remove_spreadsheet(document.id)
                raise Superseded

    def _save_passages(self, content: Content, parts: Iterable[Part], chunker: Chunker) -> None:
        self._delete_passages(content)
        batch: list[StoredPassage] = []
        unique_warnings: dict[str, None] = {}
        passage_count, page_count, progress_saved_at = 0, None, monotonic()
        for part in parts:
            self._models.priority.wait_until_idle()
            self._jobs.raise_if_stopping()
            page_count = part.page or page_count
            if part.warning:
                unique_warnings[part.warning] = None
            for chunk in chunker.split_part(part):
                passage_id = str(uuid5(NAMESPACE_OID, f"{content.id}:{passage_count}"))
                batch.append(
                    StoredPassage(passage_id, content.id, passage_count, warning=part.warning, **vars(chunk))
                )
                passage_count += 1
                if len(batch) >= _BATCH_SIZE:
                    self._flush_batch(content, chunker.title, batch)
            if monotonic() > progress_saved_at + _PROGRESS_INTERVAL_SECONDS:
                self._contents.update_content(content, progress=part.progress)
                progress_saved_at = monotonic()
        self._flush_batch(content, chunker.title, batch)
        warnings = list(unique_warnings)[:MAX_WARNINGS]
        if not passage_count and content.kind != "spreadsheet":  # all of a spreadsheet may be hidden
            raise InvalidInput(" ".join(["No text was found in it.", *warnings[:3]]))
        if len(unique_warnings) > MAX_WARNINGS:
            warnings.append(f"There are {len(unique_warnings) - MAX_WARNINGS:,} more warnings.")
        self._contents.update_content(
            content, title=chunker.title, pages=page_count, passages=passage_count, warnings=warnings
        )

    def _delete_passages(self, content: Content) -> None:
        """Deletes what an interrupted or failed parse has stored."""
        with self._content_store.lock_current(content):
            if self._contents.has_passages(content.id):
                self._index.delete_points(content.id)
                self._contents.delete_passages(content.id)

    def _flush_batch(self, content: Content, title: str, batch: list[StoredPassage]) -> None:
        if batch:
            with self._content_store.lock_current(content):
                self._contents.add_passages(batch)
                self._index.add_points(title, batch)
            batch.clear()
