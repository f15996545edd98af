"""Displays a running turn's steps and draft, handles Ctrl-C, and implements `trace`."""

import signal
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from threading import Thread
from typing import Annotated

import typer
from rich.console import Group

from insightflow.cli.answers import render_rows
from insightflow.cli.connection import open_client
from insightflow.cli.options import JsonOption
from insightflow.cli.output import build_table, build_text, error_console, print_result
from insightflow.cli.progress import ProgressDisplay, show_progress
from insightflow.client import Client
from insightflow.client.turns import final_answer
from insightflow.errors import InsightFlowError
from insightflow.schemas.answers import Answer, Query, Question
from insightflow.schemas.events import (
    AgentEnd,
    AgentStart,
    ApprovalRequired,
    Complete,
    Event,
    Failed,
    Plan,
    QueryResult,
    Queued,
    Reflection,
    Scored,
    Token,
    ToolEnd,
    ToolStart,
    TurnStart,
)

_STEP_LINES = 6
_PREVIEW_ROWS = 5
_DRAFT_LINES = 10


def stream_turn(client: Client, question: Question) -> Answer:
    turn_id: Future[str] = Future()
    with show_progress(client, "Asking") as activity, _cancel_on_interrupt(client, turn_id, activity):
        return final_answer(_display_events(client.turns.start(question), activity, turn_id))


def show_trace(turn: Annotated[str, typer.Argument(metavar="TURN_ID")], as_json: JsonOption = False) -> None:
    """Replay a past turn: its plan, tools, verdicts and scores, with their times."""
    with open_client() as client:
        recorded = client.turns.trace(turn)
    rows = [
        (f"{(entry.at - recorded[0].at).total_seconds():.2f}", step)
        for entry in recorded
        if (step := _describe_event(entry.event))
    ]
    print_result(recorded, as_json, build_table(["Second", "Step"], rows))


def _describe_event(event: Event) -> str | None:
    match event:
        case AgentStart():
            return event.agent.capitalize()
        case AgentEnd() if event.error:
            return f"  failed: {event.error}"
        case ToolStart():
            return f"  {event.tool.replace('_', ' ')}{': ' if event.detail else ''}{event.detail}"
        case ToolEnd() if event.detail:
            return f"    {event.detail} ({event.seconds:.1f} s)"
        case Plan():
            return "  plan: " + "; ".join(f"{step.agent}: {step.goal}" for step in event.steps)
        case Reflection():
            return f"  {event.verdict.lower()} {event.detail}".rstrip()
        case Scored():
            return f"  score {event.score:.2f} {' '.join(event.problems)}".rstrip()
        case ApprovalRequired():
            return f"  waits for approval: {event.action.preview.summary}"
        case Failed():
            return f"Failed: {event.message}"
        case Complete():
            return f"Done: {event.status.replace('_', ' ')}"
    return None


def _display_events(
    events: Iterator[Event], activity: ProgressDisplay, turn_id: Future[str]
) -> Iterator[Event]:
    steps: list[str] = []
    agent, draft_number, draft = "Asking", -1, ""
    result: Query | None = None
    for event in events:
        match event:
            case TurnStart() if not turn_id.done():
                turn_id.set_result(event.turn_id)
            case AgentStart():
                activity.set_step(agent := event.agent.capitalize())
            case Queued():
                activity.set_step(
                    f"Waiting for the model: number {event.place} in line" if event.place else agent
                )
            case QueryResult():
                result = event.query
            case Token():
                draft = (draft if event.draft == draft_number else "") + event.text
                draft_number = event.draft
            case _ if step := _describe_event(event):
                steps.append(step)
        if error_console.is_terminal:
            activity.detail = Group(
                _render_detail(steps, draft), *(render_rows(result, _PREVIEW_ROWS) if result else ())
            )
        yield event


def _render_detail(steps: list[str], draft: str) -> Group:
    lines = [build_text(step.replace("\n", " "), "dim") for step in steps[-_STEP_LINES:]]
    for line in lines:
        line.truncate(error_console.width, overflow="ellipsis")
    if draft.strip():
        # Lines that scroll off the screen cannot be erased when the final answer arrives.
        lines.append(build_text("Draft, not checked yet:", "yellow"))
        lines += build_text(draft.strip()[-2000:], "dim italic").wrap(error_console, error_console.width)[
            -_DRAFT_LINES:
        ]
    return Group(*lines)


@contextmanager
def _cancel_on_interrupt(client: Client, turn_id: Future[str], activity: ProgressDisplay) -> Iterator[None]:
    """The first Ctrl-C cancels the turn, whose stream then ends normally. A second exits immediately."""

    def cancel_turn() -> None:
        activity.set_step("Stopping")
        # Cancelling a finished turn fails harmlessly, and the stream reports any other error.
        with suppress(InsightFlowError):
            client.turns.cancel(turn_id.result())

    def handle_interrupt(*_: object) -> None:
        signal.signal(signal.SIGINT, previous_handler)
        Thread(target=cancel_turn, daemon=True).start()

    previous_handler = signal.signal(signal.SIGINT, handle_interrupt)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, previous_handler)
