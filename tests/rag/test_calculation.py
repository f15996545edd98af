from datetime import date
from decimal import Decimal

import pytest

from insightflow.errors import InvalidInput
from insightflow.rag.calculation import evaluate_expression, format_value


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("0.1 + 0.2", Decimal("0.3")),
        ("(1,183 − 1,000) ÷ 1,000 × 100", Decimal("18.3")),
        ("15% * $200", Decimal(30)),
        ("2^10", Decimal(1024)),
        ("average(1, 2, 6) + round(2.5) + abs(-1)", Decimal(7)),
        ("12345678901234567890.12 + 1", Decimal("12345678901234567891.12")),
        ("2025-03-31 - 90 days", date(2024, 12, 31)),
        ("2024-01-31 + 1 month", date(2024, 2, 29)),
        ("2024-02-29 + 1 year - 2 weeks", date(2025, 2, 14)),
        ("2025-03-01 - 2025-02-01", Decimal(28)),
    ],
)
def test_evaluates_exactly(expression, expected):
    assert evaluate_expression(expression) == expected


@pytest.mark.parametrize(
    "expression",
    ["", "1/0", "9^9^9^9", "open('x')", "(1).real", "True", "'1'", "3 days", "2025-02-30", "2025-01-01 * 2"],
)
def test_rejects_invalid_expressions(expression):
    with pytest.raises(InvalidInput):
        evaluate_expression(expression)


@pytest.mark.parametrize(
    ("value", "expected"),
    [("1234.565", "1,234.57"), ("1200", "1,200"), ("0.0012345", "0.00123"), ("0.9579", "0.958"), ("-0", "0")],
)
def test_formats_values(value, expected):
    assert format_value(Decimal(value)) == expected
