"""Replaces the source names in a stored answer with the current names of those sources."""

import sqlalchemy as sa

from insightflow.conversations.repository.evidence import NewNames, find_new_names
from insightflow.db.query_inputs import rename_query_sources
from insightflow.schemas.answers import Answer


def update_source_names[AnyAnswer: Answer](connection: sa.Connection, answer: AnyAnswer) -> AnyAnswer:
    return rename_sources(answer, find_new_names(connection, [answer.turn_id])[answer.turn_id])


def rename_sources[AnyAnswer: Answer](answer: AnyAnswer, new_names: NewNames) -> AnyAnswer:
    """Changes `answer` in place."""
    for query in answer.queries:
        rename_query_sources(query, new_names)
    for choice in answer.choices:
        choice.sources = rename_selected_sources(choice.sources, new_names)
    return answer


def rename_selected_sources(names: list[str], new_names: NewNames) -> list[str]:
    """Matching is case-insensitive, as it is when a user selects a source."""
    by_folded_name = {stored_name.casefold(): name for stored_name, name in new_names.items()}
    return [by_folded_name.get(name.casefold(), name) for name in names]
