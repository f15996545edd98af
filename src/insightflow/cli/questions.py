"""`ask` and `chat`."""

import sys
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from insightflow.cli.answers import format_usage, render_answer
from insightflow.cli.approvals import prompt_for_decision
from insightflow.cli.connection import load_settings, open_client
from insightflow.cli.options import JsonOption
from insightflow.cli.output import error_console, print_error, print_renderables, print_result, save_file
from insightflow.cli.turns import stream_turn
from insightflow.errors import InsightFlowError
from insightflow.schemas.answers import Answer, Effort, Mode, Question
from insightflow.settings import Settings

ModeOption = Annotated[Mode, typer.Option(help="Where to look. `auto` decides from the question.")]
SourceOption = Annotated[
    list[str] | None,
    typer.Option(metavar="NAME", help="Use only this database, collection or document. Repeatable."),
]
EffortOption = Annotated[Effort, typer.Option(help="`thorough` spends more model calls on checking.")]
ConversationOption = Annotated[str | None, typer.Option(metavar="ID", help="Continue this conversation.")]

_CHAT_HELP = (
    "Ask a question. /new starts a new conversation, Ctrl-C cancels an answer, and /quit or Ctrl-D exits."
)


def ask_question(
    question: Annotated[list[str], typer.Argument(metavar="QUESTION", help="In plain language.")],
    mode: ModeOption = "auto",
    source: SourceOption = None,
    effort: EffortOption = "auto",
    conversation: ConversationOption = None,
    export: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Save a table drawn from documents to a .xlsx file.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Ask one question, and print the checked answer with its SQL or citations."""
    if not (message := " ".join(question).strip()):
        raise typer.BadParameter("The question is empty.")
    if export and export.suffix.lower() != ".xlsx":
        raise typer.BadParameter("--export takes a file name that ends in .xlsx.")
    request = Question.model_construct(
        message=message, conversation_id=conversation, mode=mode, sources=source, effort=effort
    )
    with open_client() as client:
        answer = stream_turn(client, request)
        print_result(answer, as_json, *render_answer(answer))
        if export:
            save_file(client.turns.export(answer.turn_id), export)
            error_console.print(f"Saved {export}.", markup=False)
    if not as_json:
        error_console.print(
            f"\n{format_usage(answer)} · follow up with --conversation {answer.conversation_id}", style="dim"
        )
    if answer.status in ("blocked", "failed", "cancelled"):
        raise typer.Exit(1)


def start_chat(
    mode: ModeOption = "auto",
    source: SourceOption = None,
    effort: EffortOption = "auto",
    conversation: ConversationOption = None,
) -> None:
    """Hold a conversation, in which a question can follow on from the last."""
    template = Question.model_construct(
        message="", conversation_id=conversation, mode=mode, sources=source, effort=effort
    )
    run_chat_loop(load_settings(), template)


def run_chat_loop(settings: Settings, template: Question) -> None:
    """Read questions until end of input, and ask each with the options of `template`."""
    with suppress(ImportError):
        import readline  # noqa: F401  (gives input() line editing and history)

    open_client(settings).close()
    error_console.print(_CHAT_HELP, style="dim")
    conversation_id = template.conversation_id
    while (line := _read_line()) not in (None, "/quit", "/exit"):
        if line == "/new":
            conversation_id = None
            error_console.print("A new conversation.", style="dim")
        elif line and line.startswith("/") and " " not in line:
            error_console.print(_CHAT_HELP, style="dim")
        elif line:
            overrides = {"message": line, "conversation_id": conversation_id}
            try:
                answer = _run_turn(settings, template.model_copy(update=overrides))
            except InsightFlowError as error:
                print_error(error.message)
                continue
            conversation_id = answer.conversation_id


def _read_line() -> str | None:
    try:
        return input("\n> " if sys.stdin.isatty() else "").strip()
    except EOFError:
        error_console.print()
        return None
    except KeyboardInterrupt:
        if not sys.stdin.isatty():
            raise
        return ""


def _run_turn(settings: Settings, question: Question) -> Answer:
    # Reconnect for each question, because an idle background server exits.
    with open_client(settings) as client:
        answer = stream_turn(client, question)
        print_renderables(*render_answer(answer))
        error_console.print(
            f"\n{format_usage(answer)}{' · type a number to choose' if answer.choices else ''}", style="dim"
        )
        for action in answer.actions:
            # Piped input predates the preview, so it must not approve the action.
            if action.status == "pending" and sys.stdin.isatty():
                with suppress(typer.Abort):
                    print_renderables(
                        prompt_for_decision(client, action).outcome or "It stays in `insightflow approvals`."
                    )
    return answer
