"""Limits on one turn."""

from pydantic import BaseModel, Field


class TurnSettings(BaseModel):
    max_message_characters: int = Field(8000, gt=0, description="The longest message that is accepted.")
    critic_threshold: float = Field(0.7, ge=0, le=1, description="An answer scored lower is sent back.")
    max_revisions: int = Field(2, ge=0, description="How often the critic may send an answer back.")
    max_specialist_steps: int = Field(5, gt=0, description="Specialist steps in one turn.")
    max_node_failures: int = Field(3, gt=0, description="Failures in a row that end a turn.")
    max_retries: int = Field(2, ge=0, description="RETRY and ESCALATE verdicts in one turn.")
    max_queued_turns: int = Field(10, gt=0, description="Messages that may wait in one conversation.")
    recent_messages: int = Field(20, ge=4, description="Older messages are folded into a rolling summary.")
    heartbeat_seconds: float = Field(15, gt=0, description="The keep-alive interval of an event stream.")
    max_open_turns: int = Field(
        256,
        gt=0,
        description="Questions that may wait or run at once. One user may take half of the free slots.",
    )
    drain_seconds: float = Field(
        20, ge=0, description="How long turns and actions get to finish at shutdown."
    )
    takeover_seconds: float = Field(
        15,
        ge=1,
        description="On PostgreSQL, how long a process may miss heartbeats before others take its jobs.",
    )
