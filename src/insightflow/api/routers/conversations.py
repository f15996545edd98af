"""The caller's conversations."""

from typing import Annotated

from fastapi import APIRouter, Query, Response

from insightflow.api.context import CallerDep, ServicesDep
from insightflow.api.downloads import build_download_response
from insightflow.conversations.export import export_transcript
from insightflow.schemas.actions import EditedQuery
from insightflow.schemas.answers import Answer
from insightflow.schemas.conversations import Conversation, ConversationTitle, Message, TranscriptFormat

router = APIRouter(prefix="/conversations", tags=["conversations"])

Limit = Annotated[int, Query(ge=1, le=200)]
Offset = Annotated[int, Query(ge=0, lt=2**63)]


@router.get("")
def list_conversations(
    services: ServicesDep, caller: CallerDep, search: str = "", limit: Limit = 50, offset: Offset = 0
) -> list[Conversation]:
    """The latest first. `search` looks in titles and messages."""
    return services.conversations.list_conversations(caller, search=search, limit=limit, offset=offset)


@router.post("", status_code=201)
def create_conversation(services: ServicesDep, caller: CallerDep) -> Conversation:
    return services.conversations.create_conversation(caller)


@router.get("/{conversation_id}/messages")
def list_messages(
    services: ServicesDep, caller: CallerDep, conversation_id: str, before: Offset = 0, limit: Limit = 100
) -> list[Message]:
    """The latest messages, oldest first. Pass the first one's id as `before` for those before it."""
    return services.conversations.list_messages(caller, conversation_id, before=before or None, limit=limit)


@router.post("/{conversation_id}/queries", status_code=201)
def add_query(services: ServicesDep, caller: CallerDep, conversation_id: str, body: EditedQuery) -> Answer:
    """Run a query and add its result to the conversation, for follow-ups and actions to refer to."""
    query = services.databases.queries.run_query(caller, body.source, body.sql)
    return services.conversations.add_query(caller, conversation_id, query)


@router.get("/{conversation_id}/export", response_class=Response)
def export_conversation(
    services: ServicesDep, caller: CallerDep, conversation_id: str, format: TranscriptFormat = "markdown"
) -> Response:
    """The whole conversation as a file, with its queries, rows and quotations."""
    return build_download_response(
        *export_transcript(services.conversations.get_transcript(caller, conversation_id), format)
    )


@router.patch("/{conversation_id}")
def rename_conversation(
    services: ServicesDep, caller: CallerDep, conversation_id: str, body: ConversationTitle
) -> Conversation:
    return services.conversations.rename_conversation(caller, conversation_id, body.title)


@router.delete("/{conversation_id}", status_code=204)
def delete_conversation(services: ServicesDep, caller: CallerDep, conversation_id: str) -> None:
    services.conversations.delete_conversation(caller, conversation_id)
