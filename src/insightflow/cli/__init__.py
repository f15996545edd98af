"""The command line. Only the chosen command's module is imported, so that each starts quickly."""

import json
import sys
from importlib import import_module
from io import TextIOWrapper
from typing import Any

import typer

from insightflow.errors import InsightFlowError, InvalidInput
from insightflow.imports import freeze_imports

# Command name: ("module:attribute" of its function or Typer group, its summary in `insightflow --help`).
COMMANDS = {
    "demo": ("demo:run_demo", "Try it on a fictional company."),
    "open": ("browser:open_app", "Open the web app, signed in."),
    "connect": ("databases:connect_database", "Connect a database."),
    "teach": ("teach:teach_source", "Teach a database its terms, and what to hide."),
    "draft": ("proposals:draft_teaching", "Have the model draft descriptions and metrics."),
    "import-dbt": ("proposals:import_dbt", "Import descriptions and relationships from dbt."),
    "add": ("add:add_documents", "Add documents: files or directories."),
    "remove": ("documents:remove_document", "Remove a document."),
    "ask": ("questions:ask_question", "Ask one question."),
    "chat": ("questions:start_chat", "Start an interactive conversation."),
    "sql": ("databases:run_sql", "Run your own query, or export its rows."),
    "why": ("analysis:explain_change", "Break a metric's change down into its contributors."),
    "overview": ("analysis:show_overview", "Show what a database holds, and what stands out."),
    "search": ("documents:search_documents", "Find passages in the documents."),
    "conversations": ("conversations:conversations", "List, show, rename and delete conversations."),
    "reports": ("reports:reports", "List, revise, refresh and download reports."),
    "trace": ("turns:show_trace", "Replay the steps of a past turn."),
    "sources": ("sources:sources", "List, show, rename and disconnect databases."),
    "documents": ("documents:documents", "List, rename, move, retry and delete documents."),
    "collections": ("documents:collections", "List and delete collections of documents."),
    "watches": ("documents:watches", "List watched directories, and stop watching one."),
    "connectors": ("connectors:connectors", "Sync collections with wikis and drives."),
    "memories": ("memories:memories", "List, edit and delete what is remembered about you."),
    "dashboards": ("dashboards:dashboards", "Create, show, filter and delete dashboards."),
    "digest": ("digest:manage_digests", "Summarise the news on a topic, once or on a schedule."),
    "approvals": ("approvals:approvals", "List, edit, approve and reject actions."),
    "schedules": ("schedules:schedules", "Send a query's result on a schedule, or set an alert."),
    "contacts": ("actions:contacts", "Manage the address book."),
    "webhooks": ("actions:webhooks", "Name the endpoints that webhooks may go to."),
    "outbox": ("actions:show_outbox", "List and download the files that actions wrote."),
    "audit": ("actions:show_audit_log", "Show or export the audit log."),
    "eval": ("evaluation:run_evaluation", "Score the answers to a file of golden questions."),
    "evaluations": ("evaluation:show_evaluations", "Show past evaluation runs."),
    "serve": ("service:run_server", "Run the server in the foreground."),
    "worker": ("service:run_worker", "Run jobs for several servers."),
    "users": ("users:users", "Invite people; manage roles, groups and tokens."),
    "grants": ("grants:grants", "Share databases, documents and kinds of action."),
    "backup": ("backup:create_backup", "Write everything in this home to one file."),
    "restore": ("backup:restore_backup", "Fill an empty home from a backup."),
    "mcp": ("mcp:serve_mcp", "Serve MCP on standard input and output."),
    "models": ("models:commands", "Download the chat and embedding models."),
    "doctor": ("doctor:run_doctor", "Check each part, and name the remedy for each failure."),
    "token": ("service:print_token", "Print the owner's bearer token."),
    "stop": ("service:stop_servers", "Stop this home's server."),
}


def main() -> None:
    if isinstance(sys.stdout, TextIOWrapper):
        # Escape characters that the terminal cannot encode, instead of raising.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        _build_app(sys.argv[1] if len(sys.argv) > 1 else "")(prog_name="insightflow")
    except InsightFlowError as error:
        _exit_with_error(error)
    except OSError as error:
        _exit_with_error(
            InsightFlowError(f"{error.filename}: {error.strerror}." if error.filename else str(error))
        )
    except UnicodeError:
        _exit_with_error(
            InvalidInput("The text is not valid UTF-8. Check the terminal's or the file's encoding.")
        )
    except Exception as error:
        if sys.flags.dev_mode:
            raise
        _exit_with_error(InsightFlowError(f"Internal error: {error!r}. Set PYTHONDEVMODE=1 for a traceback."))


def _build_app(command_name: str) -> typer.Typer:
    app = typer.Typer(
        add_completion=False, no_args_is_help=True, rich_markup_mode=None, pretty_exceptions_enable=False
    )
    app.callback()(_declare_global_options)
    for name, (location, summary) in COMMANDS.items():
        if name != command_name:
            app.add_typer(typer.Typer(), name=name, help=summary)
            continue
        command = _load_command(*location.split(":"))
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name)
        else:
            app.command(name)(command)
    return app


def _load_command(module: str, attribute: str) -> Any:
    with freeze_imports():
        return getattr(import_module(f"{__name__}.{module}"), attribute)


def _print_version(requested: bool) -> None:
    if requested:
        from importlib.metadata import version

        print(version("insightflow"))
        raise typer.Exit


def _declare_global_options(
    version: bool = typer.Option(False, "--version", callback=_print_version, help="Print the version."),
) -> None:
    """Ask your databases and documents in plain language, and see the evidence."""


def _exit_with_error(error: InsightFlowError) -> None:
    from insightflow.cli.output import print_error

    print_error(error.message)
    if "--json" in sys.argv:
        print(json.dumps({"code": error.code, "message": error.message}))
    sys.exit(1)
