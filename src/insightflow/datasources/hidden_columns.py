"""Computes the hidden column references against which stored answers, actions and pins are checked."""

from collections.abc import Iterator, Mapping

from insightflow.datasources.schema_snapshot import SchemaSnapshot
from insightflow.db.column_references import WHOLE_TABLE, Reference
from insightflow.sql.catalog import Catalog, Table


def diff_hidden_columns(
    stored: Mapping[Reference, int], revision: int, snapshot: SchemaSnapshot, catalog: Catalog
) -> tuple[dict[Reference, int], set[Reference]]:
    """Return the references to add to `stored` and those to remove. `catalog` is the unfiltered one.

    A reference stays until its column is visible again, even if the column is dropped.
    """
    hidden: dict[Reference, int] = {}  # the value is the revision at which it was hidden
    visible: set[Reference] = set()
    for table in catalog.tables:
        state = snapshot.tables[table.key]
        entries = [([name, *column.former_names], [column]) for name, column in state.columns.items()]
        table_names = [*_list_table_names(table, catalog), *state.former_names]
        for column_names, columns in [*entries, ([WHOLE_TABLE], [*state.columns.values()])]:
            references = [(t.casefold(), c.casefold()) for t in table_names for c in column_names]
            if all(column.is_hidden for column in columns):
                # A renamed column that was already hidden keeps its revision.
                default = revision if any(column.was_visible for column in columns) else 0
                since = max((stored[each] for each in references if each in stored), default=default)
                hidden |= dict.fromkeys(references, since)
            elif not state.is_pending and not all(column.is_restricted for column in columns):
                visible.update(references)

    added = {reference: since for reference, since in hidden.items() if reference not in stored}
    return added, (stored.keys() & visible) - hidden.keys()


def _list_table_names(table: Table, catalog: Catalog) -> Iterator[str]:
    """Yield every name by which a query can reference `table`."""
    own_names = [(schema, table.name) for schema in catalog.list_schema_names(table)]
    for schema, name in [*own_names, *table.partitions]:
        yield f"{schema}.{name}"
        if catalog.resolve_tables(name) in ([table], []):
            yield name
