"""Suggested questions, generated from table names, column names and document headings."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice, zip_longest

from insightflow.analysis.columns import SUMMED_WORDS, get_last_word, pluralize_table, rank_tables
from insightflow.analysis.questions import generate_why_questions
from insightflow.auth.callers import Caller
from insightflow.datasources.service import DataSourceService
from insightflow.dates import get_local_date
from insightflow.documents.passages import SearchableDocument
from insightflow.documents.service import DocumentService
from insightflow.errors import InsightFlowError, NotFound
from insightflow.schemas.databases import Source
from insightflow.schemas.welcome import Suggestion
from insightflow.sql.catalog import Catalog, Column, Table
from insightflow.sql.identifiers import split_words

_SAMPLE_BUDGET_DOCUMENT = "annual-report.pdf"
_SAMPLE_BUDGET_QUESTION = "Compare last year's revenue for each country with the budget in the annual report"
# Each leads to a feature that the generated questions do not reach.
_SAMPLE_QUESTIONS = [
    _SAMPLE_BUDGET_QUESTION,
    "Write a one-page report on last year's sales: monthly trend, top countries and top products",
    "Tell me when last week's revenue is below 20,000",
]
_SAMPLE_DATABASE_WEIGHT = 4  # database suggestions for each document suggestion
_MAX_SOURCES, _MAX_TABLES, _MAX_PASSAGES = 3, 8, 40  # the maximum number of each that is inspected
_AVERAGED_WORDS = {"price", "salary", "rating", "score", "age", "duration"}
_NON_CATEGORY_WORDS = {"id", "key", "code", "name", "email", "phone", "url", "description", "note", "notes"}
_GENERIC_HEADING = re.compile(
    r"contents|introduction|overview|summary|appendix|references|index|notes?", re.I
)


class SuggestionService:
    def __init__(self, databases: DataSourceService, documents: DocumentService) -> None:
        self._databases, self._documents = databases, documents

    def list_suggestions(self, caller: Caller, limit: int) -> list[Suggestion]:
        """Alternate between databases and documents, newest first."""
        sources = sorted(
            self._databases.list_queryable_sources(caller), key=lambda each: each.created_at, reverse=True
        )
        documents = self._documents.list_searchable(caller)[::-1]
        database_suggestions = _interleave_suggestions(
            [self._suggest_for_source(caller, source) for source in sources[:_MAX_SOURCES]]
        )
        document_suggestions = _interleave_suggestions(
            [self._suggest_for_document(caller, document) for document in documents[:limit]]
        )
        weight = _SAMPLE_DATABASE_WEIGHT if any(source.sample for source in sources) else 1
        names = {document.name for document in documents}
        usable = (each for each in database_suggestions if names.issuperset(each.other_sources))
        candidates = _interleave_suggestions([*[usable] * weight, document_suggestions])
        distinct = {each.question: each for each in islice(candidates, 2 * limit)}
        return [*distinct.values()][:limit]

    def _suggest_for_source(self, caller: Caller, source: Source) -> Iterator[Suggestion]:
        try:
            catalog = self._databases.catalogs.get_catalog(caller, source.name)
        except InsightFlowError:  # an unavailable source must not suppress the other suggestions
            return
        questions = [*generate_database_questions(catalog)]
        if source.sample:
            questions[2:2] = _SAMPLE_QUESTIONS
        for question in questions:
            yield Suggestion(
                question=question,
                kind="database",
                source=source.name,
                other_sources=[_SAMPLE_BUDGET_DOCUMENT] if question == _SAMPLE_BUDGET_QUESTION else [],
                sample=source.sample,
            )

    def _suggest_for_document(self, caller: Caller, visible: SearchableDocument) -> Iterator[Suggestion]:
        try:
            document = self._documents.get_document(caller, visible.id)
            if document.source:  # a spreadsheet gets its suggestions as a database
                return
            passages = self._documents.list_passages(caller, visible.id, range(_MAX_PASSAGES))
        except NotFound:  # deleted since it was listed
            return
        headings = [each.headings[-1] for each in passages if each.headings and not each.table_header]
        for question in generate_document_questions(document.name, document.title, headings):
            yield Suggestion(question=question, kind="document", source=document.name, sample=document.sample)


def generate_database_questions(catalog: Catalog) -> Iterator[str]:
    """Yield the verified questions first, then alternate between the question templates."""
    yield from (pair.question for pair in catalog.verified)
    tables = rank_tables(catalog)[:_MAX_TABLES]
    why_questions = islice(generate_why_questions(catalog, get_local_date()), 1)
    overview_questions = [f"What is in {catalog.source}, and what stands out?"] if tables else []
    yield from _interleave_suggestions(
        [
            _generate_breakdowns(tables),
            why_questions,
            overview_questions,
            _generate_metric_questions(catalog),
            [f"Make a dashboard about {pluralize_table(table)}" for table in tables[:1]],
            _generate_measures(tables),
            _generate_trends(tables),
        ]
    )
    yield from (f"How many {pluralize_table(table)} are there?" for table in tables)


def generate_document_questions(name: str, title: str, headings: Iterable[str]) -> Iterator[str]:
    own_words = {*split_words(name), *split_words(title)}
    for heading in dict.fromkeys(headings):
        topic = re.sub(r"^[\d.)\s]+", "", heading).rstrip(":. ")
        if {*split_words(topic)} <= own_words or _GENERIC_HEADING.fullmatch(topic):
            continue
        if topic.endswith("?"):
            yield topic
        elif len(topic.split()) <= 5:
            yield f"What does {name} say about {topic.lower() if topic[1:].islower() else topic}?"
    yield f"Summarise {name}"


def _generate_breakdowns(tables: Iterable[Table]) -> Iterator[str]:
    for table in tables:
        if category := _find_category_column(table):
            yield f"How many {pluralize_table(table)} are there for each {_humanize_name(category.name)}?"


def _generate_metric_questions(catalog: Catalog) -> Iterator[str]:
    for metric in catalog.metrics:
        yield f"Show {metric.name}{' for each year' if metric.date_column else ''}"


def _generate_measures(tables: Iterable[Table]) -> Iterator[str]:
    for table in tables:
        numbers = [column for column in table.columns if column.kind in ("integer", "number")]
        for column in [each for each in numbers if get_last_word(each) in SUMMED_WORDS | _AVERAGED_WORDS][:1]:
            aggregate = "total" if get_last_word(column) in SUMMED_WORDS else "average"
            measure = f"{aggregate} {_humanize_name(column.name).removeprefix('total ')}"
            category = _find_category_column(table)
            split = f" for each {_humanize_name(category.name)}" if category else ""
            yield f"What is the {measure} of {pluralize_table(table)}{split}?"


def _generate_trends(tables: Iterable[Table]) -> Iterator[str]:
    for table in tables:
        dates = [column for column in table.columns if column.kind in ("date", "datetime")]
        # With several date columns, the question would be ambiguous.
        if len(dates) == 1 and (low := dates[0].low) and (high := dates[0].high) and low[:7] != high[:7]:
            period = "month" if low[:4] == high[:4] else "year"
            yield f"How many {pluralize_table(table)} were there in each {period}?"


def _find_category_column(table: Table) -> Column | None:
    for column in table.columns:
        is_low_cardinality = column.values_complete and 2 <= len(column.values) <= 12 and not column.is_unique
        if column.kind == "text" and is_low_cardinality and get_last_word(column) not in _NON_CATEGORY_WORDS:
            return column
    return None


def _humanize_name(name: str) -> str:
    return " ".join(split_words(name))


def _interleave_suggestions[T](groups: Iterable[Iterable[T]]) -> Iterator[T]:
    return (item for row in zip_longest(*groups) for item in row if item is not None)
