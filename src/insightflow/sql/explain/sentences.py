"""A query as sentences that describe its projection, joins, filters and order."""

from itertools import groupby

from sqlglot import exp

from insightflow.sql.catalog import Catalog, Kind
from insightflow.sql.conditions import split_conjuncts
from insightflow.sql.explain.phrases import ExpressionDescriber
from insightflow.sql.explain.tables import JoinLink, QueryRelations
from insightflow.sql.explain.wording import (
    find_column_prefix,
    find_common_prefix,
    format_ordinal,
    format_sentence,
    get_row_noun,
    humanize_name,
    join_phrases,
    pluralize_phrase,
    strip_article,
)
from insightflow.sql.identifiers import KEY_WORDS, split_words
from insightflow.sql.resolver import Relation

_LONG_PHRASE = 60
_DATES = (exp.Date, exp.CurrentDate, exp.CurrentTimestamp, exp.TimeToStr, exp.TimestampTrunc, exp.DateTrunc)


def explain_query(tree: exp.Expr, catalog: Catalog) -> str:
    """`tree` has passed the guard."""
    try:
        return _QueryDescriber(tree.copy(), catalog).describe_query()
    except RecursionError:
        return "This query is nested too deeply to put into words."


class _QueryDescriber(ExpressionDescriber):
    def __init__(self, tree: exp.Expr, catalog: Catalog) -> None:
        self._tree, self._catalog = tree, catalog
        self._tables = QueryRelations(tree, catalog)
        self._steps: list[str] = []
        self._alias_phrases: dict[int, str] = {}  # by the id of the aliased expression
        self._step_names: dict[int | str, str] = {}  # by the id of a subquery, or the name of a CTE
        self._nouns: dict[Relation, str] = {}  # what one row is called
        self._owning_selects: dict[Relation, exp.Select] = {}

    def describe_query(self) -> str:
        last = self._describe_subquery(self._tree, "shows")
        steps = [f"Step {n}: {step}" for n, step in enumerate(self._steps, 1)]
        return " ".join([*steps, f"Result: {last}"]) if steps else last

    def _add_step(self, query: exp.Expr) -> str:
        if id(query) not in self._step_names:
            text = self._describe_subquery(query, "finds")
            self._steps.append(text)
            self._step_names[id(query)] = f"step {len(self._steps)}"
        return self._step_names[id(query)]

    def _describe_subquery(self, query: exp.Expr, verb: str) -> str:
        if isinstance(query, exp.Values):
            return format_sentence(
                f"lists {join_phrases([self.describe_value(row) for row in query.expressions])}"
            )
        for cte in query.args["with_"].expressions if query.args.get("with_") else ():
            self._step_names[cte.alias] = self._add_step(cte.this)
        if inner := _unwrap_query(query):
            return " ".join(
                [
                    self._describe_subquery(inner, verb),
                    *map(format_sentence, self._describe_order_and_limit(query)),
                ]
            )
        if isinstance(query, exp.Select):
            parts = self._describe_select(query, verb)
        else:
            left, right = self._add_step(query.this), self._add_step(query.expression)
            distinct_suffix = ", without repeats" if query.args.get("distinct") else ""
            phrases = {
                "union": f"of {left} and {right} together{distinct_suffix}",
                "intersect": f"that are in both {left} and {right}",
                "except": f"of {left} that are not in {right}",
            }
            parts = [f"{verb} the rows {phrases[query.key]}"]
        return " ".join(map(format_sentence, parts + self._describe_order_and_limit(query)))

    def _describe_select(self, select: exp.Select, verb: str) -> list[str]:
        relations = self._register_relations(select)
        filters = self._list_filters(select)
        where = f" where {self.describe_conditions(filters)}" if filters else ""
        projection, groups = self._describe_projection(select), self._describe_groups(select)
        counts = verb == "shows" and projection.startswith("the number of ") and _is_count_only(select)
        phrase = (
            f"counts the {projection.removeprefix('the number of ')}" if counts else f"{verb} {projection}"
        )
        if groups:
            phrase = f"for each {groups}, {phrase}" if projection else f"{verb} each {groups}"
        if len(relations) > 1:
            parts = [
                phrase,
                *self._describe_joins(select),
                *([f"only those{where} are included"] if where else []),
            ]
        else:
            parts = [
                phrase + (self._describe_source(select, phrase, bool(where)) if relations else "") + where
            ]
        if distinct := select.args.get("distinct"):
            on = distinct.args.get("on")
            parts.append(
                f"only the first row for each {strip_article(self.describe_value(on))} is kept"
                if on
                else "repeats are left out"
            )
        for clause in filter(None, map(select.args.get, ("having", "qualify"))):
            parts.append(f"only those where {self.describe_condition(clause.this)} are kept")
        return parts

    def _register_relations(self, select: exp.Select) -> list[Relation]:
        """Assigns a noun to each relation in the FROM clause."""
        sources = self._tables.list_sources(select)
        relations = [relation for _, relation in sources]
        nouns = [self._get_row_noun(node, relation) for node, relation in sources]
        outer_nouns = [
            self._nouns.get(relation) for relation in self._tables.list_relations(select.parent_select)
        ]
        for n, (relation, noun) in enumerate(zip(relations, nouns, strict=True)):
            if nouns.count(noun) > 1:
                noun = f"{format_ordinal(nouns[:n].count(noun))} {noun}"
            elif noun in outer_nouns and self._tables.is_correlated(select):
                noun = f"other {noun}"
            self._nouns[relation], self._owning_selects[relation] = noun, select
        return relations

    def _get_row_noun(self, node: exp.Expr, relation: Relation) -> str:
        if table := relation.table:
            is_ambiguous = len(self._catalog.find_in_all_schemas(table.name)) > 1
            # A prefix that all table and column names share is dropped.
            start = find_common_prefix(
                [t.name for t in self._catalog.tables] + [c.name for c in table.columns]
            )
            name = (
                table.name[len(start) :]
                if len(self._catalog.tables) > 2 and start != table.name
                else table.name
            )
            return get_row_noun(f"{table.schema} {name}" if is_ambiguous and table.schema else name)
        if isinstance(node, exp.Table) and isinstance(node.this, exp.Identifier):
            return f"{self._step_names.get(node.name, 'earlier')} row"
        if isinstance(node, exp.Subquery | exp.Values) or isinstance(node.this, exp.Subquery):
            return f"{self._add_step(node.this if isinstance(node, exp.Lateral) else node)} row"
        return "generated value"

    def _get_plural_noun(self, relation: Relation) -> str:
        noun = self._nouns.get(relation, "row")
        return f"rows of {noun.removesuffix(' row')}" if noun.startswith("step ") else pluralize_phrase(noun)

    def _describe_source(self, select: exp.Select, phrase: str, filtered: bool) -> str:
        relation = self._tables.list_relations(select)[0]
        plural_noun = self._get_plural_noun(relation)
        if phrase.endswith(f" {plural_noun}") or (
            not filtered and f"number of {plural_noun} where" in phrase
        ):
            return ""
        if select.args.get("group"):
            return f" among the {plural_noun}"
        if any(map(_has_aggregate, select.expressions)):
            return f" across {'the' if filtered else 'all'} {plural_noun}"
        is_subset = filtered or select.args.get("limit") or " of " in plural_noun
        return f" of the {plural_noun}" if is_subset else f" of each {self._nouns[relation]}"

    def _describe_projection(self, select: exp.Select) -> str:
        """Adjacent columns of one table share their prefix: "the customer's name and city"."""
        grouped = [self.describe_value(term) for term in self._list_group_terms(select)]
        phrases, last = [], None
        for item in select.expressions:
            if (phrase := self._describe_item(item, select)) in grouped:
                continue
            owner, mark, _ = phrase.partition("’s ")
            prefix = (owner + mark if mark else "the ") if isinstance(item.unalias(), exp.Column) else None
            phrases.append(phrase.removeprefix(prefix) if prefix and prefix == last else phrase)
            last = prefix
        return join_phrases(phrases)

    def _describe_item(self, item: exp.Expr, select: exp.Select) -> str:
        if not (isinstance(item, exp.Star | exp.Column) and item.is_star):
            return self.describe_value(item)
        relations, qualifier = self._tables.list_relations(select), item.text("table")
        chosen = [
            self._get_plural_noun(r)
            for r in relations
            if not qualifier or (r.name and r.name.name == qualifier)
        ]
        return "all details" + (f" of the {join_phrases(chosen)}" if len(relations) > 1 else "")

    def _list_group_terms(self, select: exp.Select) -> list[exp.Expr]:
        group = select.args.get("group")
        if group and group.args.get("all"):
            return [item for item in select.expressions if not _has_aggregate(item)]
        return [_resolve_position(term, select) for term in group.iter_expressions()] if group else []

    def _describe_groups(self, select: exp.Select) -> str:
        """Grouping by a table's key, or by a column that refers to it, is "for each" of its rows."""
        terms = [(term, self._tables.resolve_column(term)[0]) for term in self._list_group_terms(select)]
        keys = {(r, r.table.primary_key): r for r in self._tables.list_relations(select) if r.table}
        for link in self._tables.list_links(select):
            if link.is_many_to_one and (link.target, (link.target_column,)) in keys:
                keys[link.source, (link.column,)] = link.target
        entities = [keys.get((relation, (term.name,))) if relation else None for term, relation in terms]
        phrase = [
            self._nouns[entity] if entity else strip_article(self.describe_value(term)).replace("’s ", " ")
            for (term, relation), entity in zip(terms, entities, strict=True)
            if entity or relation is None or relation not in entities
        ]
        return join_phrases(list(dict.fromkeys(phrase)))

    def _list_filters(self, select: exp.Select) -> list[exp.Expr]:
        clauses = [join.args.get("on") for join in self._tables.list_joins(select) if not join.side]
        conditions = [
            part for clause in [*clauses, select.args.get("where")] for part in split_conjuncts(clause)
        ]
        return [condition for condition in conditions if not self._tables.get_link(condition, select)]

    def _describe_joins(self, select: exp.Select) -> list[str]:
        links = self._tables.list_links(select)
        parts: list[str] = []
        for own, run in groupby(
            (link for link in links if link.is_many_to_one), key=lambda link: link.source
        ):
            targets = join_phrases([self._describe_join_target(link) for link in run])
            parts.append(f"each {self._nouns[own]} {'' if parts else 'is matched '}with {targets}")
        parts = [", and ".join(parts)] if parts else []
        for link in (link for link in links if not link.is_many_to_one):
            columns = " and ".join(dict.fromkeys(map(humanize_name, (link.column, link.target_column))))
            parts.append(
                f"the {self._get_plural_noun(link.source)} are matched with the "
                f"{self._get_plural_noun(link.target)} by {columns}"
            )
        linked = {relation for link in links for relation in (link.source, link.target)}
        first = self._get_plural_noun(self._tables.list_relations(select)[0])
        for join in self._tables.list_joins(select):
            relation = self._tables.list_relations(join.this)[0]
            joined, conditions = self._get_plural_noun(relation), split_conjuncts(join.args.get("on"))
            if join.method == "NATURAL":
                parts.append(f"the {joined} are matched by every column that has the same name")
            elif relation not in linked and not join.side:
                parts.append(f"every row is paired with every one of the {joined}")
            if join.side:
                if rest := [part for part in conditions if not self._tables.get_link(part, select)]:
                    parts.append(f"the {joined} are matched only where {self.describe_conditions(rest)}")
                kept = {"LEFT": f"{first} with no matching {joined}", "RIGHT": f"{joined} with no match"}
                parts.append(f"{kept.get(join.side, 'rows with no match on either side')} are kept too")
        return parts

    def _describe_join_target(self, link: JoinLink) -> str:
        """Names the join column unless the table's name implies it."""
        noun, name = self._nouns[link.target], _get_column_noun(link.source, link.column)
        stem = humanize_name(" ".join(word for word in split_words(name) if word not in KEY_WORDS))
        is_implied = stem.replace(" ", "").removesuffix("id") in noun.replace(" ", "")
        return f"its {noun}" + ("" if is_implied else f" (by {name})")

    def _describe_order_and_limit(self, query: exp.Expr) -> list[str]:
        order, limit, offset = (query.args.get(clause) for clause in ("order", "limit", "offset"))
        terms = [
            (_resolve_position(t.this, query), bool(t.args.get("desc")))
            for t in (order.expressions if order else ())
        ]
        count = limit and self.describe_value(
            limit.args.get("expression") or limit.args.get("count") or exp.Literal.number(1)
        )
        if count and len(terms) == 1 and not offset and (superlative := self.describe_extreme(*terms[0])):
            return [
                f"only the one with {superlative} is kept"
                if count == "1"
                else f"only the {count} with {superlative} are kept"
            ]
        parts = (
            [f"the list is sorted by {', then by '.join(self.describe_order(*t) for t in terms)}"]
            if terms
            else []
        )
        if offset:
            parts.append(f"it skips the first {self.describe_value(offset.expression)}")
        if count:
            rows = "row is" if count == "1" else f"{count} rows are"
            parts.append(f"only the {'next' if offset else 'first'} {rows} kept")
        return [", and ".join(parts)] if parts else []

    def describe_column(self, column: exp.Column) -> str:
        relation, output = self._tables.resolve_column(column)
        if output is None:
            return "all details"
        if relation is None and output.expression is not None:
            if (key := id(output.expression)) not in self._alias_phrases:
                self._alias_phrases[key] = self.describe_value(output.expression)
            phrase = self._alias_phrases[key]  # already described in the projection
            return phrase if len(phrase) < _LONG_PHRASE else f"the “{column.name}”"
        name = _get_column_noun(relation, column.name)
        if name.endswith("ed") and self.get_kind(column) in ("date", "datetime"):
            name += " date"
        if relation is None or relation not in self._nouns:
            return f"the {name}"
        owning_select, noun = self._owning_selects[relation], self._nouns[relation]
        if owning_select is column.parent_select and len(self._tables.list_relations(owning_select)) == 1:
            return f"the {name}"
        if noun.startswith("step "):
            return f"the {name} from {noun.removesuffix(' row')}"
        if owning_select is not column.parent_select:
            return f"this {noun}’s {name.removeprefix(f'{noun} ')}"
        front, _, last = noun.rpartition(" ")
        if f"{name} ".startswith(f"{noun} "):
            return f"the {name}"
        return f"the {front} {name}" if f"{name} ".startswith(f"{last} ") else f"the {noun}’s {name}"

    def get_kind(self, node: exp.Expr) -> Kind | None:
        while isinstance(node, exp.Alias | exp.Paren | exp.Min | exp.Max):
            node = node.this
        if isinstance(node, _DATES):
            return "date"
        output = self._tables.resolve_column(node)[1]
        if output and output.column:
            return output.column.kind
        return self.get_kind(output.expression) if output and output.expression else None

    def describe_counted_rows(self, node: exp.Expr) -> str:
        select = node.parent_select
        if not select or not self._tables.list_relations(select):
            return "rows"
        grain = self._tables.get_grain(select)
        plural_noun = self._get_plural_noun(grain) if grain else "matched rows"
        relation, output = (
            self._tables.resolve_column(node.this) if isinstance(node, exp.Count) else (None, None)
        )
        optional = any(join.side for join in self._tables.list_joins(select)) and relation is not grain
        if output and (optional or not output.column or output.column.has_nulls):
            return f"{plural_noun} with a known {strip_article(self.describe_column(node.this))}"
        return plural_noun

    def describe_inline_query(self, query: exp.Expr) -> str:
        select = query.unnest()
        if not isinstance(select, exp.Select) or not self._is_simple(select):
            return f"the result of {self._add_step(select)}"
        relation, filters, projection = (
            self._register_relations(select)[0],
            self._list_filters(select),
            self._describe_projection(select),
        )
        if any(map(_has_aggregate, select.expressions)):
            projection += self._describe_source(select, projection, bool(filters))
        else:
            projection = pluralize_phrase(projection) if isinstance(query.parent, exp.In) else projection
            projection += f" of the {self._get_plural_noun(relation)}"
        return f"{projection} (those where {self.describe_conditions(filters)})" if filters else projection

    def describe_exists(self, query: exp.Expr, denied: bool) -> str:
        select = query.unnest()
        if not isinstance(select, exp.Select) or not self._is_simple(select):
            return f"{self._add_step(select)} finds {'nothing' if denied else 'something'}"
        noun, filters = self._nouns[self._register_relations(select)[0]], self._list_filters(select)
        where = f" (where {self.describe_conditions(filters)})" if filters else ""
        return f"there is {'no' if denied else 'at least one'} {noun}{where}"

    def _is_simple(self, select: exp.Select) -> bool:
        return len(self._tables.list_relations(select)) == 1 and _list_clauses(select) <= {
            "where",
            "distinct",
        }


