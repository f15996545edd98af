"""Selects the spreadsheet warnings that apply to a query."""

from sqlglot import exp

from insightflow.sql.catalog import Catalog
from insightflow.sql.resolver import ROWS, Resolution


def list_warnings(tree: exp.Query, catalog: Catalog) -> list[str]:
    """Return the warnings of each table that `tree` reads and each column it selects, filters or sorts by."""
    if not any(table.warnings for table in catalog.tables):
        return []
    resolution = Resolution(tree.copy(), catalog)
    used = resolution.row_dependencies.union(*(output.origins for output in resolution.outputs))
    return [
        f"In {table.key}: {text}"
        for table in catalog.tables
        for column, text in table.warnings
        if (table.key, column or ROWS) in used
    ]
