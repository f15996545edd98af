"""The companion column that holds the text cells of a spreadsheet's numeric or date column."""

from insightflow.sql.catalog import Catalog
from insightflow.sql.resolver import Origins

TEXT_COLUMN_SUFFIX = " text"
TEXT_COLUMN_COMMENT = "Text that stood in place of a value"


def find_text_columns(catalog: Catalog) -> dict[tuple[str, str], Origins]:
    """Map each companion column to its original column, so that hiding the original hides both."""
    return {
        (table.key, column.name): frozenset({(table.key, column.name.rpartition(TEXT_COLUMN_SUFFIX)[0])})
        for table in catalog.tables
        for column in table.columns
        if column.description == TEXT_COLUMN_COMMENT
    }
