"""Documents, collections, watched directories and search."""

from collections.abc import Callable, Coroutine, Sequence
from typing import Annotated

from fastapi import APIRouter, Form, Query, Request, Response, UploadFile
from fastapi.responses import FileResponse
from fastapi.routing import APIRoute
from starlette.exceptions import HTTPException

from insightflow.api.context import CallerDep, ServicesDep
from insightflow.api.downloads import DOWNLOAD_MEDIA_TYPE, build_attachment_headers
from insightflow.documents.files import build_too_large_error
from insightflow.documents.parsers.blocks import MEGABYTE
from insightflow.errors import InvalidInput, Unavailable
from insightflow.schemas.databases import DateOrder, DecimalMark, Encoding, SectionRows, TotalRows
from insightflow.schemas.documents import (
    Collection,
    Customs,
    Document,
    DocumentChange,
    Highlight,
    IfExists,
    NewWatch,
    SearchHit,
    SearchRequest,
    SearchResult,
    Watch,
)
from insightflow.settings.documents import MAX_DOCUMENT_MEGABYTES


class _SizeLimitedRoute(APIRoute):
    """Rejects an oversized upload by its Content-Length, before the body is read."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[None, None, Response]]:
        handler = super().get_route_handler()

        async def handle_with_size_limit(request: Request) -> Response:
            limit = request.app.state.services.settings.document_megabytes
            if int(request.headers.get("content-length", 0)) > (limit + 1) * MEGABYTE:  # 1 MB for the form
                raise build_too_large_error("The file", limit)
            try:
                return await handler(request)
            except HTTPException as error:
                if not isinstance(cause := error.__cause__, OSError):
                    raise
                # FastAPI reports an OSError from spooling the body to disk as a 400.
                raise Unavailable(
                    f"Cannot store the upload in the temporary directory: {cause.strerror}."
                ) from cause

        return handle_with_size_limit


router = APIRouter(tags=["documents"], route_class=_SizeLimitedRoute)

OptionalFormField = Annotated[str | None, Form()]


@router.get("/documents")
def list_documents(
    services: ServicesDep,
    caller: CallerDep,
    collection: str | None = None,
    conversation_id: str | None = None,
    limit: Annotated[int, Query(ge=1, le=1000)] = 1000,
    offset: Annotated[int, Query(ge=0, le=10**9)] = 0,
) -> Sequence[Document]:
    return services.documents.list_documents(
        caller, collection=collection, conversation_id=conversation_id, limit=limit, offset=offset
    )


@router.post("/documents", status_code=202, max_body_size=(MAX_DOCUMENT_MEGABYTES + 1) * MEGABYTE)
def add_document(
    services: ServicesDep,
    caller: CallerDep,
    file: list[UploadFile],
    origin: OptionalFormField = None,
    collection: OptionalFormField = None,
    conversation_id: OptionalFormField = None,
    dates: Annotated[DateOrder | None, Form()] = None,
    decimal: Annotated[DecimalMark | None, Form()] = None,
    totals: Annotated[TotalRows | None, Form()] = None,
    sections: Annotated[SectionRows | None, Form()] = None,
    encoding: Annotated[Encoding | None, Form()] = None,
    if_exists: Annotated[IfExists | None, Form()] = None,
) -> Document:
    """Takes one file, and returns before it is read. If a different file has the same `origin` (or,
    without one, the same name), `if_exists` decides: `replace` (the default), `fail` or `keep_both`."""
    if len(file) > 1:
        raise InvalidInput("Send one file in each request.")
    if conversation_id:
        services.conversations.get_conversation(caller, conversation_id)
    return services.documents.add_document(
        caller,
        file[0].filename or "",
        file[0].file,
        origin=origin,
        collection=collection,
        conversation_id=conversation_id or None,
        if_exists=if_exists or "replace",
        customs=Customs(dates=dates, decimal=decimal, totals=totals, sections=sections, encoding=encoding),
    )


@router.get("/documents/{document}")
def get_document(services: ServicesDep, caller: CallerDep, document: str) -> Document:
    """`document` is an id or a file name, here and below."""
    return services.documents.get_document(caller, document)


@router.patch("/documents/{document}")
def change_document(
    services: ServicesDep, caller: CallerDep, document: str, change: DocumentChange
) -> Document:
    return services.documents.rename_document(caller, document, change.name, collection=change.collection)


@router.delete("/documents/{document}", status_code=204)
def remove_document(services: ServicesDep, caller: CallerDep, document: str) -> None:
    services.documents.delete_document(caller, document)


@router.post("/documents/{document}/retry", status_code=202)
def retry_document(
    services: ServicesDep, caller: CallerDep, document: str, customs: Customs | None = None
) -> Document:
    return services.documents.retry_document(caller, document, customs)


@router.get("/documents/{document}/file", response_class=FileResponse)
def download_document(services: ServicesDep, caller: CallerDep, document: str) -> FileResponse:
    """Always a download: an HTML file shown from this origin could run scripts as its reader."""
    name, path = services.documents.get_file(caller, document)
    headers = build_attachment_headers(name) | {"Content-Security-Policy": "sandbox; default-src 'none'"}
    return FileResponse(path, media_type=DOWNLOAD_MEDIA_TYPE, headers=headers)


@router.get("/documents/{document}/image", response_class=Response)
def get_page_image(
    services: ServicesDep, caller: CallerDep, document: str, page: Annotated[int, Query(ge=1, le=100_000)] = 1
) -> Response:
    """A page of a scan or photograph, re-encoded as JPEG."""
    from insightflow.documents.page_images import render_page  # keeps Pillow out of start-up

    _, path = services.documents.get_file(caller, document)
    return Response(render_page(path, page), media_type="image/jpeg")


@router.get("/documents/{document}/passages/{passage_id}")
def highlight(
    services: ServicesDep, caller: CallerDep, document: str, passage_id: str, quote: str | None = None
) -> Highlight:
    return services.documents.get_highlight(caller, document, passage_id, quote)


@router.get("/collections")
def list_collections(services: ServicesDep, caller: CallerDep) -> list[Collection]:
    return services.documents.list_collections(caller)


@router.delete("/collections/{name}", status_code=204)
def remove_collection(services: ServicesDep, caller: CallerDep, name: str) -> None:
    services.documents.delete_collection(caller, name)


@router.get("/watches")
def list_watches(services: ServicesDep, caller: CallerDep) -> Sequence[Watch]:
    return services.documents.watches.list_watches(caller)


@router.post("/watches", status_code=201)
def add_watch(services: ServicesDep, caller: CallerDep, watch: NewWatch) -> Watch:
    """Returns after the first scan, when the folder's documents are listed."""
    return services.documents.watches.add_watch(caller, watch.path, watch.collection)


@router.delete("/watches/{watch_id}", status_code=204)
def remove_watch(services: ServicesDep, caller: CallerDep, watch_id: str) -> None:
    """The documents stay."""
    services.documents.watches.remove_watch(caller, watch_id)


@router.post("/search")
def search(services: ServicesDep, caller: CallerDep, request: SearchRequest) -> SearchResult:
    hits = services.search.search(
        caller,
        request.query,
        limit=request.limit,
        sources=request.sources or (),
        conversation_id=request.conversation_id,
    )
    return SearchResult(
        hits=[
            SearchHit(
                document=hit.passage.document,
                page=hit.passage.page,
                text=hit.passage.text,
                score=hit.score,
                document_id=hit.passage.document_id,
                passage_id=hit.passage.id,
                headings=list(hit.passage.headings),
                table_header=hit.passage.table_header,
                url=hit.passage.url,
            )
            for hit in hits
        ]
    )
