"""Builds the email, webhook payload or in-app message that delivers one run's result."""

from datetime import date
from typing import Literal

from pydantic import JsonValue

from insightflow.actions.rendering import exceeds_inline_limit, join_paragraphs, render_table
from insightflow.datasources.cells import format_percentages
from insightflow.errors import TooLarge
from insightflow.schedules.alerts import describe_condition
from insightflow.schedules.recurrence import Recurrence
from insightflow.schemas.answers import Query
from insightflow.schemas.schedules import ScheduleDefinition

MAX_IN_APP_ROWS = 100


def get_delivery_kind(definition: ScheduleDefinition) -> Literal["email", "webhook"]:
    return "webhook" if definition.endpoint else "email"


def build_in_app_message(definition: ScheduleDefinition, query: Query) -> str:
    is_truncated = query.truncated or len(query.rows) > MAX_IN_APP_ROWS
    query = query.model_copy(update={"rows": query.rows[:MAX_IN_APP_ROWS], "truncated": is_truncated})
    return _render_result(definition, query, is_inline=True).replace("\x00", "")


def _render_result(definition: ScheduleDefinition, query: Query, *, is_inline: bool) -> str:
    displayed_rows = [format_percentages(row, query.percent_columns) for row in query.rows]
    table = render_table(query.model_copy(update={"rows": displayed_rows})) if is_inline else ""
    return join_paragraphs(
        definition.message,
        f"Alert: {describe_condition(definition.alert, query)}." if definition.alert else "",
        table if query.rows else "The query returned no rows.",
        *query.warnings,
    )


def build_payload(
    definition: ScheduleDefinition, query: Query, day: date, owner_name: str
) -> dict[str, JsonValue]:
    """For an alert, `query` holds only the rows to report."""
    is_inline = not (definition.attachment or exceeds_inline_limit(query))
    text = join_paragraphs(
        _render_result(definition, query, is_inline=is_inline),
        query.reading,
        f"Scheduled by {owner_name}, {Recurrence(definition.cron, definition.time_zone).describe()}.",
    )
    if definition.endpoint:
        if query.truncated:
            raise TooLarge(
                f"A webhook carries at most {len(query.rows):,} rows. Filter or aggregate the query."
            )
        result = query.model_dump(mode="json", include={"source", "columns", "rows"})
        body: JsonValue = {"text": join_paragraphs(definition.title, text), "results": [result]}
        return {"endpoint": definition.endpoint, "body": body}
    # A whole result is exported by its SQL, so that rows beyond `query.rows` are included.
    fields = {"columns", "rows"} if definition.alert else {"source", "sql"}
    name = f"result-{day}.{definition.attachment or 'csv'}"
    return {
        **definition.model_dump(include={"to", "cc", "bcc"}),
        "subject": definition.title,
        "body": text,
        "attachments": [] if is_inline else [{"name": name, **query.model_dump(mode="json", include=fields)}],
    }
