"""InsightFlow on a home of its own under runs/, kept between runs so that each corpus is embedded once."""

import hashlib
import io
import sqlite3
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from types import SimpleNamespace

import numpy as np

from benchmarks.common import RUNS
from insightflow.auth.callers import OWNER
from insightflow.auth.secrets import Vault
from insightflow.datasources.service import DataSourceService
from insightflow.db.store import Store
from insightflow.documents.content_store import ContentStore
from insightflow.documents.search import SearchService
from insightflow.documents.service import DocumentService
from insightflow.jobs.queue import JobQueue
from insightflow.llm.gateway import LLMGateway
from insightflow.search import open_index
from insightflow.settings import Settings

EMBEDDING_MODEL = "hf:Xenova/all-MiniLM-L6-v2"


@contextmanager
def open_library(name: str, *, timed: bool = False) -> Iterator[SimpleNamespace]:
    """Documents and search alone, with no chat model."""
    settings = Settings(home=RUNS / "documents" / f"home-{name}", embedding_model=EMBEDDING_MODEL)
    with ExitStack() as stack:
        store = stack.enter_context(closing(Store(settings)))
        models = stack.enter_context(closing(LLMGateway(settings, store)))
        index = stack.enter_context(closing(open_index(settings)))
        jobs = stack.enter_context(closing(JobQueue(store)))
        content_store = ContentStore(settings, store, index)
        databases = DataSourceService(settings, store, Vault(store.home), jobs, content_store)
        documents = DocumentService(settings, content_store, jobs, models, databases.spreadsheets)
        search = SearchService(settings, models, index, documents)
        embedder = models.get_embedder()
        if not timed:
            cache_vectors(embedder)
        jobs.start()
        documents.start()
        yield SimpleNamespace(models=models, index=index, documents=documents, search=search)


def cache_vectors(embedder) -> None:
    embed = embedder.embed_passages

    def embed_with_cache(texts: Sequence[str]) -> np.ndarray:
        keys = [hashlib.sha256(f"{embedder.name}{text}".encode()).digest() for text in texts]
        with closing(sqlite3.connect(RUNS / "documents" / "vectors.db", timeout=60)) as db, db:
            db.execute("PRAGMA synchronous = OFF")
            db.execute("CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB)")
            known = dict(
                db.execute(f"SELECT * FROM vectors WHERE key IN ({','.join('?' * len(keys))})", keys)
            )
            if new := {key: text for key, text in zip(keys, texts, strict=True) if key not in known}:
                known |= {key: row.tobytes() for key, row in zip(new, embed([*new.values()]), strict=True)}
                db.executemany("INSERT OR IGNORE INTO vectors VALUES (?, ?)", known.items())
        return np.stack([np.frombuffer(known[key], np.float32) for key in keys])

    embedder.embed_passages = embed_with_cache


def sync_documents(documents: DocumentService, files: Mapping[str, bytes]) -> None:
    """Make these files the only documents, and wait until they are fully indexed."""
    for document in documents.list_searchable(OWNER):
        if document.name not in files:
            documents.delete_document(OWNER, document.id)
    added = [documents.add_document(OWNER, name, io.BytesIO(content)) for name, content in files.items()]
    while documents.is_busy():
        time.sleep(0.2)
    for document in (documents.get_document(OWNER, document.id) for document in added):
        if document.status != "complete":
            raise SystemExit(f"{document.name}: {document.error}")
