"""The Python client. Failures are raised as the classes in `insightflow.errors`."""

from typing import Any, Self

from insightflow.client.actions import Actions, Audit, Contacts, Outbox, Webhooks
from insightflow.client.admin import Admin
from insightflow.client.board import Dashboards, Pins
from insightflow.client.connectors import Connectors
from insightflow.client.conversations import Conversations
from insightflow.client.digests import Digests, Schedules
from insightflow.client.documents import Collections, Documents, Watches
from insightflow.client.evaluations import Evaluations
from insightflow.client.grants import ActionRules, Grants
from insightflow.client.memories import Memories
from insightflow.client.models import Models
from insightflow.client.people import Groups, People, Tokens
from insightflow.client.reports import Reports
from insightflow.client.review import GoldenQuestions, Reviews
from insightflow.client.sample import Sample
from insightflow.client.schedules import ScheduledQueries
from insightflow.client.sessions import Sessions
from insightflow.client.sources import Sources
from insightflow.client.transport import Transport
from insightflow.client.turns import Turns, final_answer
from insightflow.errors import InvalidInput
from insightflow.schemas.answers import Answer, Effort, Mode, Question
from insightflow.schemas.documents import SearchHit, SearchRequest, SearchResult
from insightflow.schemas.mcp import PROTOCOL_VERSION
from insightflow.schemas.service import Health
from insightflow.schemas.welcome import Suggestion, Welcome
from insightflow.settings import Settings


class Client:
    def __init__(self, url: str, token: str) -> None:
        self._transport = Transport(url, token)
        self.url = self._transport.url
        self.turns = Turns(self._transport)
        self.conversations = Conversations(self._transport)
        self.sources = Sources(self._transport)
        self.documents = Documents(self._transport)
        self.collections = Collections(self._transport)
        self.watches = Watches(self._transport)
        self.connectors = Connectors(self._transport)
        self.digests = Digests(self._transport)
        self.schedules = Schedules(self._transport)
        self.scheduled_queries = ScheduledQueries(self._transport)
        self.memories = Memories(self._transport)
        self.evaluations = Evaluations(self._transport)
        self.models = Models(self._transport)
        self.actions = Actions(self._transport)
        self.contacts = Contacts(self._transport)
        self.webhooks = Webhooks(self._transport)
        self.outbox = Outbox(self._transport)
        self.audit = Audit(self._transport)
        self.sessions = Sessions(self._transport)
        self.people = People(self._transport)
        self.groups = Groups(self._transport)
        self.tokens = Tokens(self._transport)
        self.grants = Grants(self._transport)
        self.action_rules = ActionRules(self._transport)
        self.sample = Sample(self._transport)
        self.dashboards = Dashboards(self._transport)
        self.pins = Pins(self._transport)
        self.reports = Reports(self._transport)
        self.reviews = Reviews(self._transport)
        self.golden = GoldenQuestions(self._transport)
        self.admin = Admin(self._transport)

    @classmethod
    def from_settings(cls, settings: Settings | None = None) -> Self:
        """Create a client from INSIGHTFLOW_URL and INSIGHTFLOW_TOKEN."""
        settings = settings or Settings()
        if not settings.url or not settings.token:
            raise InvalidInput(
                "Set both INSIGHTFLOW_URL and INSIGHTFLOW_TOKEN. "
                "`insightflow token`, on the server's machine, prints a token."
            )
        return cls(settings.url, settings.token.get_secret_value())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._transport.close()

    def ask(
        self,
        message: str,
        *,
        conversation_id: str | None = None,
        mode: Mode = "auto",
        sources: list[str] | None = None,
        effort: Effort = "auto",
    ) -> Answer:
        """Return the final answer. `turns.start` also yields the intermediate events."""
        question = Question.model_construct(
            message=message, conversation_id=conversation_id, mode=mode, sources=sources, effort=effort
        )
        return final_answer(self.turns.start(question))

    def search(
        self,
        query: str,
        *,
        limit: int = 10,
        sources: list[str] | None = None,
        conversation_id: str | None = None,
    ) -> list[SearchHit]:
        request = SearchRequest.model_construct(
            query=query, limit=limit, sources=sources, conversation_id=conversation_id
        )
        return self._transport.fetch(SearchResult, "POST", "search", request).hits

    def welcome(self) -> Welcome:
        return self._transport.fetch(Welcome, "GET", "welcome")

    def suggestions(self, *, limit: int = 6) -> list[Suggestion]:
        return self._transport.fetch(list[Suggestion], "GET", "suggestions", params={"limit": limit})

    def mcp(self, method: str, params: dict[str, Any]) -> dict[str, Any]:
        """The server's JSON-RPC reply to one MCP request."""
        request = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        headers = {"Accept": "application/json, text/event-stream", "MCP-Protocol-Version": PROTOCOL_VERSION}
        return self._transport.fetch(dict[str, Any], "POST", "mcp", json=request, headers=headers)

    def health(self) -> Health:
        return self._transport.fetch(Health, "GET", "health", timeout=10)

    def shutdown(self, *, if_quiet: bool = False) -> None:
        """Stop the server. With `if_quiet`, raise Conflict instead while it is answering a question."""
        self._transport.send("POST", "shutdown", params={"if_quiet": if_quiet})
