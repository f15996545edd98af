"""Derives the catalog, sample and value index of a user whose grants are restricted."""

from dataclasses import replace

from insightflow.auth.repository.restrictions import AccessPolicy
from insightflow.datasources.catalog_cache import (
    CatalogCache,
    CatalogState,
    build_value_index,
    select_profiles,
)
from insightflow.datasources.profiling import apply_profile
from insightflow.datasources.row_sources import TableAccess, attach_row_source
from insightflow.datasources.semantic_layer import apply_teaching
from insightflow.datasources.terms import validate_term_sql
from insightflow.datasources.visibility import add_derived_columns, remove_hidden
from insightflow.errors import InsightFlowError
from insightflow.sql.catalog import Catalog, Join, Table, Term
from insightflow.sql.guard import validate_query
from insightflow.sql.resolver import Resolution

MAX_CACHED_POLICIES = 100  # per source
FILTER_NOTICE = "Only the rows that you have access to are included."


def get_restricted_state(cache: CatalogCache, state: CatalogState, policy: AccessPolicy) -> CatalogState:
    """Filtered tables are sampled again through their filters, once per `state` and `policy`."""
    if cached := state.restricted_states.get(policy):
        return cached
    catalog = restrict_catalog(state, policy)
    sampled = cache.sample_tables([table for table in catalog.tables if table.row_source])
    tables = (apply_profile(t, sampled[t.key]) if t.row_source else t for t in catalog.tables)
    catalog = replace(catalog, tables=tuple(tables))
    profiles = select_profiles(state.sample, catalog) | sampled
    restricted = replace(
        state,
        catalog=catalog,
        sample=replace(state.sample, tables=profiles),
        value_index=build_value_index(catalog, profiles),
    )
    for oldest in [*state.restricted_states][: 1 - MAX_CACHED_POLICIES]:
        state.restricted_states.pop(oldest, None)
    state.restricted_states[policy] = restricted
    return restricted


def restrict_catalog(state: CatalogState, policy: AccessPolicy) -> Catalog:
    """The columns of filtered tables still hold the unfiltered sample's values."""
    access = TableAccess(state.structure, policy)
    ungranted = {column for column in state.visible_columns if column[0] not in access.granted_keys}
    catalog = remove_hidden(
        state.catalog, ungranted | add_derived_columns(state.structure, access.hidden_columns)
    )
    tables = [attach_row_source(table, access.get_row_source(table)) for table in catalog.tables]
    references = _find_guarded_references(
        state.structure.catalog, {t.key for t in tables if not t.row_source}
    )
    tables = [replace(_remove_statistics(t), guarded_references=references.get(t.key, ())) for t in tables]
    catalog = apply_teaching(replace(catalog, tables=tuple(tables)), state.teaching)
    return replace(
        catalog,
        terms=tuple(term for term in catalog.terms if _is_term_usable(term, catalog)),
        # The question and literals of a verified query can come from rows that are filtered out.
        verified=tuple(pair for pair in catalog.verified if not _reads_filtered_table(pair.sql, catalog)),
    )


def _remove_statistics(table: Table) -> Table:
    """A spreadsheet's warnings count and quote cells."""
    if table.row_source:
        return replace(table, rows=None, warnings=((None, FILTER_NOTICE),))
    if table.has_hidden:
        return replace(
            table, warnings=tuple(each for each in table.warnings if each[0] and table.get_column(each[0]))
        )
    return table


def _find_guarded_references(
    unfiltered: Catalog, unfiltered_keys: set[str]
) -> dict[str, tuple[tuple[Table, Join], ...]]:
    """Map a table's key to the foreign keys through which a cascade could reach an inaccessible row."""
    guarded = unfiltered.by_key.keys() - unfiltered_keys
    while targets := {join.target for join in unfiltered.joins if join.table in guarded} - guarded:
        guarded |= targets
    references: dict[str, tuple[tuple[Table, Join], ...]] = {}
    for join in unfiltered.joins:
        if join.table in guarded:
            references[join.target] = (
                *references.get(join.target, ()),
                (unfiltered.by_key[join.table], join),
            )
    return references


def _is_term_usable(term: Term, catalog: Catalog) -> bool:
    term_names = [name for each in catalog.terms for name in (each.name, *each.synonyms)]
    try:
        validate_term_sql(term.meaning, term_names, catalog)
    except InsightFlowError:
        return False
    return True


def _reads_filtered_table(sql: str, catalog: Catalog) -> bool:
    relations = Resolution(validate_query(sql, catalog), catalog).relations.values()
    return any(relation.table and relation.table.row_source for relation in relations)
