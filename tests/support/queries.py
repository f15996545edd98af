"""Hypothesis strategies for valid and mutated queries over orders and customers."""

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st

SEEDED = settings(
    max_examples=50, derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
_ON = "ON orders.customer_id = customers.id"
_TOKENS = """SELECT FROM WHERE JOIN ON USING GROUP BY ORDER HAVING LIMIT UNION WITH AS IN NOT OR NULL DISTINCT
    CASE END EXISTS BETWEEN LIKE ( ) , ; * . ' " ` -- /* = / || 0 -1 1e999 '' 'x' count( sum( max( year(
    cast( strftime( round( staff password orders customers orders.* customers.password
    rowid total name INTO DELETE"""

_PREDICATES = st.one_of(
    st.builds("orders.total {} {}".format, st.sampled_from(["<", "<=", "=", "<>", ">"]), st.integers(0, 45)),
    st.builds(
        "orders.status {} '{}'".format, st.sampled_from(["=", "<>"]), st.sampled_from(["paid", "fail"])
    ),
    st.sampled_from(
        [
            "customers.state IS NULL",
            "customers.state IN ('NY', 'CA')",
            "customers.name LIKE '%e%'",
            "orders.total > (SELECT avg(total) FROM orders)",
            "customers.id IN (SELECT customer_id FROM orders WHERE total > 30)",
        ]
    ),
)
conditions = st.recursive(
    _PREDICATES,
    lambda inner: (
        st.builds("({} {} {})".format, inner, st.sampled_from(["AND", "OR"]), inner)
        | st.builds("NOT ({})".format, inner)
    ),
    max_leaves=3,
)
_TEMPLATES = [
    "SELECT orders.id, customers.name FROM {source} WHERE {test}",
    "SELECT DISTINCT orders.status FROM {source} WHERE {test} ORDER BY 1",
    "SELECT count(*), max(orders.total) FROM {source} WHERE {test}",
    "SELECT customers.name, sum(orders.total) AS spent FROM {source} WHERE {test} GROUP BY customers.name",
    "SELECT orders.id FROM {source} WHERE {test} UNION SELECT id FROM customers",
    "WITH t AS (SELECT orders.total FROM {source} WHERE {test}) SELECT min(total) FROM t",
    "SELECT orders.id FROM {source} WHERE {test} ORDER BY orders.total DESC LIMIT 2",
]
_SOURCES = [
    f"orders JOIN customers {_ON}",
    f"customers JOIN orders {_ON}",
    f"orders LEFT JOIN customers {_ON}",
]


def generate_queries():
    return st.builds(
        str.format, st.sampled_from(_TEMPLATES), source=st.sampled_from(_SOURCES), test=conditions
    )


@st.composite
def generate_mutated_queries(draw):
    """A valid query with one or two tokens deleted, replaced or inserted."""
    tokens = draw(generate_queries()).replace("(", "( ").replace(")", " )").split()
    for _ in range(draw(st.integers(1, 2))):
        index = draw(st.integers(0, len(tokens) - 1))
        tokens[index : index + draw(st.integers(0, 1))] = [draw(st.sampled_from(["", *_TOKENS.split()]))]
    return " ".join(tokens)
