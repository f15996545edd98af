from decimal import Decimal

import pytest

from insightflow.figures import extract_figures, find_untraced_figures


@pytest.mark.parametrize(
    ("text", "source"),
    [
        ("Revenue was 1,234.5.", 1234.5),
        ("Der Umsatz betrug 1.234,5 €.", 1234.5),
        ("Le total est de 1\u202f234,5.", 1234.5),
        ("Le total est de 1 234,5.", 1234.5),
        ("CHF 1'234.50", Decimal("1234.5")),
        ("₹12,34,567", 1234567),
        ("المجموع ١٢٣٫٥", 123.5),
        ("共有347张专辑", 347),
        ("about 5.65", 5.651941747),
        ("about 1,235", 1234.5),
        ("18.3%", 0.18312),
        ("18,3 %", 18.312),
        ("%18,3", 0.183),
        ("fell by 5", -5),
        ("a rate of .75", 0.75),
        ("am 31.03.2025", "2025-03-31"),
        ("in the top 5 120 were sold", "5 products, 120 units"),
        ("1,250.50", "a fee of 1.250,50 €"),
        ("12345678901234567890123456789012.12", Decimal("12345678901234567890123456789012.12")),
    ],
)
def test_figure_traces_to_source(text, source):
    assert extract_figures(text)
    assert find_untraced_figures(text, [source]) == []


@pytest.mark.parametrize(
    ("text", "source", "expected"),
    [
        ("160000 orders", 16000, "160000"),
        ("5.66", 5.6519, "5.66"),
        ("1", 1.4, "1"),
        ("in 2024", 2025, "2024"),
        ("18.3", 0.183, "18.3"),
        ("0,125", 125, "0,125"),
        ("1.2 million", 1234567, "1.2"),
        ("1", True, "1"),
        ("0", float("nan"), "0"),
    ],
)
def test_untraced_figure_is_reported(text, source, expected):
    assert [figure.text for figure in find_untraced_figures(text, [source])] == [expected]


def test_scaling_accepts_a_rounded_multiple():
    assert find_untraced_figures("1,2 Millionen", [1234567], allow_scaling=True) == []
    assert find_untraced_figures("1,3 Millionen", [1234567], allow_scaling=True)