def _get_column_noun(relation: Relation | None, name: str) -> str:
    names = [column.name for column in relation.table.columns] if relation and relation.table else []
    noun = humanize_name(name[len(find_column_prefix(names)) :] if name in names else name)
    return f"“{noun}” mark" if noun.startswith(("is ", "has ")) else noun


def _list_clauses(select: exp.Select) -> set[str | None]:
    return {clause.arg_key for clause in select.iter_expressions()} - {"expressions", "from_"}


def _unwrap_query(query: exp.Expr) -> exp.Expr | None:
    """The query inside parentheses, or inside `SELECT * FROM (...)`."""
    if isinstance(query, exp.Select) and query.expressions == [exp.Star()] and not _list_clauses(query):
        query = query.args["from_"].this if query.args.get("from_") else query
    return (
        query.this
        if isinstance(query, exp.Subquery) and isinstance(query.this, exp.Query | exp.Values)
        else None
    )


def _has_aggregate(item: exp.Expr) -> bool:
    nodes = item.walk(prune=lambda node: isinstance(node, exp.Query | exp.Window))
    return any(isinstance(node, exp.AggFunc) for node in nodes)


def _is_count_only(select: exp.Select) -> bool:
    grouped = select.args["group"].expressions if select.args.get("group") else []
    items = [item.unalias() for item in select.expressions]
    return [type(item) for item in items if _has_aggregate(item)] == [exp.Count] and len(items) <= len(
        grouped
    ) + 1


def _resolve_position(term: exp.Expr, query: exp.Expr) -> exp.Expr:
    """ORDER BY 2 means the second column."""
    items = query.selects if isinstance(query, exp.Query) else []
    position = int(term.name) if isinstance(term, exp.Literal) and term.is_int else 0
    return items[position - 1].unalias() if 0 < position <= len(items) else term
