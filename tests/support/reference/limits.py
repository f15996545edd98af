"""The limits reference. Each value is read from the code that enforces it."""

from PIL import Image

from insightflow.api import server
from insightflow.auth import throttle, tokens
from insightflow.dashboards import service as board
from insightflow.datasources import repository
from insightflow.datasources.spreadsheets import grids, layout
from insightflow.datasources.workers import limiter
from insightflow.documents import names
from insightflow.memory import service
from insightflow.schemas import answers, evaluation
from insightflow.settings import Settings
from insightflow.sql import guard, resolver

INTRODUCTION = """# Limits

Past a limit, the refusal names it and nothing is half done. A [setting](settings.md), with `INSIGHTFLOW_`
before it, changes the limit beside it. The OpenAPI document gives the length of each name and note.
"""

# Each row is (description, setting name or value, unit).
SECTIONS = {
    "Questions": [
        ("A message", "max_message_characters", "characters"),
        (
            "A message that is too long, yet kept in its conversation",
            answers.MAX_KEPT_CHARACTERS,
            "characters",
        ),
        ("Sources picked for one question", answers.MAX_PICKED, ""),
        ("One model call", "model_timeout", "s"),
        ("Specialist steps in a turn", "max_specialist_steps", ""),
        ("RETRY and ESCALATE verdicts in a turn", "max_retries", ""),
        ("Times that the critic sends work back", "max_revisions", ""),
        ("Failures in a row before a plain error", "max_node_failures", ""),
        ("Memories of one person", service.MAX_MEMORY_COUNT, ""),
        ("One memory", service.MAX_MEMORY_LENGTH, "characters"),
        ("Dashboards of one person", board.MAX_DASHBOARDS, ""),
        ("Pins on one dashboard", board.MAX_PINS, ""),
        ("Questions in an evaluation", evaluation.MAX_QUESTIONS, ""),
    ],
    "Rates and requests": [
        (
            "Questions waiting or running; one person gets half of the room left. Then 429",
            "max_open_turns",
            "",
        ),
        ("Messages waiting in one conversation", "max_queued_turns", ""),
        ("The window in which wrong passwords count", throttle.WINDOW.seconds // 60, "minutes"),
        ("Wrong passwords for one account from one address. Then 429", throttle.PER_ACCOUNT_AND_ADDRESS, ""),
        ("… for one account", throttle.PER_ACCOUNT, ""),
        ("… from one address", throttle.PER_ADDRESS, ""),
        ("Tokens of one person", tokens.MAX_TOKENS_PER_USER, ""),
        ("A request's body, other than an upload", server.MAX_BODY_BYTES // 2**20, "MiB"),
        ("Nesting of JSON", 255, "levels"),
    ],
    "Databases": [
        ("Sources", repository.MAX_SOURCES, ""),
        ("A query's text", guard.MAX_CHARACTERS, "characters"),
        ("Nesting of brackets or subqueries, which depends on the database: at least", 10, "levels"),
        ("A query's time", "query_seconds", "s"),
        ("Tables and subqueries that one query reads", resolver.MAX_RELATIONS, ""),
        ("A query's memory", "query_memory_megabytes", "MB"),
        ("Temporary disk space for a query or an export", "query_disk_megabytes", "MB"),
        ("Queries running on one source; half as many exports besides", "source_concurrency", ""),
        ("Queries and exports running in all", "query_workers", ""),
        ("Queries running beyond both limits, on all database servers together", "server_burst", ""),
        ("Queries waiting for one source. Then 503", limiter.MAX_QUEUED_QUERIES, ""),
        ("Rows in an answer, which says when it is cut; an export has them all", "query_rows", ""),
        ("The size of those rows", "query_bytes", "bytes"),
        ("An export's time", "export_seconds", "s"),
        ("Sampling a database", "profile_seconds", "s"),
        ("A CSV or Excel file; Parquet has no limit", "spreadsheet_bytes", "bytes"),
        ("Cells in a sheet", grids.MAX_CELLS, ""),
        ("Columns in a sheet", layout.MAX_COLUMNS, ""),
    ],
    "Documents": [
        ("A file", "document_megabytes", "MB"),
        ("All the uploads of one person who is not an admin", "upload_quota_megabytes", "MB"),
        ("An archive, Office file or book, unpacked", "document_unpacked_megabytes", "MB"),
        ("A file's name", names.MAX_NAME_LENGTH, "characters"),
        ("Pages or slides", "document_pages", ""),
        ("A picture", 2 * Image.MAX_IMAGE_PIXELS // 10**6, "megapixels"),
        ("Reading a page, or a file without pages", "reading_seconds", "s"),
        ("A reader's memory", "reading_megabytes", "MB"),
        ("Rows of a sheet that search finds; SQL sees all", "searchable_sheet_rows", ""),
        ("Evidence for a summary", "summary_tokens", "tokens"),
    ],
    "Actions": [
        ("Time to decide", "approval_hours", "hours"),
        ("An action with its files", "max_action_megabytes", "MB"),
        ("Recipients under one approval", "max_recipients", ""),
        ("Rows that a database write touches", "max_write_rows", ""),
        ("Waiting for a mail server or a webhook", "delivery_seconds", "s"),
    ],
    "The web": [
        ("Searches for one question", "max_searches", ""),
        ("Results read in full; twice as many at `thorough`", "pages_per_search", ""),
        ("Articles in a digest, at one model call each", "news_articles", ""),
        ("Waiting for the provider", "search_seconds", "s"),
        ("One page, with its redirects", "page_seconds", "s"),
        ("One page, unpacked", "max_page_megabytes", "MB"),
    ],
}


def render_row(subject, source, unit):
    is_setting = isinstance(source, str)
    value = Settings.model_fields[source].default if is_setting else source
    limit = f"{value:,} {unit}".strip()
    return f"| {subject} | {limit} | {f'`{source.upper()}`' if is_setting else ''} |\n"


def render_limits_page():
    return INTRODUCTION + "".join(
        f"\n## {title}\n\n| What | Limit | Setting |\n|---|---|---|\n"
        + "".join(render_row(*entry) for entry in rows)
        for title, rows in SECTIONS.items()
    )
