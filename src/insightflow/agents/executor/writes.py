"""Drafts one INSERT, UPDATE or DELETE from the schema, and validates it by building its preview."""

import json
from collections.abc import Sequence

from pydantic import BaseModel
from sqlglot import exp

from insightflow.actions.proposals import PreparedAction
from insightflow.actions.rendering import format_cell, join_paragraphs
from insightflow.actions.service import ActionService
from insightflow.actions.writes import parse_write
from insightflow.agents.base import Run
from insightflow.agents.executor.context import ActionRequest
from insightflow.agents.executor.drafts import AGENT, WriteDraft
from insightflow.agents.executor.errors import ClarificationNeeded
from insightflow.agents.executor.results import Result
from insightflow.datasources.service import DataSourceService
from insightflow.errors import InvalidInput, Refused
from insightflow.figures import find_untraced_figures
from insightflow.llm.chat import Message
from insightflow.llm.gateway import LLMGateway
from insightflow.schemas.answers import COMBINED_SOURCE
from insightflow.sql.catalog import Catalog
from insightflow.sql.guard import parse_query, render_sql
from insightflow.sql.identifiers import build_identifier
from insightflow.text2sql.schema_context import build_schema_context

MAX_STATEMENT_TOKENS = 500
MAX_LISTED_TABLES = 30

STATEMENT_PROMPT = """\
You write one SQL INSERT, UPDATE or DELETE that makes the requested change to one table. \
Keep every condition and exception. Set only the columns that the request calls for, and invent no value. \
Use a subquery, never a JOIN. Reply with JSON: {"sql": "..."}, or {"sql": null} if this database cannot \
record the change."""

SOURCE_PROMPT = """\
You choose the database that holds the records to change. Reply with JSON: {"database": "its name"}, or \
{"database": null} if that is unclear."""


class StatementReply(BaseModel):
    sql: str | None


class SourceReply(BaseModel):
    database: str | None


