"""A fuzzy index of sampled values, which maps phrases in a question to stored values."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator

from rapidfuzz import process
from rapidfuzz.distance import OSA

from insightflow.sql.catalog import ValueMatch
from insightflow.sql.identifiers import singularize

MAX_PHRASE_WORDS = 10
MAX_MATCHES = 50
_MAX_MATCHES_PER_PHRASE = 12

EXACT_SCORE = 1.0
PLURAL_SCORE = 0.95
TYPO_SCORE = 0.85
INITIALS_SCORE = 0.8
PARTIAL_SCORE = 0.7
CODE_SCORE = 0.5

# Scripts that put no spaces between words are matched a character at a time.
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"[{_UNSPACED}]|(?:[^\W_{_UNSPACED}]|[\u0300-\u036f])+(?:[+#]+(?!\w))?")
_IGNORED_CHARACTERS = re.compile(r"[^\w+#]|_")
_LETTERS = str.maketrans(
    {"đ": "d", "ð": "d", "ø": "o", "ł": "l", "ı": "i", "æ": "ae", "œ": "oe", "þ": "th", "&": "and"}
)
MAX_SHORT_WORD_LENGTH = 2  # in most languages such a word is a preposition or an article

StoredValue = tuple[str, str, str]  # table key, column, value


def fold_text(text: str) -> str:
    """Remove case, accents, spacing and punctuation from `text`."""
    return _IGNORED_CHARACTERS.sub("", unicodedata.normalize("NFKD", text.casefold()).translate(_LETTERS))


def _build_initials(parts: list[str]) -> set[str]:
    """Return the initials with and without lower-case words, to produce both DOJ and USA."""
    variants = (parts, [part for part in parts if not part.islower()])
    return {fold_text("".join(part[0] for part in variant)) for variant in variants if 2 <= len(variant) <= 5}


class ValueIndex:
    def __init__(self, stored: Iterable[StoredValue], schema_words: Iterable[str] = ()) -> None:
        self._schema_words = frozenset(map(singularize, schema_words))
        self._by_key: dict[str, list[StoredValue]] = defaultdict(list)
        for entry in stored:
            self._by_key[fold_text(entry[2])].append(entry)
        self._by_key.pop("", None)
        self._by_shape: dict[tuple[str, int], list[str]] = defaultdict(list)
        self._by_part: dict[str, list[str]] = defaultdict(list)
        self._by_initials: dict[str, list[str]] = defaultdict(list)
        for key, entries in self._by_key.items():
            if key.isalpha():
                self._by_shape[key[0], len(key)].append(key)
            parts = _WORD.findall(entries[0][2])
            if 2 <= len(parts) <= 6 and parts[0].isalpha():
                for part in {fold_text(parts[0]), fold_text(parts[0] + parts[1]), fold_text(parts[-1])} - {
                    key
                }:
                    if part.isalpha():
                        self._by_part[part].append(key)
                for letters in _build_initials(parts) if key.isalpha() else ():
                    self._by_initials[letters].append(key)

    def match_question(self, question: str) -> list[ValueMatch]:
        """Return the stored values that phrases of `question` may refer to, highest score first."""
        tokens = list(_WORD.finditer(question))
        span_matches: list[tuple[range, ValueMatch]] = []
        for size in range(min(MAX_PHRASE_WORDS, len(tokens)), 0, -1):
            for first in range(len(tokens) - size + 1):
                start, end = tokens[first].start(), tokens[first + size - 1].end()
                phrase, span = question[start:end], range(first, first + size)
                is_quoted = (
                    start > 0 and question[start - 1] in "'\"‘“" and question[end : end + 1] in tuple("'\"’”")
                )
                # A phrase inside a longer match, such as "York" in "New York", needs a higher score.
                best = max((m.score for s, m in span_matches if first in s and span[-1] in s), default=0)
                matches = self._rank_matches(
                    phrase, self._find_phrase_candidates(phrase, is_quoted, is_first_word=first == 0)
                )
                span_matches += [(span, match) for match in matches if match.score > best]
        exact_indexes = {
            index for span, match in span_matches if match.score == EXACT_SCORE for index in span
        }
        selected = [
            match
            for span, match in span_matches
            if match.score >= PLURAL_SCORE or not exact_indexes.issuperset(span)
        ]
        return sorted(dict.fromkeys(selected), key=lambda match: -match.score)[:MAX_MATCHES]

    def find_literal(self, literal: str) -> list[ValueMatch]:
        """Return the stored values that equal `literal` or are another spelling of it."""
        key, parts = fold_text(literal), _WORD.findall(literal)
        if not key:
            return []
        candidates = [
            *self._find_spellings(key),
            *self._find_abbreviations(parts, key),
            *self._find_partial_matches(key),
            *self._find_codes(key),
        ]
        return self._rank_matches(literal, candidates, limit=MAX_MATCHES)

    def _find_phrase_candidates(
        self, phrase: str, is_quoted: bool, is_first_word: bool
    ) -> Iterator[tuple[str, float]]:
        key, parts = fold_text(phrase), _WORD.findall(phrase)
        are_short = [
            part.isascii() and part.isalpha() and len(part) <= MAX_SHORT_WORD_LENGTH for part in parts
        ]
        if not key:
            return
        if not is_quoted and (all(are_short) or (len(key) == 1 and key.isascii())):
            # "in" is not Indiana, but "IN" is.
            if phrase[0].isupper() and not is_first_word:
                yield key, EXACT_SCORE
                yield from self._find_abbreviations(parts, key) if phrase.isupper() else ()
            return
        if are_short[0] or are_short[-1] or len(parts) > 4:
            yield key, EXACT_SCORE
            return
        names_schema = all(singularize(part.lower()) in self._schema_words for part in parts)
        yield from self._find_spellings(key, allow_typos=not names_schema)
        is_proper_noun = is_quoted or (
            phrase[0].isupper() and parts[-1][0].isupper() and not (is_first_word and len(parts) == 1)
        )
        if not names_schema:
            penalty = 0 if is_proper_noun else 0.2
            if is_proper_noun or not any(are_short):
                yield from ((other, score - penalty) for other, score in self._find_abbreviations(parts, key))
            yield from ((other, score - penalty) for other, score in self._find_partial_matches(key))

    def _find_spellings(self, key: str, allow_typos: bool = True) -> Iterator[tuple[str, float]]:
        yield key, EXACT_SCORE
        if len(key) > 3:
            yield from ((other, PLURAL_SCORE) for other in (singularize(key), key + "s"))
        if allow_typos and len(key) >= 5 and key.isalpha() and key not in self._by_key:
            max_typos = 1 if len(key) < 10 else 2
            for length in range(len(key) - max_typos, len(key) + max_typos + 1):
                others = self._by_shape.get((key[0], length), ())
                for other, distance, _ in process.extract(
                    key, others, scorer=OSA.distance, score_cutoff=max_typos
                ):
                    yield other, TYPO_SCORE - 0.05 * (distance - 1)

    def _find_abbreviations(self, parts: list[str], key: str) -> Iterator[tuple[str, float]]:
        is_code = len(parts) == 1 and parts[0].isupper() and 1 < len(key) < 4
        for letters in ({key} if is_code else _build_initials(parts)) if key.isalpha() else ():
            # Also match a code with one extra letter: USA for United States, NYC for New York.
            longer = [
                code
                for code in self._by_shape.get((letters[0], len(letters) + 1), ())
                if code.startswith(letters)
            ]
            for code in [letters, *(longer if len(longer) == 1 and parts[0][0].isupper() else ())]:
                if any(value.isupper() for _, _, value in self._by_key.get(code, ())):
                    yield code, INITIALS_SCORE if code == letters else PARTIAL_SCORE
        if (
            "".join(parts).isupper()
            and len(others := self._by_initials.get(key, ())) <= _MAX_MATCHES_PER_PHRASE
        ):
            yield from ((other, INITIALS_SCORE) for other in others)

    def _find_partial_matches(self, key: str) -> Iterator[tuple[str, float]]:
        """Match the start or end of a value: `Acme` for `Acme Trading Ltd`."""
        if len(key) > 3 and len(others := self._by_part.get(key, ())) <= _MAX_MATCHES_PER_PHRASE:
            yield from ((other, PARTIAL_SCORE) for other in others)

    def _find_codes(self, key: str) -> Iterator[tuple[str, float]]:
        """Match `TX` for Texas and `F` for female. Too imprecise to apply to every word of a question."""
        for length in range(1, min(4, len(key)) if key.isalpha() else 0):
            for code in self._by_shape.get((key[0], length), ()):
                if re.match(".*".join(code), key):
                    yield code, CODE_SCORE + (0.1 if key.startswith(code) else 0)

    def _rank_matches(
        self, phrase: str, candidates: Iterable[tuple[str, float]], limit: int = _MAX_MATCHES_PER_PHRASE
    ) -> list[ValueMatch]:
        best: dict[StoredValue, float] = {}
        for key, score in candidates:
            for entry in self._by_key.get(key, ()):
                if not _is_different_number(phrase, entry[2]):
                    best[entry] = max(round(score, 2), best.get(entry, 0))
        ranked = sorted(best, key=lambda entry: (-best[entry], entry[2] != phrase))
        return [ValueMatch(phrase, *entry, best[entry]) for entry in ranked[:limit]]


def _is_different_number(phrase: str, value: str) -> bool:
    """Signs and decimal points are significant in numbers: 1.5 is not 15."""
    return not any(map(str.isalpha, value)) and re.findall(r"^-|\.\d+", phrase) != re.findall(
        r"^-|\.\d+", value
    )
