"""Formats computed numbers for prose."""

from decimal import Decimal


def format_number(value: float, *, signed: bool = False) -> str:
    """Two decimal places, or four significant digits below 10."""
    sign = "+" if signed and value > 0 else ""
    if abs(value) >= 10:
        return f"{sign}{value:,.2f}".removesuffix(".00")
    return f"{sign}{Decimal(f'{round(value, 9) + 0:.4g}'):f}"


def describe_movement(before: float, after: float) -> str:
    """Return a phrase such as "fell by 5 (10.0%)"."""
    if before == after:
        return "did not change"
    percentage = f" ({abs(after / before - 1):.1%})" if before > 0 else ""
    return f"{'rose' if after > before else 'fell'} by {format_number(abs(after - before))}{percentage}"
