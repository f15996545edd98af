"""`demo`: loads the sample company into a separate home, so that its data never answers a real question."""

import shlex
import shutil
import sys
from pathlib import Path
from typing import Annotated

import typer

from insightflow.cli.answers import format_usage, render_answer
from insightflow.cli.browser import open_browser
from insightflow.cli.connection import get_demo_settings, load_settings, open_client
from insightflow.cli.models import pull_with_progress
from insightflow.cli.options import JsonOption
from insightflow.cli.output import build_text, error_console, print_renderables, print_result
from insightflow.cli.questions import run_chat_loop
from insightflow.cli.turns import stream_turn
from insightflow.client import Client
from insightflow.errors import Unavailable
from insightflow.sample.sales import COMPANY
from insightflow.sample.schedules import build_overdue_alert, build_weekly_schedule
from insightflow.schemas.answers import Answer, Question

_APPROVAL_TIMEOUT_SECONDS = 60
_QUESTIONS = [
    "How many invoices are overdue?",
    "Which five customers have spent the most?",
    "How long is the warranty on bike frames?",
    "What does the policy say about parental leave?",
]


def run_demo(
    question: Annotated[
        list[str] | None, typer.Argument(metavar="QUESTION", help="Your own, instead of the sample ones.")
    ] = None,
    chat: Annotated[bool, typer.Option("--chat", help="Hold a conversation instead.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Load a fictional company, and open the app. Without a browser, answer questions about it here."""
    if chat and (question or as_json):
        raise typer.BadParameter("--chat takes neither a question nor --json.")
    settings = get_demo_settings(load_settings())
    pull_with_progress(settings)
    with open_client(settings) as client:
        _load_sample(client)
        error_console.print(
            f"{COMPANY} is fictional. Its database and documents are in {settings.home / 'sample'}",
            soft_wrap=True,
        )
        error_console.print(
            "The first answer is the slowest, while the model reads its instructions.", style="dim"
        )
        if chat:
            run_chat_loop(settings, Question.model_construct(message=""))
            return
        user_question = " ".join(question or []).strip()
        is_tour = not (user_question or as_json)
        if is_tour and open_browser(link := client.sessions.link().url):
            print_renderables(
                _format_next_steps(f"The app is opening in your browser. If it does not: {link}")
            )
            return
        answers = [
            _ask_question(client, message, as_json)
            for message in ([user_question] if user_question else _QUESTIONS)
        ]
        next_steps = (
            [_format_next_steps(f"Open the app, signed in: {client.sessions.link().url}")] if is_tour else []
        )
    print_result(answers, as_json, *next_steps)
    if any(answer.status == "failed" for answer in answers):
        raise typer.Exit(1)


def _load_sample(client: Client) -> None:
    with error_console.status("Loading the sample company"):
        sample = client.sample.add()
        if sample.source and not client.scheduled_queries.list():
            _add_schedules(client, sample.source)
        documents = client.documents.list(collection=sample.collection)
        statuses = {client.documents.wait(document).status for document in documents if document.sample}
    if "failed" in statuses:
        raise Unavailable(
            "The sample documents could not be indexed. `insightflow doctor` looks for the cause."
        )


def _add_schedules(client: Client, source: str) -> None:
    """The alert is left pending. The schedule is paused, since an active one keeps the server running."""
    action = client.scheduled_queries.propose(build_weekly_schedule(source))
    if action.cannot_approve is None:
        client.actions.approve(action.id, action.version, wait=_APPROVAL_TIMEOUT_SECONDS)
        client.scheduled_queries.pause(action.id)
    alert = build_overdue_alert(source)
    if all(each.payload.get("title") != alert.title for each in client.actions.list(status="pending")):
        client.scheduled_queries.propose(alert)


def _ask_question(client: Client, message: str, as_json: bool) -> Answer:
    if not as_json:
        print_renderables(build_text(f"\n> {message}", "bold green"))
    answer = stream_turn(client, Question(message=message))
    if answer.status == "cancelled":
        raise typer.Abort
    if not as_json:
        print_renderables(*render_answer(answer), build_text(format_usage(answer), "dim"))
    return answer


def _format_next_steps(heading: str) -> str:
    command = shlex.quote(_get_program_command())
    return (
        f"\n{heading}\n\n"
        f"That link works once. Come back to the sample company with:\n\n"
        f"  {command} open --demo\n  {command} demo --chat\n\n"
        "Use your own data, which is kept apart from the sample:\n\n"
        f"  {command} open\n"
        f"  {command} connect shop path/to/shop.db\n"
        f"  {command} connect crm postgresql://user:password@host/database\n"
        f"  {command} add path/to/documents\n"
        f"  {command} chat\n\n"
        f"The server exits a while after its last tab closes, or on `{command} stop`."
    )


def _get_program_command() -> str:
    """Return a command that runs this program from the working directory without an activated virtualenv."""
    program = Path(sys.argv[0]).resolve()
    if (path_entry := shutil.which("insightflow")) and Path(path_entry).resolve() == program:
        return "insightflow"
    working_directory = Path.cwd()
    return (
        f"./{program.relative_to(working_directory)}"
        if program.is_relative_to(working_directory)
        else str(program)
    )
