"""Word search that ignores case and diacritics, with the same result on SQLite and PostgreSQL.

SQLite's `lower()` handles only ASCII and PostgreSQL's depends on the locale, so each letter of a search term
becomes a regular expression character class that lists its variants.
"""

import re
import unicodedata
from collections import defaultdict
from functools import cache

from insightflow.errors import InvalidInput

MAX_SEARCH_LENGTH = 200
_DIACRITICS = "[\u0300-\u036f]"
_CASED_CODE_POINTS = range(0x2000)  # Latin, Greek, Cyrillic, Armenian and Georgian
_STROKED_LETTERS = str.maketrans("łøđħı", "lodhi")  # these have no Unicode decomposition


def _fold_text(text: str) -> str:
    stripped = re.sub(_DIACRITICS, "", unicodedata.normalize("NFD", text.casefold()))
    return unicodedata.normalize("NFC", stripped).translate(_STROKED_LETTERS)


@cache
def _get_variants() -> dict[str, str]:
    """Maps a folded letter to every letter that folds to it."""
    variants: dict[str, str] = defaultdict(str)
    for letter in filter(str.isalpha, map(chr, _CASED_CODE_POINTS)):
        variants[_fold_text(letter)] += letter
    return dict(variants)


def _build_letter_pattern(letter: str) -> str:
    variants = _get_variants().get(letter)
    if variants is None:
        return re.escape(letter)
    return f"[{variants}]{_DIACRITICS}*"


def build_word_patterns(search: str) -> list[str]:
    """One pattern for `regexp_match` per word of `search`. A match needs all of them, in any order."""
    if len(search) > MAX_SEARCH_LENGTH:
        raise InvalidInput(f"A search can have at most {MAX_SEARCH_LENGTH} characters.")
    sharp_s = f"(?:{_build_letter_pattern('s') * 2}|{_build_letter_pattern('ss')})"
    return [
        sharp_s.join("".join(map(_build_letter_pattern, part)) for part in word.split("ss"))
        for word in _fold_text(search).split()
    ]
