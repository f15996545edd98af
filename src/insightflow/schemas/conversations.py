"""Conversations and their history."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, StringConstraints

from insightflow.schemas.answers import Answer, Question

TranscriptFormat = Literal["markdown", "json"]


class Conversation(BaseModel):
    id: str
    title: str
    created_at: datetime
    updated_at: datetime
    open_review_count: int = Field(0, description="Marked answers that no admin has reviewed yet.")


class ConversationTitle(BaseModel):
    title: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200)]


class Mark(BaseModel):
    """What the person who asked thinks of an answer."""

    model_config = ConfigDict(extra="forbid")

    verdict: Literal["right", "wrong"]
    note: str = Field("", max_length=2000)


class Message(BaseModel):
    id: int
    turn_id: str
    role: Literal["user", "assistant"]
    text: str
    answer: Answer | None
    asked: Question = Field(description="What began its turn, with the mode, sources and effort.")
    question: str | None = Field(None, description="Its turn's question, rewritten to stand alone.")
    mark: Mark | None = Field(description="The mark on its turn's answer.")
    created_at: datetime


class Transcript(Conversation):
    messages: list[Message]
