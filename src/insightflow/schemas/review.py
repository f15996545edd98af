"""Right or wrong marks, and what an admin makes of them."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field

from insightflow.schemas.actions import Strict
from insightflow.schemas.answers import Answer
from insightflow.schemas.conversations import Mark
from insightflow.schemas.evaluation import Golden


class Correction(Strict):
    question: str = Field(min_length=1)
    source: str
    sql: str


class Review(BaseModel):
    turn_id: str
    mark: Mark
    marked_by: str
    marked_at: datetime
    question: str = Field(description="As it stands alone, even if it was a follow-up.")
    answer: Answer = Field(description="With the first rows of each query.")
    closed: bool
    verified: bool = Field(description="It was saved as a verified query.")
    golden: bool = Field(description="It was saved as a golden question.")
    saved_query: Correction | None = Field(None, description="The question's current verified query.")
    saved_golden: Golden | None = Field(None, description="The question's current golden question.")


class DeletedReview(BaseModel):
    """A mark that was still open when its conversation was deleted."""

    verdict: Literal["right", "wrong"]
    marked_by_name: str
    deleted_at: datetime


class Reviewability(BaseModel):
    reviewable: bool = Field(description="False if the answer draws on data that no admin may see.")


class ReviewChange(Strict):
    closed: bool


class SavedGolden(BaseModel):
    id: str
    golden: Golden
    created_at: datetime
