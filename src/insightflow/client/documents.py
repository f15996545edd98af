"""Documents, collections and watched directories."""

import time
from collections.abc import Callable, Iterator
from os import PathLike
from pathlib import Path

from insightflow.client.transport import Resource, build_path
from insightflow.schemas.databases import DateOrder, DecimalMark, SectionRows, TotalRows
from insightflow.schemas.documents import (
    Collection,
    Customs,
    Document,
    DocumentChange,
    Highlight,
    IfExists,
    NewWatch,
    Watch,
)


def get_origin(path: Path) -> str:
    """Return the `origin` that identifies `path` on the server. Bytes that are not UTF-8 are escaped."""
    return str(path.resolve()).encode(errors="backslashreplace").decode()


def _is_indexing(document: Document) -> bool:
    return document.status not in ("complete", "failed") and not document.error


class Documents(Resource):
    def add(
        self,
        path: str | PathLike[str],
        *,
        collection: str | None = None,
        conversation_id: str | None = None,
        dates: DateOrder | None = None,
        decimal: DecimalMark | None = None,
        totals: TotalRows | None = None,
        sections: SectionRows | None = None,
        encoding: str | None = None,
        if_exists: IfExists = "replace",
    ) -> Document:
        """Upload a file, which the server then reads in the background. See `wait`."""
        path = Path(path)
        fields = {"origin": get_origin(path), "collection": collection, "conversation_id": conversation_id}
        fields |= {
            "dates": dates,
            "decimal": decimal,
            "totals": totals,
            "sections": sections,
            "encoding": encoding,
        }
        fields["if_exists"] = if_exists
        with path.open("rb") as content:
            return self._transport.fetch(
                Document,
                "POST",
                "documents",
                data={name: value for name, value in fields.items() if value is not None},
                files={"file": (path.name.encode(errors="replace").decode(), content)},
            )

    def wait(self, document: Document, on_progress: Callable[[Document], None] | None = None) -> Document:
        """The document once its status is `complete` or `failed`, or `searchable` with an `error`."""
        delay = 0.02
        while _is_indexing(document):
            document = self.get(document.id)
            if on_progress:
                on_progress(document)
            if _is_indexing(document):
                time.sleep(delay := min(delay * 1.5, 0.5))
        return document

    def get(self, name_or_id: str) -> Document:
        return self._transport.fetch(Document, "GET", build_path("documents", name_or_id))

    def rename(self, name_or_id: str, new_name: str) -> Document:
        change = DocumentChange(name=new_name)
        return self._transport.fetch(Document, "PATCH", build_path("documents", name_or_id), change)

    def move(self, name_or_id: str, collection: str) -> Document:
        change = DocumentChange(collection=collection)
        return self._transport.fetch(Document, "PATCH", build_path("documents", name_or_id), change)

    def retry(
        self,
        name_or_id: str,
        *,
        dates: DateOrder | None = None,
        decimal: DecimalMark | None = None,
        totals: TotalRows | None = None,
        sections: SectionRows | None = None,
        encoding: str | None = None,
    ) -> Document:
        customs = Customs(dates=dates, decimal=decimal, totals=totals, sections=sections, encoding=encoding)
        return self._transport.fetch(Document, "POST", build_path("documents", name_or_id, "retry"), customs)

    def file(self, name_or_id: str) -> Iterator[bytes]:
        return self._transport.download("GET", build_path("documents", name_or_id, "file"))

    def highlight(self, name_or_id: str, passage_id: str, quote: str | None = None) -> Highlight:
        """Return a cited passage, with the offsets and page coordinates of `quote`."""
        path = build_path("documents", name_or_id, "passages", passage_id)
        return self._transport.fetch(Highlight, "GET", path, params={"quote": quote})

    def delete(self, name_or_id: str) -> None:
        self._transport.send("DELETE", build_path("documents", name_or_id))

    def list(self, *, collection: str | None = None, conversation_id: str | None = None) -> list[Document]:
        return self._transport.fetch_all_pages(
            Document, "documents", collection=collection, conversation_id=conversation_id
        )


class Collections(Resource):
    def delete(self, name: str) -> None:
        """Delete the collection and its documents."""
        self._transport.send("DELETE", build_path("collections", name))

    def list(self) -> list[Collection]:
        return self._transport.fetch(list[Collection], "GET", "collections")


class Watches(Resource):
    def add(self, folder: str | PathLike[str], *, collection: str | None = None) -> Watch:
        """Synchronise `collection` with `folder` on the server's machine. Returns after the first scan."""
        watch = NewWatch(path=str(Path(folder).absolute()), collection=collection)
        return self._transport.fetch(Watch, "POST", "watches", watch)

    def delete(self, watch_id: str) -> None:
        self._transport.send("DELETE", build_path("watches", watch_id))

    def list(self) -> list[Watch]:
        return self._transport.fetch(list[Watch], "GET", "watches")
