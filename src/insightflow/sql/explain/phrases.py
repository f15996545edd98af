"""A value as a noun phrase, and a condition as a clause."""

import re
from abc import ABC, abstractmethod

from sqlglot import exp

from insightflow.sql.catalog import Kind
from insightflow.sql.explain.calls import describe_call, get_weekday_argument, is_weekday_name_case
from insightflow.sql.explain.wording import (
    WEEKDAYS,
    format_number_literal,
    format_quantity,
    format_text_literal,
    humanize_name,
    is_plural,
    join_phrases,
    pluralize_phrase,
    strip_article,
)

# For each comparison: the verb for numbers, the verb for dates, its converse, and its negation.
_COMPARISONS: dict[type[exp.Expr], tuple[str, str, type[exp.Expr], type[exp.Expr]]] = {
    exp.EQ: ("is", "is", exp.EQ, exp.NEQ),
    exp.NEQ: ("is not", "is not", exp.NEQ, exp.EQ),
    exp.NullSafeEQ: ("is", "is", exp.NullSafeEQ, exp.NullSafeNEQ),
    exp.NullSafeNEQ: ("is anything but", "is anything but", exp.NullSafeNEQ, exp.NullSafeEQ),
    exp.GT: ("is more than", "is after", exp.LT, exp.LTE),
    exp.GTE: ("is at least", "is on or after", exp.LTE, exp.LT),
    exp.LT: ("is less than", "is before", exp.GT, exp.GTE),
    exp.LTE: ("is at most", "is on or before", exp.GTE, exp.GT),
}
_OPERATORS: dict[type[exp.Expr], str] = {
    exp.Add: "plus", exp.Sub: "minus", exp.Mul: "times", exp.Div: "divided by", exp.IntDiv: "divided by",
    exp.Mod: "modulo", exp.Pow: "to the power of", exp.DPipe: "followed by",
}  # fmt: skip
_AGGREGATE_ADJECTIVES: dict[type[exp.Expr], str] = {
    exp.Sum: "total",
    exp.Avg: "average",
    exp.Median: "median",
    exp.Mode: "commonest",
}
_CONDITIONS = (exp.Predicate, exp.Connector, exp.Not)


