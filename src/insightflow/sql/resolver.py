"""Resolves each identifier in a query, and normalizes it to the database's spelling."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from difflib import get_close_matches

from sqlglot import exp

from insightflow.errors import Refused, TooLarge
from insightflow.sql.catalog import Catalog, Column, Table
from insightflow.sql.functions import get_function_name
from insightflow.sql.identifiers import build_identifier, get_schema, is_reserved, set_schema

Origins = frozenset[tuple[str, str]]  # the stored columns that a value derives from: table key and name

ROWS = ""  # a pseudo-column name for the table's set of rows

MAX_RELATIONS = 500
MAX_STAR_COLUMNS = 50_000  # nested stars multiply

_WHOLE_ROW = "whole_row"  # metadata key on a column node that names a relation, as in row_to_json(t)
_JSON_EACH = ("key", "value", "type", "atom", "id", "parent", "fullkey", "path")


class UnknownName(Refused):
    """The message is the same for a hidden object as for a nonexistent one."""


@dataclass(frozen=True)
class Output:
    """One column of a table or of a subquery."""

    name: exp.Identifier | None
    origins: Origins = frozenset()
    column: Column | None = None  # set on a table's own columns
    expression: exp.Expr | None = None  # set on a query's columns
    fields: tuple[str, ...] = ()  # of a stored composite value


@dataclass(frozen=True, eq=False)
class Relation:
    """A table, subquery or table function in a FROM clause."""

    name: exp.Identifier | None
    outputs: Sequence[Output]
    table: Table | None = None


@dataclass
class _Scope:
    parent: _Scope | None = None
    ctes: list[Relation] = field(default_factory=list)
    relations: list[Relation] = field(default_factory=list)
    aliases: list[Output] = field(default_factory=list)

    def list_enclosing_scopes(self) -> Iterable[_Scope]:
        return [self, *(self.parent.list_enclosing_scopes() if self.parent else ())]

    def create_child(self) -> _Scope:
        return _Scope(self, list(self.ctes))


class Resolution:
    """Resolves `tree` in place. Nodes are keyed by `id`, since equal nodes may resolve differently."""

    def __init__(self, tree: exp.Expr, catalog: Catalog) -> None:
        if sum(1 for _ in tree.find_all(exp.From, exp.Join, exp.CTE)) > MAX_RELATIONS:
            raise TooLarge(f"The query reads more than {MAX_RELATIONS} tables and subqueries.")
        self._catalog = catalog
        self._star_column_count = 0
        self._scopes: dict[int, _Scope] = {}
        self.relations: dict[int, Relation] = {}
        self.columns: dict[int, tuple[Relation | None, Output]] = {}
        self.row_dependencies: set[tuple[str, str]] = set()  # stored columns that filter, join, group or sort
        for alias in tree.find_all(exp.Alias, exp.TableAlias):
            for name in alias.iter_expressions():
                if isinstance(name, exp.Identifier) and is_reserved(name.name, catalog.dialect):
                    name.set("quoted", True)
        self.outputs = self._resolve_query(tree, _Scope())
        for table in tree.find_all(exp.Table):
            if id(table) not in self.relations:
                raise Refused(f"{table.sql(catalog.dialect)} can only be read in a FROM clause.")
        if catalog.dialect == "postgres":
            for access in tree.find_all(exp.Dot):
                self._resolve_field(access)

    def _resolve_field(self, access: exp.Dot) -> None:
        """PostgreSQL reads `(x).f` as the call f(x) unless x has a field f, so the field must be known."""
        fields = self._get_fields(access.this.unnest()) if isinstance(access.this, exp.Paren) else ()
        if fields and isinstance(access.expression, exp.Star):
            return
        matches = _filter_by_name(
            [Output(build_identifier(name, "postgres")) for name in fields], access.name
        )
        if not (matches and isinstance(access.expression, exp.Identifier)):
            hint = f" Its fields are {', '.join(fields)}." if fields else ""
            raise UnknownName(f"{access.this.sql('postgres')} has no field named {access.name}.{hint}")
        _copy_spelling(access.expression, matches[0].name)

    def _get_fields(self, node: exp.Expr) -> tuple[str, ...]:
        return self.columns[id(node)][1].fields if id(node) in self.columns else ()

    def _resolve_query(self, query: exp.Expr, outer: _Scope) -> list[Output]:
        scope = self._scopes[id(query)] = outer.create_child()
        if with_ := query.args.get("with_"):
            for cte in with_.expressions:
                self._resolve_cte(cte, scope, with_.recursive)
        if isinstance(query, exp.Select):
            return self._resolve_select(query, scope)
        if isinstance(query, exp.Values):
            origins = self._resolve_expressions(query.expressions, scope)
            width = len(query.expressions[0].expressions)
            return [Output(exp.to_identifier(f"column{n + 1}"), origins) for n in range(width)]
        if not isinstance(query, exp.SetOperation | exp.Subquery):
            raise Refused(f"{query.key.upper()} cannot be used as a query here.")
        outputs = self._resolve_query(query.this, scope)
        if isinstance(query, exp.SetOperation):
            others = self._resolve_query(query.expression, scope)
            if query.args.get("by_name") or len(others) != len(outputs):
                self.row_dependencies.update(*(output.origins for output in others))
                outputs = outputs + others
            else:
                outputs = [
                    replace(a, origins=a.origins | b.origins) for a, b in zip(outputs, others, strict=True)
                ]
        scope.aliases = outputs
        scope.relations = self._scopes[id(query.this)].relations
        self._resolve_clauses(query, scope, excluded=("this", "expression", "alias", "joins"))
        return outputs

    def _resolve_cte(self, cte: exp.CTE, scope: _Scope, recursive: bool) -> None:
        alias, body = cte.args["alias"], cte.this
        may_recur = recursive or self._catalog.dialect == "sqlite"
        if (
            may_recur
            and isinstance(body, exp.Union)
            and not body.args.get("by_name")
            and _references_table(body.expression, cte.alias)
        ):
            # Only the last branch can reference the CTE. Elsewhere its name could resolve to a real table.
            inner = scope.create_child()
            for nested in body.ctes:
                self._resolve_cte(nested, inner, recursive=False)
            relation = Relation(
                alias.this, _apply_column_aliases(self._resolve_query(body.this, inner), alias)
            )
            inner.ctes.insert(0, relation)
            outputs = [*relation.outputs, *self._resolve_query(body.expression, inner)]
            self.row_dependencies.update(*(output.origins for output in outputs))
            inner.aliases = outputs
            self._resolve_clauses(body, inner, excluded=("this", "expression"))
        else:
            relation = Relation(alias.this, _apply_column_aliases(self._resolve_query(body, scope), alias))
        scope.ctes.insert(0, relation)

    def _resolve_select(self, select: exp.Select, scope: _Scope) -> list[Output]:
        conditions: list[exp.Expr] = []
        if from_ := select.args.get("from_"):
            self._resolve_source(from_.this, scope, conditions)
        self._resolve_joins(select, scope, conditions)
        outputs: list[Output] = []
        for item in select.expressions:
            if isinstance(item, exp.Star) or (isinstance(item, exp.Column) and item.is_star):
                outputs += self._expand_star(item, scope)
                continue
            origins = self._resolve_expressions([item], scope)
            formula = item.unalias()
            outputs.append(
                Output(_get_output_name(item), origins, expression=formula, fields=self._get_fields(formula))
            )
            if not isinstance(item, exp.Column):
                scope.aliases.append(outputs[-1])
        self.row_dependencies |= self._resolve_expressions(conditions, scope)
        self._resolve_clauses(select, scope, excluded=("expressions", "from_", "joins"))
        return outputs

    def _resolve_clauses(self, query: exp.Expr, scope: _Scope, excluded: tuple[str, ...]) -> None:
        clauses = [node for node in query.iter_expressions() if node.arg_key not in ("with_", *excluded)]
        self.row_dependencies |= self._resolve_expressions(clauses, scope)

    def _resolve_joins(self, node: exp.Expr, scope: _Scope, conditions: list[exp.Expr]) -> None:
        for join in node.args.get("joins") or ():
            left_outputs = [output for relation in scope.relations for output in relation.outputs]
            count = len(scope.relations)
            self._resolve_source(join.this, scope, conditions)
            right_outputs = [output for relation in scope.relations[count:] for output in relation.outputs]
            if join.method == "NATURAL":
                for output in right_outputs:
                    for left_output in _filter_by_name(left_outputs, output.name.name) if output.name else ():
                        self.row_dependencies |= output.origins | left_output.origins
            for name in join.args.get("using") or ():
                left, right = (
                    _filter_by_name(left_outputs, name.name),
                    _filter_by_name(right_outputs, name.name),
                )
                if not (left and right):
                    raise UnknownName(f"USING needs a column named {name.name} on both sides.")
                self.row_dependencies |= left[0].origins | right[0].origins
                _copy_spelling(name.find(exp.Identifier), right[0].name)
            conditions += [part for part in join.iter_expressions() if part.arg_key not in ("this", "using")]

    def _resolve_source(self, node: exp.Expr, scope: _Scope, conditions: list[exp.Expr]) -> None:
        alias, inner = node.args.get("alias"), node.this
        if isinstance(node, exp.Subquery) and _is_parenthesized_join(node):
            count = len(scope.relations)
            self._resolve_source(inner, scope, conditions)
            if alias:
                outputs = [output for relation in scope.relations[count:] for output in relation.outputs]
                scope.relations.append(Relation(alias.this, _apply_column_aliases(outputs, alias)))
        else:
            if isinstance(node, exp.Table) and isinstance(inner, exp.Identifier):
                relation = self._resolve_table(node, scope)
            elif isinstance(node, exp.Subquery | exp.Values):
                relation = Relation(None, self._resolve_query(node, scope))
            elif isinstance(inner, exp.Subquery):
                relation = Relation(None, self._resolve_query(inner, scope))
            else:
                relation = self._resolve_table_function(node, scope)
            name = alias.this if alias and alias.this else relation.name
            relation = Relation(name, _apply_column_aliases(relation.outputs, alias), relation.table)
            self.relations[id(node)] = relation
            scope.relations.append(relation)
        self._resolve_joins(node, scope, conditions)

    def _resolve_table(self, node: exp.Table, scope: _Scope) -> Relation:
        catalog, dialect = self._catalog, self._catalog.dialect
        self._resolve_clauses(node, scope, excluded=("this", "db", "catalog", "alias", "joins"))
        if not node.db and (ctes := _filter_by_name(scope.ctes, node.name)):
            _copy_spelling(node.this, ctes[0].name)
            return ctes[0]
        matches = catalog.resolve_tables(node.name, get_schema(node))
        stored_name = (matches[0].schema, matches[0].name) if matches else None
        if not (matches or node.catalog) and (partition := _find_partition(catalog, node.name, node.db)):
            matches, stored_name = [partition[0]], partition[1]
        if len(matches) > 1:
            raise UnknownName(
                f"{node.name} could be {' or '.join(t.key for t in matches)}. Qualify it with its schema."
            )
        if not stored_name:
            reference = ".".join(part.name for part in node.parts)
            raise UnknownName(
                f"There is no table named {reference}.{_suggest_name(reference, catalog.by_key)}"
            )
        table = matches[0]
        self.row_dependencies.add((table.key, ROWS))
        schema, name = stored_name
        node.set("this", build_identifier(name, dialect))
        set_schema(node, schema, dialect)
        outputs = [
            Output(
                build_identifier(column.name, dialect),
                frozenset({(table.key, column.name)}),
                column,
                fields=column.fields,
            )
            for column in table.columns
        ]
        return Relation(node.this, outputs, table)

    def _resolve_table_function(self, node: exp.Expr, scope: _Scope) -> Relation:
        call = node if isinstance(node, exp.Unnest) else node.this
        if not isinstance(call, exp.Func) or node.args.get("db"):
            raise Refused(f"{node.sql(self._catalog.dialect)} cannot be used as a table.")
        parts = [part for part in node.iter_expressions() if part.arg_key not in ("alias", "joins")]
        origins = self._resolve_expressions(parts, scope)
        self.row_dependencies |= origins
        # Column names must be known: PostgreSQL reads `t.f` as the call f(t) if t has no such column.
        name = get_function_name(call).removeprefix("exploding_")
        alias = node.args.get("alias") or (call is not node and call.args.get("alias"))
        column_names = _JSON_EACH if name.startswith("json") else ("number" if name == "numbers" else name,)
        names = [exp.to_identifier(n) for n in column_names]
        if alias:
            names = [*alias.columns] or [*names, alias.this]
        if isinstance(ordinal := node.args.get("offset"), exp.Identifier):
            names.append(ordinal)
        return Relation(alias.this if alias else exp.to_identifier(name), [Output(n, origins) for n in names])

    def _expand_star(self, node: exp.Expr, scope: _Scope) -> list[Output]:
        relations = scope.relations
        if isinstance(node, exp.Column):
            relations, node = [self._resolve_qualifier(node, scope)], node.this
        self.row_dependencies |= self._resolve_expressions(node.iter_expressions(), scope)
        self._star_column_count += sum(len(relation.outputs) for relation in relations)
        if self._star_column_count > MAX_STAR_COLUMNS:
            raise TooLarge(f"The query's * expands to more than {MAX_STAR_COLUMNS:,} columns.")
        return [replace(output, column=None) for relation in relations for output in relation.outputs]

    def _resolve_expressions(self, nodes: Iterable[exp.Expr], scope: _Scope) -> Origins:
        origins: set[tuple[str, str]] = set()
        for root in list(nodes):
            for node in list(root.walk(prune=lambda n: isinstance(n, exp.Query | exp.Column | exp.Star))):
                if isinstance(node, exp.Query):
                    outputs = self._resolve_query(node, scope)
                    if not isinstance(node.parent, exp.Exists):
                        origins.update(*(output.origins for output in outputs))
                elif isinstance(node, exp.Column | exp.Star) and node.is_star:
                    outputs = self._expand_star(node, scope)
                    if not isinstance(node.parent, exp.Count):
                        origins.update(*(output.origins for output in outputs))
                elif isinstance(node, exp.Column):
                    origins |= self._resolve_column(node, scope)
        return frozenset(origins)

    def _resolve_qualifier(self, column: exp.Column, scope: _Scope) -> Relation:
        for level in scope.list_enclosing_scopes():
            matches = _filter_by_name(level.relations, column.table)
            if column.db:
                qualifier = get_schema(column) if self._catalog.dialect == "trino" else column.db
                tables = self._catalog.resolve_tables(column.table, qualifier)
                matches = [relation for relation in matches if relation.table in tables]
            if matches:
                _copy_spelling(column.args["table"], matches[0].name)
                schema = matches[0].table.schema if matches[0].table and column.db else None
                set_schema(column, schema, self._catalog.dialect)
                # Two tables may share a qualifier, as long as each column is in only one.
                return next((r for r in matches if _filter_by_name(r.outputs, column.name)), matches[0])
        raise UnknownName(f"{column.table}.{column.name} needs {column.table} in the FROM clause.")

    def _resolve_column(self, column: exp.Column, scope: _Scope) -> Origins:
        matches: list[tuple[Relation | None, Output]] = []
        searched = [self._resolve_qualifier(column, scope)] if column.table else []
        if searched:
            matches = [(searched[0], output) for output in _filter_by_name(searched[0].outputs, column.name)]
        else:
            for level in scope.list_enclosing_scopes():
                searched += level.relations
                stored = [
                    (r, output) for r in level.relations for output in _filter_by_name(r.outputs, column.name)
                ]
                aliases = [(None, output) for output in _filter_by_name(level.aliases, column.name)]
                is_sort_key = isinstance(column.parent, exp.Ordered) and level is scope
                matches = [*aliases, *stored] if is_sort_key else [*stored, *aliases]
                if matches:
                    break
        if matches:
            _copy_spelling(column.this, matches[0][1].name)
            self.columns[id(column)] = matches[0]
            return frozenset().union(*(output.origins for _, output in matches))
        has_row_values = self._catalog.dialect in ("postgres", "duckdb")
        if has_row_values and not column.table and (relations := _filter_by_name(searched, column.name)):
            _copy_spelling(column.this, relations[0].name)
            column.meta[_WHOLE_ROW] = True
            return frozenset().union(*(output.origins for output in relations[0].outputs))
        if self._catalog.dialect == "sqlite" and not column.table and column.this.args.get("quoted"):
            # SQLite reads "text" as a string when no column has that name.
            column.replace(exp.Literal.string(column.name))
            return frozenset()
        table_names = " or ".join(dict.fromkeys(r.table.key for r in searched if r.table))
        known_names = [output.name.name for r in searched for output in r.outputs if output.name]
        raise UnknownName(
            f"There is no column named {column.name}{table_names and f' in {table_names}'}."
            f"{_suggest_name(column.name, known_names)}"
        )


def selects_whole_rows(resolved: exp.Expr) -> bool:
    """Return whether the query reads columns that it does not name."""
    return any(not isinstance(star.parent, exp.Count) for star in resolved.find_all(exp.Star)) or any(
        column.meta.get(_WHOLE_ROW) for column in resolved.find_all(exp.Column)
    )


def _find_partition(catalog: Catalog, name: str, schema: str) -> tuple[Table, tuple[str | None, str]] | None:
    """Return the parent table, whose access rules apply, and the partition's stored schema and name."""
    for table in catalog.tables:
        for partition_schema, partition_name in table.partitions:
            if partition_name.casefold() == name.casefold() and schema.casefold() in (
                "",
                partition_schema.casefold(),
            ):
                return table, (
                    None if partition_schema == catalog.default_schema else partition_schema,
                    partition_name,
                )
    return None


