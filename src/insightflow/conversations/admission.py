"""Admission control: limits the number of open turns."""

import sqlalchemy as sa

from insightflow.auth.callers import Caller
from insightflow.conversations.repository.turns import count_open_turns
from insightflow.errors import Conflict, TooMany
from insightflow.settings import Settings

RETRY_SECONDS = 5


def check_capacity(
    connection: sa.Connection, settings: Settings, caller: Caller, conversation_id: str
) -> None:
    counts = count_open_turns(connection, caller, conversation_id)
    if counts.in_conversation >= settings.max_queued_turns:
        raise Conflict("Too many messages are waiting in this conversation. Let them finish, or stop them.")
    # A user may hold no more turns than remain free, so that one user cannot starve the others.
    if counts.of_caller >= settings.max_open_turns - counts.total:
        raise TooMany(
            f"Too many questions are waiting: {counts.total} in all, {counts.of_caller} from you. "
            "Ask again in a moment.",
            RETRY_SECONDS,
        )