class WriteDrafter:
    def __init__(self, models: LLMGateway, databases: DataSourceService, actions: ActionService) -> None:
        self._models, self._databases, self._actions = models, databases, actions

    def prepare_write(
        self, draft: WriteDraft, result: Result | None, request: ActionRequest, run: Run
    ) -> tuple[PreparedAction, str]:
        """The action and a warning for the user. An invalid or doubtful statement is redrafted once."""
        description = "\n".join([*(f"User: {each}" for each in request.messages), f"Change: {draft.change}"])
        source = result.get_last_query().source if result else self._select_source(description, request, run)
        if source == COMBINED_SOURCE:
            raise ClarificationNeeded(
                "That result joins several sources. Ask for the rows of one source first."
            )
        if not self._databases.get_source(run.caller, source).writable:
            raise _create_read_only_error([source])
        run.record_evidence(sources=[source])
        context = build_schema_context(self._databases, self._models, AGENT, run.caller, source, description)
        previous_sql = result.get_last_query().sql if result else ""
        row_notice = previous_sql and (
            f"The user refers to rows of this query: {previous_sql}\n"
            "Code limits an UPDATE or DELETE to those rows, so write only further conditions."
        )
        content = join_paragraphs(context.suffix, f"Today is {run.today}.", row_notice, description)
        messages = [Message("system", f"{STATEMENT_PROMPT}\n\n{context.prefix}"), Message("user", content)]
        for is_last_attempt in (False, True):
            reply = self._models.generate_structured(
                AGENT, messages, StatementReply, run.scope, max_tokens=MAX_STATEMENT_TOKENS
            )
            if not reply.sql:
                raise ClarificationNeeded(
                    f"I found no way to record that in {source}. Which table and values should change?"
                )
            try:
                statement = parse_write(reply.sql, context.catalog)
                if result and not isinstance(statement, exp.Insert):
                    condition = self._build_key_condition(statement.this, result, context.catalog, run)
                    where = statement.args.get("where")
                    statement.set("where", exp.Where(this=exp.and_(where and where.this, condition)))
                sql = render_sql(statement, context.catalog.dialect)
                prepared = self._actions.prepare_action(
                    run.caller, "database_write", {"source": source, "sql": sql}
                )
            except ClarificationNeeded:
                raise
            except (InvalidInput, Refused) as error:
                feedback = error.message
            else:
                warning = _check_figures(draft, [reply.sql, previous_sql])
                is_unbounded = not (isinstance(statement, exp.Insert) or statement.args.get("where"))
                if is_last_attempt or not (warning or is_unbounded):
                    return prepared, warning
                doubt = warning or "The statement has no WHERE, so it changes every row."
                feedback = f"{doubt} If the request calls for that, repeat the statement."
            messages += [Message("assistant", reply.model_dump_json()), Message("user", feedback)]
        raise ClarificationNeeded(
            f"I could not draft that change. {feedback} Say which rows, and what each value should be."
        )

    def _select_source(self, description: str, request: ActionRequest, run: Run) -> str:
        """Read-only sources are candidates too, so that a change meant for one never reaches another."""
        sources = self._databases.list_queryable_sources(run.caller, request.sources)
        names = [source.name for source in sources]
        if not any(source.writable for source in sources):
            raise _create_read_only_error(names)
        if len(names) == 1:
            return names[0]
        tables = {
            name: list(self._databases.catalogs.get_catalog(run.caller, name).by_key)[:MAX_LISTED_TABLES]
            for name in names
        }
        content = f"Databases and their tables: {json.dumps(tables, ensure_ascii=False)}\n\n{description}"
        messages = [Message("system", SOURCE_PROMPT), Message("user", content)]
        reply = self._models.generate_structured(AGENT, messages, SourceReply, run.scope, max_tokens=60)
        if reply.database is None or reply.database not in names:
            raise ClarificationNeeded(f"Which database should change: {' or '.join(names)}?")
        return reply.database

    def _build_key_condition(self, target: exp.Table, result: Result, catalog: Catalog, run: Run) -> exp.Expr:
        """`key IN (...)` for the rows of `target` behind `result`. No model picks them."""
        shown, dialect = result.finding.queries[-1], catalog.dialect
        query = parse_query(shown.sql, dialect)
        key = _find_row_key(query, target, catalog)
        if key is None or shown.truncated:
            raise ClarificationNeeded(
                f"That result is not a complete list of rows of {target.name}. Describe the rows instead."
            )
        keyed = self._databases.queries.run_query(
            run.caller, shown.source, render_sql(query.select(key), dialect)
        ).rows
        displayed = result.get_last_query().rows
        selected = set(map(repr, displayed))
        keys = [row[-1] for row in keyed if repr(row[:-1]) in selected]
        if not keys or sorted(repr(row[:-1]) for row in keyed) != sorted(map(repr, shown.rows)):
            raise ClarificationNeeded(
                "Those rows have changed since they were shown, or there are none. Ask for them again."
            )
        if len(keys) != len(displayed):
            raise ClarificationNeeded("Some of those rows look the same as others. Name them by their ids.")
        values = dict.fromkeys(each if isinstance(each, int) else format_cell(each) for each in keys)
        return exp.column(key.this.copy()).isin(*values)


def _find_row_key(query: exp.Query, target: exp.Table, catalog: Catalog) -> exp.Column | None:
    """The primary key of `target` as `query` would select it, if each row of `query` has exactly one."""
    tables = catalog.resolve_tables(target.name, target.db)
    references = [
        table
        for table in query.find_all(exp.Table)
        if table.parent_select is query and catalog.resolve_tables(table.name, table.db) == tables
    ]
    if len(references) != 1 or not tables or len(tables[0].primary_key) != 1 or query.args.get("distinct"):
        return None
    owner = references[0].args["alias"].this if references[0].alias else references[0].this
    key = exp.column(build_identifier(tables[0].primary_key[0], catalog.dialect), owner)
    if group := query.args.get("group"):
        is_grouped_by_key = any(
            isinstance(column, exp.Column)
            and column.name.casefold() == key.name.casefold()
            and column.table.casefold() in ("", key.table.casefold())
            for column in group.expressions
        )
        return key if is_grouped_by_key else None
    return None if any(select.find(exp.AggFunc) for select in query.selects) else key


def _check_figures(draft: WriteDraft, statements: Sequence[str]) -> str:
    """A number that the request has and the SQL lacks may be a dropped condition."""
    unused = find_untraced_figures(draft.change, [*statements, draft.rows or ""], allow_scaling=True)
    # A percentage becomes a factor, such as 1.1 for 10%.
    texts = dict.fromkeys(figure.text for figure in unused if not figure.is_percentage)
    return f"The statement does not use {', '.join(texts)} from the request." if texts else ""


def _create_read_only_error(names: Sequence[str]) -> Refused:
    if not names:
        return Refused("No database is connected, so there is nothing to change.")
    return Refused(f"I cannot change {' or '.join(names)}: an admin has not marked it as writable.")