def _filter_by_name[Named: (Output, Relation)](candidates: Sequence[Named], name: str) -> list[Named]:
    matches = [
        candidate
        for candidate in candidates
        if candidate.name and candidate.name.name.casefold() == name.casefold()
    ]
    return [candidate for candidate in matches if candidate.name and candidate.name.name == name] or matches


def _copy_spelling(reference: exp.Identifier, definition: exp.Identifier | None) -> None:
    if definition:
        reference.set("this", definition.name)
        reference.set("quoted", definition.quoted)


def _apply_column_aliases(outputs: Sequence[Output], alias: exp.TableAlias | None) -> list[Output]:
    names = alias.columns if alias else []
    renamed = [replace(o, name=name.find(exp.Identifier)) for o, name in zip(outputs, names, strict=False)]
    return [*renamed, *outputs[len(renamed) :]]


def _get_output_name(item: exp.Expr) -> exp.Identifier | None:
    while isinstance(item, exp.Cast | exp.Paren | exp.Window | exp.Filter):
        item = item.this
    if isinstance(item, exp.Alias | exp.Column):
        name: exp.Identifier = item.args.get("alias") or item.this
        return name
    return exp.to_identifier(get_function_name(item)) if isinstance(item, exp.Func) else None


def _references_table(query: exp.Expr, name: str) -> bool:
    return any(table.name.casefold() == name.casefold() for table in query.find_all(exp.Table))


def _is_parenthesized_join(node: exp.Subquery) -> bool:
    inner = node.this
    if isinstance(inner, exp.Subquery):
        return bool(inner.args.get("joins")) or _is_parenthesized_join(inner)
    return isinstance(inner, exp.Table)


def _suggest_name(name: str, known_names: Iterable[str]) -> str:
    spellings = {other.casefold(): other for other in known_names}
    close_matches = get_close_matches(name.casefold(), spellings, n=1, cutoff=0.7)
    return f" Did you mean {spellings[close_matches[0]]}?" if close_matches else ""
