"""Builds the queries that find the join keys for which the other side of a join has no row."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from sqlglot import exp

from insightflow.schemas.answers import UnmatchedKeys
from insightflow.sql.catalog import Catalog
from insightflow.sql.conditions import split_conjuncts
from insightflow.sql.guard import render_sql
from insightflow.sql.resolver import Relation, Resolution

MAX_LISTED_KEYS = 10
_MAX_KEY_LENGTH = 80


@dataclass(frozen=True)
class KeyCheck:
    table: str
    other_table: str
    columns: list[str]
    sql: str  # rows of key, a similar key or NULL, the count of unmatched keys, and the count of all keys

    def build_report(self, rows: Sequence[Sequence[Any]]) -> UnmatchedKeys:
        return UnmatchedKeys(
            table=self.table,
            other_table=self.other_table,
            columns=self.columns,
            count=rows[0][2],
            total=rows[0][3],
            keys=[row[0] for row in rows],
            similar={row[0]: row[1] for row in rows if row[1] is not None},
        )


def list_key_checks(validated: exp.Query, catalog: Catalog) -> list[KeyCheck]:
    """Return one check for each direction of each equi-join."""
    tree = validated.copy()
    resolution = Resolution(tree, catalog)
    checks = [
        check
        for select in tree.find_all(exp.Select)
        if select.args.get("joins")
        for check in _JoinAnalyzer(select, resolution).list_checks()
    ]
    return list({check.sql: check for check in checks}.values())


def describe_unmatched_keys(report: UnmatchedKeys) -> str:
    keys = [
        f"“{key}” (differs from “{report.similar[key]}” only in case or spacing)"
        if key in report.similar
        else f"“{key}”"
        for key in report.keys
    ]
    omitted_count = report.count - len(keys)
    return (
        f"In {report.table}, {report.count:,} of {report.total:,} values of {' and '.join(report.columns)} "
        f"{'has' if report.count == 1 else 'have'} no match in {report.other_table}: "
        f"{', '.join(keys)}{f' and {omitted_count:,} more' if omitted_count else ''}."
    )


class _JoinAnalyzer:
    def __init__(self, select: exp.Select, resolution: Resolution) -> None:
        self._select, self._resolution = select, resolution
        self._items = {
            relation: clause.this
            for clause in (select.args.get("from_"), *select.args["joins"])
            if clause and (relation := resolution.relations.get(id(clause.this)))
        }

    def list_checks(self) -> Iterator[KeyCheck]:
        for join in self._select.args["joins"]:
            right = self._resolution.relations.get(id(join.this))
            conditions = split_conjuncts(join.args.get("on"))
            filters = [*conditions, *split_conjuncts(self._select.args.get("where"))]
            for left in self._items:
                if right is None or left is right:
                    break
                pairs = [
                    *self._pair_by_name(join, left, right),
                    *self._pair_by_equality(filters, left, right),
                ]
                if not pairs or (left.table and left.table is right.table):
                    continue
                keys = {left: [pair[0] for pair in pairs], right: [pair[1] for pair in pairs]}
                for own, other in ((left, right), (right, left)):
                    # WHERE selects the keys to report. Only ON decides whether they have a match.
                    yield KeyCheck(
                        self._get_name(own),
                        self._get_name(other),
                        list(dict.fromkeys(c.name for key in keys[own] for c in key.find_all(exp.Column))),
                        _build_check_sql(
                            self._select_keys(own, keys[own], filters),
                            self._select_keys(other, keys[other], conditions),
                            len(pairs),
                        ),
                    )

    def _pair_by_name(
        self, join: exp.Join, left: Relation, right: Relation
    ) -> list[tuple[exp.Expr, exp.Expr]]:
        left_names, right_names = (
            [output.name.name.casefold() for output in side.outputs if output.name] for side in (left, right)
        )
        using_names = [name.name.casefold() for name in join.args.get("using") or ()]
        return [
            (exp.column(name, quoted=True), exp.column(name, quoted=True))
            for name in (right_names if join.method == "NATURAL" else using_names)
            if name in left_names
        ]

    def _pair_by_equality(
        self, conditions: Sequence[exp.Expr], left: Relation, right: Relation
    ) -> Iterator[tuple[exp.Expr, exp.Expr]]:
        for condition in conditions:
            if isinstance(condition, exp.EQ):
                for first, second in ((condition.left, condition.right), (condition.right, condition.left)):
                    # A chain of full joins matches on COALESCE(a.key, b.key).
                    for key in first.iter_expressions() if len(self._find_relations(first)) > 1 else [first]:
                        is_key = key is first or isinstance(first, exp.Coalesce)
                        if is_key and self._reads_only(key, left) and self._reads_only(second, right):
                            yield key, second

    def _find_relations(self, node: exp.Expr) -> set[Relation | None]:
        return {self._resolution.columns.get(id(column), [None])[0] for column in node.find_all(exp.Column)}

    def _reads_only(self, node: exp.Expr, relation: Relation) -> bool:
        return self._find_relations(node) == {relation}

    def _get_name(self, relation: Relation) -> str:
        item = self._items[relation]
        return item.name if isinstance(item, exp.Table) else item.alias or "a subquery"

    def _select_keys(
        self, relation: Relation, keys: Sequence[exp.Expr], conditions: Sequence[exp.Expr]
    ) -> str:
        columns = [exp.alias_(key.copy(), f"__key{index}") for index, key in enumerate(keys)]
        query = exp.select(*columns).distinct().from_(self._items[relation].copy())
        query = query.where(*(each.copy() for each in conditions if self._reads_only(each, relation)))
        sql = render_sql(query, "duckdb")
        node: exp.Expr | None = self._select
        visible_count = None
        while node:  # wrap it in the common table expressions that are in scope
            if isinstance(node, exp.CTE):
                visible_count = node.index
            elif with_ := node.args.get("with_"):
                if ctes := [cte.copy() for cte in with_.expressions[:visible_count]]:
                    clause = render_sql(exp.With(expressions=ctes, recursive=with_.recursive), "duckdb")
                    sql = f"{clause} SELECT * FROM ({sql})"
                visible_count = None
            node = node.parent
        return sql


def _build_check_sql(own_keys: str, other_keys: str, key_count: int) -> str:
    names = [f"__key{index}" for index in range(key_count)]
    parts = ", ".join(f"coalesce({name}::VARCHAR, '(empty)')" for name in names)
    label = f"concat_ws(' / ', {parts})"
    folded = rf"regexp_replace(lower({label}), '[\s\pZ]', '', 'g')"
    return f"""
        WITH __own AS MATERIALIZED ({own_keys}), __other AS MATERIALIZED ({other_keys}),
        __unmatched AS (
            SELECT {label} AS label, {folded} AS folded
            FROM __own ANTI JOIN __other USING ({", ".join(names)})),
        __similar AS (SELECT min({label}) AS label, {folded} AS folded FROM __other GROUP BY 2)
        SELECT left(u.label, {_MAX_KEY_LENGTH}),
               left(nullif(s.label, u.label), {_MAX_KEY_LENGTH}) AS near_match,
               count(*) OVER (), (SELECT count(*) FROM __own)
        FROM __unmatched u LEFT JOIN __similar s USING (folded)
        ORDER BY near_match IS NULL, u.label LIMIT {MAX_LISTED_KEYS}"""
