"""Conversations and their history."""

from collections.abc import Iterator

from insightflow.client.transport import Resource, build_path
from insightflow.schemas.actions import EditedQuery
from insightflow.schemas.answers import Answer
from insightflow.schemas.conversations import Conversation, ConversationTitle, Message, TranscriptFormat


class Conversations(Resource):
    def create(self) -> Conversation:
        """An empty conversation, to attach files to before the first question."""
        return self._transport.fetch(Conversation, "POST", "conversations")

    def messages(self, conversation_id: str) -> list[Message]:
        """The whole history, oldest first."""
        path = build_path("conversations", conversation_id, "messages")
        history: list[Message] = []
        while earlier := self._transport.fetch(
            list[Message], "GET", path, params={"before": history[0].id if history else None}
        ):
            history = earlier + history
        return history

    def add_query(self, conversation_id: str, source: str, sql: str) -> Answer:
        """Run `sql` and add its result to the conversation, for follow-ups and actions to refer to."""
        path = build_path("conversations", conversation_id, "queries")
        return self._transport.fetch(Answer, "POST", path, EditedQuery(source=source, sql=sql))

    def list(self, *, search: str | None = None, limit: int | None = None) -> list[Conversation]:
        """The latest first. Without a limit, all of them."""
        if limit is None:
            return self._transport.fetch_all_pages(Conversation, "conversations", search=search)
        wanted = {"search": search, "limit": limit}
        return self._transport.fetch(list[Conversation], "GET", "conversations", params=wanted)

    def rename(self, conversation_id: str, title: str) -> Conversation:
        path = build_path("conversations", conversation_id)
        return self._transport.fetch(
            Conversation, "PATCH", path, ConversationTitle.model_construct(title=title)
        )

    def export(self, conversation_id: str, format: TranscriptFormat = "markdown") -> Iterator[bytes]:
        path = build_path("conversations", conversation_id, "export")
        return self._transport.download("GET", path, params={"format": format})

    def delete(self, conversation_id: str) -> None:
        self._transport.send("DELETE", build_path("conversations", conversation_id))
