"""Formats the numbers of list items."""

_ROMAN_UNITS = ("", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix")


def format_number(number: int, style: str) -> str:
    """`style` is the format's own name, such as `lowerLetter`, `upper_roman` or `alphaUcPeriod`."""
    if "Letter" in style or "alpha" in style:
        text = chr(ord("a") + (number - 1) % 26) * ((number + 25) // 26)
    elif "roman" in style.lower() and number < 40:
        text = "x" * (number // 10) + _ROMAN_UNITS[number % 10]
    else:
        text = str(number)
    return text.upper() if style.startswith("upper") or "Uc" in style else text