class ExpressionDescriber(ABC):
    """A subclass implements the parts that depend on the enclosing query."""

    @abstractmethod
    def describe_column(self, column: exp.Column) -> str: ...

    @abstractmethod
    def get_kind(self, node: exp.Expr) -> Kind | None: ...

    @abstractmethod
    def describe_counted_rows(self, node: exp.Expr) -> str:
        """What a COUNT at this node counts, in the plural."""

    @abstractmethod
    def describe_inline_query(self, query: exp.Expr) -> str: ...

    @abstractmethod
    def describe_exists(self, query: exp.Expr, is_negated: bool) -> str: ...

    def describe_value(self, node: exp.Expr) -> str:
        match node:
            case exp.Column():
                return self.describe_column(node)
            case exp.Literal() | exp.RawString() | exp.ByteString() | exp.National():
                return format_number_literal(node.name) if node.is_number else format_text_literal(node.name)
            case exp.Null():
                return "nothing"
            case exp.Boolean():
                return str(node.this).lower()
            case exp.Neg():
                return ("-" if node.is_number else "minus ") + self._describe_operand(node.this)
            case exp.Query():
                return self.describe_inline_query(node)
            case exp.WithinGroup():
                ranked = join_phrases([self.describe_value(term) for term in node.expression.expressions])
                fraction = node.this.this.name if node.this.this else ""
                if not isinstance(node.this, exp.PercentileCont | exp.PercentileDisc):
                    return f"the {humanize_name(node.this.key)} of {ranked}"
                return (
                    f"the median of {ranked}" if fraction == "0.5" else f"the {fraction} quantile of {ranked}"
                )
            case exp.AtTimeZone() if node.text("zone") != "UTC":
                return f"{self.describe_value(node.this)} in {node.text('zone')} time"
            case (
                exp.Alias()
                | exp.AtTimeZone()
                | exp.Paren()
                | exp.Cast()
                | exp.Collate()
                | exp.Order()
                | exp.Ordered()
            ):
                return self.describe_value(node.this)
            case exp.All() | exp.Any():
                return (
                    f"{'every one' if isinstance(node, exp.All) else 'any'} of "
                    f"{self.describe_value(node.this)}"
                )
            case exp.Distinct() | exp.Tuple() | exp.Array() | exp.Rollup() | exp.Cube():
                return join_phrases([self.describe_value(part) for part in node.expressions])
            case exp.Interval():
                return (
                    format_quantity(strip_article(self.describe_value(node.this)).strip("“”"), node.unit.name)
                    if node.unit
                    else node.name
                )
            case exp.Filter():
                return (
                    f"{self.describe_value(node.this)} (only where "
                    f"{self.describe_condition(node.expression.this)})"
                )
            case exp.Window():
                return self._describe_window(node)
            case exp.Case() if is_weekday_name_case(node) and (day := get_weekday_argument(node.this)):
                return f"the weekday of {self.describe_value(day)}"
            case exp.Case() | exp.If():
                return self._describe_case(node)
            case exp.Binary() if type(node) in _OPERATORS:
                return self._describe_arithmetic(node)
            case _ if isinstance(node, _CONDITIONS):
                return f"whether {self.describe_condition(node)}"
            case exp.AggFunc() if phrase := self._describe_aggregate(node):
                return phrase
            case exp.Func():
                return describe_call(node, self.describe_value)
        parts = [self.describe_value(part) for part in node.iter_expressions()]
        return join_phrases(parts) if parts else humanize_name(node.name or node.key)

    def describe_condition(self, node: exp.Expr, is_negated: bool = False) -> str:
        verb = "is not" if is_negated != bool(node.args.get("negate")) else "is"
        match node:
            case exp.Paren() | exp.Escape():
                return self.describe_condition(node.this, is_negated)
            case exp.Not():
                return self.describe_condition(node.this, not is_negated)
            case exp.And() | exp.Or():
                return self.describe_conditions(
                    list(node.flatten()), isinstance(node, exp.And) != is_negated, is_negated
                )
            case exp.Binary() if type(node) in _COMPARISONS:
                return self._describe_comparison(node, is_negated)
            case exp.Is() if isinstance(node.expression, exp.Null):
                return f"{self.describe_value(node.this)} {verb} missing"
            case exp.Is():
                return f"{self.describe_value(node.this)} {verb} {self.describe_value(node.expression)}"
            case exp.Between():
                low, high = self.describe_value(node.args["low"]), self.describe_value(node.args["high"])
                return f"{self.describe_value(node.this)} {verb} from {low} to {high}"
            case exp.In() if (day := get_weekday_argument(node.this)) and _are_weekdays(node.expressions):
                days = join_phrases([WEEKDAYS[int(number.name)] for number in node.expressions], "or")
                return f"{self.describe_value(day)} {verb} a {days}"
            case exp.In():
                options = [
                    self.describe_value(part) for part in node.iter_expressions() if part is not node.this
                ]
                among = "among " if not node.expressions else ""
                return f"{self.describe_value(node.this)} {verb} {among}{join_phrases(options, 'or')}"
            case (
                exp.Like() | exp.ILike() | exp.RegexpLike() | exp.RegexpILike() | exp.Glob() | exp.SimilarTo()
            ):
                return self._describe_pattern(node, verb != "is")
            case exp.Exists():
                return self.describe_exists(node.this, is_negated)
            case exp.Binary() if isinstance(node, _CONDITIONS):
                return (
                    f"{self.describe_value(node.this)} {verb} related to "
                    f"{self.describe_value(node.expression)}"
                )
            case _ if isinstance(node, _CONDITIONS):
                return (
                    f"{join_phrases([self.describe_value(part) for part in node.iter_expressions()])} "
                    f"{verb} true"
                )
        return f"{self.describe_value(node)} {verb} true"

    def describe_conditions(
        self, nodes: list[exp.Expr], all_of: bool = True, is_negated: bool = False
    ) -> str:
        clauses = [self.describe_condition(node, is_negated) for node in nodes]
        if len(nodes) > 1:
            clauses = [
                f"({c})" if isinstance(n.unnest(), exp.Connector) else c
                for n, c in zip(nodes, clauses, strict=True)
            ]
        # Clauses with the same subject are merged: "the city is A or B".
        subject, is_, _ = clauses[0].partition(" is ")
        if (
            is_
            and len(nodes) > 1
            and all(c.startswith(subject + is_) for c in clauses)
            and "(" not in subject
        ):
            predicates = [clause.removeprefix(subject + is_) for clause in clauses]
            if not predicates[0].startswith("not ") or all(rest.startswith("not ") for rest in predicates):
                return subject + is_ + join_phrases(predicates, "and" if all_of else "or")
        return join_phrases(clauses, "and" if all_of else "or")

    def describe_order(self, term: exp.Expr, descending: bool) -> str:
        first, last = self._get_order_labels(term)[:: -1 if descending else 1]
        return f"{self.describe_value(term)}, from {first} to {last}"

    def describe_extreme(self, term: exp.Expr, descending: bool) -> str | None:
        """A superlative for the first row in this order, or None if there is no short one."""
        phrase = self.describe_value(term)
        if self.get_kind(term) == "text" or not phrase.startswith("the ") or isinstance(term, exp.Binary):
            return None
        if isinstance(term, exp.Count) and phrase.startswith("the number of "):
            return f"the {'most' if descending else 'fewest'} {phrase.removeprefix('the number of ')}"
        return f"the {self._get_order_labels(term)[descending]} {strip_article(phrase).replace('’s ', ' ')}"

    def _get_order_labels(self, node: exp.Expr) -> tuple[str, str]:
        if self.get_kind(node) in ("date", "datetime", "time"):
            return "earliest", "latest"
        return ("A", "Z") if self.get_kind(node) == "text" else ("lowest", "highest")

    def _describe_comparison(self, node: exp.Binary, is_negated: bool) -> str:
        kind, left, right = type(node), node.left, node.right
        relation: type[exp.Expr] = _COMPARISONS[kind][3] if is_negated else kind
        if isinstance(left, exp.Literal) and not isinstance(right, exp.Literal):
            relation, left, right = _COMPARISONS[relation][2], right, left
        subject, other = self.describe_value(left), self.describe_value(right)
        is_temporal = {self.get_kind(left), self.get_kind(right)} & {"date", "datetime", "time"}
        number_verb, date_verb, _, _ = _COMPARISONS[relation]
        verb = date_verb if is_temporal or re.fullmatch(r"\d+ [A-Z]\w+ \d{4}.*", other) else number_verb
        if isinstance(left, exp.Column) and is_plural(subject):
            verb = verb.replace("is", "are", 1)
        return f"{subject} {verb} {other}"

    def _describe_pattern(self, node: exp.Expr, is_negated: bool) -> str:
        subject, pattern = self.describe_value(node.this), node.expression
        match = re.fullmatch(r"(%?)([^%_]+)(%?)", pattern.name) if pattern.is_string else None
        if not match or not isinstance(node, exp.Like | exp.ILike):
            return (
                f"{subject} {'does not fit' if is_negated else 'fits'} the pattern "
                f"{self.describe_value(pattern)}"
            )
        verbs = {
            ("%", "%"): ("contains", "does not contain"),
            ("", "%"): ("starts with", "does not start with"),
            ("%", ""): ("ends with", "does not end with"),
            ("", ""): ("is", "is not"),
        }
        return f"{subject} {verbs[match[1], match[3]][is_negated]} “{match[2]}”"

    def _describe_operand(self, node: exp.Expr) -> str:
        nested = isinstance(node, exp.Paren | exp.Cast) and type(node.this.unnest()) in _OPERATORS
        return f"({self.describe_value(node)})" if nested else self.describe_value(node)

    def _describe_arithmetic(self, node: exp.Binary) -> str:
        if isinstance(node, exp.Mul) and "1.0" in (node.left.name, node.right.name):
            # The factor 1.0 only prevents integer division.
            return self._describe_operand(node.left if node.right.name == "1.0" else node.right)
        if isinstance(node, exp.Add | exp.Sub) and isinstance(node.right, exp.Interval):
            direction = "after" if isinstance(node, exp.Add) else "before"
            return f"{self.describe_value(node.right)} {direction} {self.describe_value(node.left)}"
        return (
            f"{self._describe_operand(node.left)} {_OPERATORS[type(node)]} "
            f"{self._describe_operand(node.right)}"
        )

    def _describe_aggregate(self, node: exp.Expr) -> str | None:
        inner = node.this
        if isinstance(node, exp.Count):
            if isinstance(inner, exp.Distinct):
                return f"the number of different {self._describe_distinct(inner)}"
            if isinstance(inner, exp.Case) and (when := _get_single_condition(inner, defaults=(None,))):
                return (
                    f"the number of {self.describe_counted_rows(node)} where {self.describe_condition(when)}"
                )
            return f"the number of {self.describe_counted_rows(node)}"
        if isinstance(node, exp.CountIf):
            return f"the number of {self.describe_counted_rows(node)} where {self.describe_condition(inner)}"
        if (
            isinstance(node, exp.Sum)
            and isinstance(inner, exp.Case)
            and (when := _get_single_condition(inner, defaults=(None, "0")))
        ):
            amount = inner.args["ifs"][0].args["true"]
            if amount.name == "1":
                return (
                    f"the number of {self.describe_counted_rows(node)} where {self.describe_condition(when)}"
                )
            return f"{self._apply_adjective('total', amount)} where {self.describe_condition(when)}"
        if isinstance(node, exp.Min | exp.Max) and not node.expressions:
            ends = (
                ("alphabetically first", "alphabetically last")
                if self.get_kind(inner) == "text"
                else self._get_order_labels(inner)
            )
            return self._apply_adjective(ends[isinstance(node, exp.Max)], inner)
        return (
            self._apply_adjective(_AGGREGATE_ADJECTIVES[type(node)], inner)
            if type(node) in _AGGREGATE_ADJECTIVES and inner
            else None
        )

    def _describe_distinct(self, distinct: exp.Distinct) -> str:
        if len(distinct.expressions) == 1 and isinstance(distinct.expressions[0], exp.Column):
            return pluralize_phrase(strip_article(self.describe_value(distinct)).replace("’s ", " "))
        return f"values of {self.describe_value(distinct)}"

    def _apply_adjective(self, adjective: str, node: exp.Expr) -> str:
        if isinstance(node, exp.Distinct):
            return f"the {adjective} of the different {self._describe_distinct(node)}"
        phrase = self.describe_value(node)
        if not isinstance(node, exp.Column):
            return (
                f"the {adjective} of ({phrase})"
                if isinstance(node, exp.Binary)
                else f"the {adjective} of {phrase}"
            )
        noun = strip_article(phrase).replace("’s ", " ")
        if adjective == "total" and "total" in noun.split():
            return f"the sum of the {pluralize_phrase(noun) if noun.endswith('total') else noun}"
        return f"the {adjective} {noun}"

    def _describe_case(self, node: exp.Expr) -> str:
        branches = node.args.get("ifs") or [node]
        subject = f"{self.describe_value(node.this)} is " if isinstance(node, exp.Case) and node.this else ""
        tests = [
            subject + self.describe_value(b.this) if subject else self.describe_condition(b.this)
            for b in branches
        ]
        parts = [
            f"{self.describe_value(b.args['true'])} if {test}"
            for b, test in zip(branches, tests, strict=True)
        ]
        if otherwise := node.args.get("default") or node.args.get("false"):
            parts.append(f"otherwise {self.describe_value(otherwise)}")
        return f"a value that is ({', '.join(parts)})"

    def _describe_window(self, node: exp.Window) -> str:
        phrase, order = self.describe_value(node.this), node.args.get("order")
        is_aggregate = type(node.this) in (exp.Sum, exp.Avg, exp.Count, exp.Min, exp.Max)
        if is_aggregate and order:
            phrase += (
                " over neighbouring rows"
                if node.args.get("spec") and "UNBOUNDED" not in node.args["spec"].sql()
                else " so far"
            )
        if parts := node.args.get("partition_by"):
            phrase += (
                f" within each {join_phrases([strip_article(self.describe_value(part)) for part in parts])}"
            )
        elif is_aggregate and not order:
            phrase += " over all rows"
        terms = (
            [self.describe_order(term.this, bool(term.args.get("desc"))) for term in order.expressions]
            if order
            else []
        )
        return f"{phrase} (by {', then '.join(terms)})" if terms else phrase


def _are_weekdays(numbers: list[exp.Expr]) -> bool:
    return bool(numbers) and all(re.fullmatch("[0-6]", number.name) for number in numbers)


def _get_single_condition(case: exp.Case, defaults: tuple[str | None, ...]) -> exp.Expr | None:
    """The condition of a single-branch CASE whose ELSE value is in `defaults`."""
    default = case.args.get("default")
    default_value = None if default is None or isinstance(default, exp.Null) else default.name
    return (
        case.args["ifs"][0].this
        if len(case.args["ifs"]) == 1 and not case.this and default_value in defaults
        else None
    )
