"""Lasting things that a person has said."""

from datetime import datetime

from pydantic import BaseModel, Field

MAX_MEMORY_LENGTH = 500


class Memory(BaseModel):
    id: str
    text: str
    created_at: datetime
    replaces: list[str] = Field([], description="The texts of the memories that this one replaced.")


class MemoryText(BaseModel):
    text: str = Field(min_length=1, max_length=MAX_MEMORY_LENGTH, pattern=r"^[^\x00]*[^\s\x00][^\x00]*$")
