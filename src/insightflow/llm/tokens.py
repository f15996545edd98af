"""Token counts for servers that do not share their tokenizer."""

import re
from collections.abc import Iterable

# Overestimates: tokenizers take most words whole, but digits, marks and other scripts one at a time.
_TOKEN = re.compile(r"[A-Z]?[a-z]{1,5}|[A-Z]{1,3}|\n|[ \t]{2,}| (?=\d)|\S")


def estimate_tokens(text: str) -> int:
    return len(_TOKEN.findall(text))


def take_within_budget(texts: Iterable[str], token_budget: int) -> list[str]:
    """The longest prefix of `texts` whose estimated size fits `token_budget`."""
    taken = []
    for text in texts:
        if (token_budget := token_budget - estimate_tokens(text)) < 0:
            break
        taken.append(text)
    return taken
