"""Resolves the documents that a draft names, among those that the caller may use."""

from insightflow.actions.directory import normalize_name
from insightflow.agents.base import Run
from insightflow.agents.executor.drafts import CITED_DOCUMENTS
from insightflow.agents.executor.errors import ClarificationNeeded, InvalidDraft
from insightflow.agents.executor.results import Result
from insightflow.documents.passages import SearchableDocument
from insightflow.documents.service import DocumentService

MAX_CANDIDATES = 10


def resolve_documents(
    documents: DocumentService, reference: str, result: Result | None, run: Run
) -> list[SearchableDocument]:
    """`reference` is a file name, words from a name or title, or CITED_DOCUMENTS."""
    if reference == CITED_DOCUMENTS:
        document_ids = sorted(result.evidence.documents) if result else []
        if not document_ids:
            raise InvalidDraft("No chosen result cites a document.", "Which document should I attach?")
        return documents.list_searchable(run.caller, document_ids, run.conversation_id)

    visible = documents.list_searchable(run.caller, (), run.conversation_id)
    # The reference may add a collection to the name, in reply to the question below.
    matches = [each for each in visible if _contains_words(reference, each.name)] or [
        each for each in visible if _contains_words(f"{each.name} {each.title}", reference)
    ]
    if not matches:
        raise InvalidDraft(
            f'No stored document is called "{reference}". List only documents that the user named.',
            f"I found no document called {reference}. What is its file name?",
        )
    if len(matches) == 1:
        return matches
    exact = [
        each
        for each in matches
        if normalize_name(reference) in map(normalize_name, (each.name, _format_label(each)))
    ]
    if len(exact) != 1:
        raise ClarificationNeeded(
            f"Which document: {' or '.join(map(_format_label, (exact or matches)[:MAX_CANDIDATES]))}?"
        )
    return exact


def _format_label(document: SearchableDocument) -> str:
    return f"{document.name} ({document.collection or 'attached here'})"


def _contains_words(text: str, words: str) -> bool:
    expected = set(normalize_name(words).split())
    return bool(expected) and expected <= set(normalize_name(text).split())
