"""What helps someone begin: the sample company, and questions to try."""

from typing import Literal

from pydantic import BaseModel, Field

from insightflow.schemas.people import Colleague


class SampleState(BaseModel):
    company: str = Field(description="Its fictional name.")
    added: bool
    set_aside: bool = Field(description="Real data exists, so the sample answers only when it is picked.")
    source: str | None
    collection: str | None


class Suggestion(BaseModel):
    question: str
    kind: Literal["database", "document"]
    source: str = Field(description="The database or document that it is about. Send it in `sources`.")
    other_sources: list[str] = Field([], description="What it also needs. Send these in `sources` too.")
    sample: bool


class Welcome(BaseModel):
    has_data: bool = Field(description="Whether you may ask about any database or document.")
    admins: list[Colleague] = Field(description="Whom to ask for more.")
    advice: str = Field(description="That, as a sentence. Empty for an admin.")
