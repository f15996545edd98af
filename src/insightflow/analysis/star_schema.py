"""A fact table and the tables that it reaches by many-to-one keys, so that a join repeats no row."""

from dataclasses import dataclass

from sqlglot import exp

from insightflow.analysis.columns import list_dimensions
from insightflow.analysis.rendering import SqlRenderer
from insightflow.errors import InvalidInput
from insightflow.sql.catalog import Catalog, Column, Join, Table
from insightflow.sql.identifiers import generate_unique_name
from insightflow.text2sql.join_graph import get_join_graph
from insightflow.text2sql.resolved_query import find_local
from insightflow.text2sql.source import BoundSource

MAX_DEPTH = 3
MAX_TABLES = 30


@dataclass(frozen=True, eq=False)
class Role:
    """One occurrence of a table. Two foreign keys to the same table give two roles."""

    alias: str
    table: Table
    parent: Role | None = None
    join: Join | None = None

    @property
    def path(self) -> list[Role]:
        """The roles to join, in order, to reach this one."""
        return [*self.parent.path, self] if self.parent else []


@dataclass(frozen=True)
class Field:
    role: Role
    column: Column

    @property
    def name(self) -> str:
        return f"{self.role.alias}.{self.column.name}"


def find_table(catalog: Catalog, name: str) -> Table:
    tables = catalog.find_tables(name)
    if len(tables) != 1:
        raise InvalidInput(f"{catalog.source} has {'several tables' if tables else 'no table'} named {name}.")
    return tables[0]


class StarSchema:
    def __init__(self, source: BoundSource, table: Table) -> None:
        self._source, self._catalog = source, source.catalog
        self._renderer = SqlRenderer(self._catalog)
        self._uniqueness: dict[Join, bool] = {}
        self.root = Role(table.name, table)
        self.roles = [self.root]
        for role in self.roles:  # breadth-first, because the loop appends
            joins = dict.fromkeys(get_join_graph(self._catalog).get_foreign_keys(role.table.key))
            for join in joins:
                is_repeat = any(step.join == join for step in role.path)
                if len(role.path) < MAX_DEPTH and len(self.roles) < MAX_TABLES and not is_repeat:
                    is_ambiguous = sum(other.target == join.target for other in joins) > 1
                    self._add_role(role, join, is_ambiguous)

    def find_field(self, name: str) -> Field:
        """Resolve `column` or `table.column`. The nearest table wins."""
        name = name.replace('"', "").replace("`", "").strip()
        qualifier, _, column_name = name.rpartition(".")
        return (
            self._resolve_field("", name)
            if self.root.table.get_column(name)
            else self._resolve_field(qualifier, column_name)
        )

    def bind_columns(self, node: exp.Expr) -> list[Field]:
        """Qualify the columns of `node` with their aliases, in place."""
        fields = []
        for column in find_local(node, exp.Column):
            if not column.is_star:
                fields.append(field := self._resolve_field(column.table, column.name))
                column.replace(exp.column(field.column.name, field.role.alias, quoted=True))
        return fields

    def list_dimensions(self) -> list[Field]:
        return [
            Field(role, column)
            for role in self.roles
            for column in list_dimensions(role.table, self._catalog, is_referenced=role is not self.root)
        ]

    def is_many_to_one(self, role: Role) -> bool:
        return all(self._is_target_unique(step.join) for step in role.path if step.join)

    def render_field(self, field: Field) -> str:
        return self._renderer.render_name(field.role.alias, field.column.name)

    def render_role(self, role: Role) -> str:
        """Return the FROM item of the root, or the outer join of any other role."""
        render_name = self._renderer.render_name
        item = f"{self._renderer.render_table(role.table)} AS {render_name(role.alias)}"
        if not (role.parent and role.join):
            return item
        conditions = (
            f"{render_name(role.parent.alias, name)} = {render_name(role.alias, target_name)}"
            for name, target_name in zip(role.join.columns, role.join.target_columns, strict=True)
        )
        return f"LEFT JOIN {item} ON {' AND '.join(conditions)}"

    def _add_role(self, parent: Role, join: Join, is_ambiguous: bool) -> None:
        table = self._catalog.by_key[join.target]
        aliases = {role.alias.lower() for role in self.roles}
        alias = table.name
        if is_ambiguous or alias.lower() in aliases:
            prefix = join.columns[0] if is_ambiguous or table is parent.table else parent.alias
            alias = generate_unique_name(f"{prefix.lower().removesuffix('id')}_{table.name}", aliases)
        if not table.has_broken_filter:
            self.roles.append(Role(alias, table, parent, join))

    def _resolve_field(self, qualifier: str, name: str) -> Field:
        roles = [role for role in self.roles if qualifier.casefold() in ("", role.alias.casefold())]
        roles = roles or [role for role in self.roles if role.table in self._catalog.find_tables(qualifier)]
        fields = [Field(role, column) for role in roles if (column := role.table.get_column(name))]
        if not fields:
            raise InvalidInput(
                f"There is no column {'.'.join(filter(None, [qualifier, name]))} in "
                f"{self.root.table.key} or in a table that its foreign keys reach."
            )
        nearest = [field for field in fields if len(field.role.path) == len(fields[0].role.path)]
        if len(nearest) > 1:
            raise InvalidInput(f"{name} is ambiguous. Use {' or '.join(field.name for field in nearest)}.")
        if not self.is_many_to_one(fields[0].role):
            raise InvalidInput(
                f"{fields[0].name} is reached by a key that is not unique, which repeats rows."
            )
        return fields[0]

    def _is_target_unique(self, join: Join) -> bool:
        """An inferred or taught key is unique only in a sample, so it is checked against the table."""
        table = self._catalog.by_key[join.target]
        if join.origin == "declared" and join.target_columns == table.primary_key:
            return True
        if join not in self._uniqueness:
            names = [self._renderer.render_name(name) for name in join.target_columns]
            self._uniqueness[join] = not self._source.run_query(
                f"SELECT COUNT(*) FROM {self._renderer.render_table(table)} "
                f"WHERE {' AND '.join(f'{name} IS NOT NULL' for name in names)} "
                f"GROUP BY {', '.join(names)} HAVING COUNT(*) > 1 LIMIT 1"
            ).rows
        return self._uniqueness[join]
