"""Renders SQL fragments in one dialect. Every name and value in an analysis query passes through here."""

from dataclasses import dataclass
from datetime import date

from sqlglot import exp

from insightflow.sql.catalog import Catalog, Column, Table
from insightflow.sql.guard import render_sql
from insightflow.sql.identifiers import build_identifier
from insightflow.text2sql.resolved_query import build_table


@dataclass(frozen=True)
class SqlRenderer:
    catalog: Catalog

    def render(self, node: exp.Expr) -> str:
        return render_sql(node, self.catalog.dialect)

    def render_name(self, *parts: str) -> str:
        return ".".join(self.render(build_identifier(part, self.catalog.dialect)) for part in parts)

    def render_table(self, table: Table) -> str:
        return self.render(build_table(table, self.catalog))

    def render_string(self, text: str) -> str:
        return self.render(exp.Literal.string(text))

    def render_cast(self, sql: str, type_name: str) -> str:
        return self.render(exp.Cast(this=exp.Var(this=sql), to=exp.DataType.build(type_name)))

    def render_rounding(self, sql: str, decimal_places: int) -> str:
        """PostgreSQL rounds only decimals to a number of places."""
        return f"ROUND({self.render_cast(sql, 'DECIMAL(38, 12)')}, {decimal_places})"

    def render_date(self, day: date, column: Column) -> str:
        """A literal that compares with `column`, which may store ISO dates as text."""
        literal = self.render_string(str(day))
        is_typed = self.catalog.dialect != "sqlite" and any(
            word in column.type.lower() for word in ("date", "time")
        )
        return self.render_cast(literal, "DATE") if is_typed else literal

    def render_date_prefix(self, sql: str, length: int) -> str:
        """The first `length` characters of a date in ISO form: 7 for its month, 10 for its day."""
        return f"SUBSTRING({self.render_cast(sql, 'TEXT')}, 1, {length})"
