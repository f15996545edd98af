"""Small text helpers that several packages share."""

import re


def sanitize_text(text: str) -> str:
    """Remove NULs and lone surrogates, which JSON can carry and databases reject."""
    return text.encode(errors="replace").decode().replace("\0", "")


def format_count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def build_slug(text: str, max_length: int) -> str:
    """Return the lower-case words of `text`, joined by hyphens, for a file name."""
    return "-".join(re.findall(r"\w+", text.lower()))[:max_length]
