"""Finds and builds the table functions through which a cross-source query reads its inputs."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from itertools import count

import sqlglot
from sqlglot import TokenType, exp
from sqlglot.errors import SqlglotError

from insightflow.errors import InvalidInput
from insightflow.schemas.answers import Query

_TEXT_TOKENS = (TokenType.STRING, TokenType.HEREDOC_STRING)
USAGE = (
    "A cross-source query reads from source_query('SOURCE', $$SELECT ...$$) and "
    "document_table('DOCUMENT_ID', TABLE_NUMBER), whose arguments must be literals."
)


@dataclass(frozen=True)
class SourceInput:
    source: str
    sql: str

    def render_call(self) -> str:
        quotes = (f"${f'q{number}' if number else ''}$" for number in count())
        quote = next(quote for quote in quotes if quote not in f"{self.sql}$")
        return f"source_query({_render_string(self.source)}, {quote}{self.sql}{quote})"


@dataclass(frozen=True)
class DocumentInput:
    document_id: str
    table_number: int  # from 1, in reading order

    def render_call(self) -> str:
        return f"document_table({_render_string(self.document_id)}, {self.table_number})"


type Input = SourceInput | DocumentInput


def list_inputs(sql: str) -> list[Input]:
    """Return the distinct inputs of `sql`, in order."""
    return list(dict.fromkeys(item for item, _ in _find_calls(sql)))


def replace_inputs(sql: str, render: Callable[[Input], str]) -> str:
    for item, span in reversed(_find_calls(sql)):
        sql = f"{sql[: span.start]}{render(item)}{sql[span.stop :]}"
    return sql


def rename_query_sources(query: Query, new_names: Mapping[str, str]) -> None:
    """Changes `query` in place."""
    query.source = new_names.get(query.source, query.source)
    if query.inputs:
        query.sql = rename_inputs(query.sql, new_names)
    for each in query.inputs:
        each.name = each.name if each.document_id else new_names.get(each.name, each.name)


def rename_inputs(sql: str, new_names: Mapping[str, str]) -> str:
    """`new_names` maps former source names, in any case, to current ones."""
    by_folded_name = {name.casefold(): new_name for name, new_name in new_names.items()}

    def render_renamed(item: Input) -> str:
        if isinstance(item, SourceInput):
            item = replace(item, source=by_folded_name.get(item.source.casefold(), item.source))
        return item.render_call()

    return replace_inputs(sql, render_renamed) if new_names else sql


def _find_calls(sql: str) -> list[tuple[Input, range]]:
    """Return each call and its character range."""
    try:
        tokens = sqlglot.tokenize(sql, "duckdb")
    except SqlglotError:
        raise InvalidInput("The query has a quotation mark or comment that is never closed.") from None
    calls = []
    for index, token in enumerate(tokens[:-1]):
        name = token.text.lower() if token.token_type == TokenType.VAR else ""
        if (
            name not in ("source_query", "document_table")
            or tokens[index + 1].token_type != TokenType.L_PAREN
        ):
            continue
        arguments = tokens[index + 2 : index + 6]
        item: Input
        match name, [each.token_type for each in arguments]:
            case "source_query", [first, TokenType.COMMA, second, TokenType.R_PAREN] if (
                first in _TEXT_TOKENS and second in _TEXT_TOKENS
            ):
                item = SourceInput(arguments[0].text, arguments[2].text)
            case "document_table", [
                TokenType.STRING,
                TokenType.COMMA,
                TokenType.NUMBER,
                TokenType.R_PAREN,
            ] if arguments[2].text.isdecimal() and len(arguments[2].text) < 10:
                item = DocumentInput(arguments[0].text, int(arguments[2].text))
            case _:
                raise InvalidInput(USAGE)
        calls.append((item, range(token.start, arguments[-1].end + 1)))
    return calls


def _render_string(text: str) -> str:
    return exp.Literal.string(text).sql("duckdb")
