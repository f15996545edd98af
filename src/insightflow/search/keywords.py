"""Text as BM25 weights. Qdrant Edge and server both store these and apply the IDF."""

import re
import unicodedata
from functools import lru_cache

from qdrant_edge import Bm25, Bm25Config, SparseVector, TokenizerType

# Qdrant's multilingual tokenizer drops numbers, so the word tokenizer is used on normalized text.
_BM25 = Bm25(Bm25Config(tokenizer=TokenizerType.Word, ascii_folding=True, avg_len=128))
_CJK_RUN = re.compile(r"[\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]+")
_NUMBER = re.compile(r"(?<![\d.,])(\d{1,3}(?:,\d{3})+|\d+)(?:\.(\d+))?(?![.,]?\d)")
_CODE = re.compile(r"[^\W_]+(?:[-/_][^\W_]+)+")
_LETTERS_AND_DIGITS = re.compile(r"(?<![^\W_])(?:[A-Za-z]+\d|\d+[A-Za-z])[A-Za-z\d]*")
_LABEL_A = re.compile(r"(?<=\w) A\b")  # "van A" is a name, and "a" alone is a stop word


def encode_text(text: str) -> SparseVector:
    return _BM25.embed_document(normalize_for_bm25(text, single_characters=True))


def encode_query(text: str) -> SparseVector:
    return _BM25.embed_query(normalize_for_bm25(text))


def extract_terms(text: str) -> frozenset[int]:
    """The ids of the stemmed, case-folded terms in `text`, without stop words."""
    return frozenset().union(*map(_extract_word_terms, normalize_for_bm25(text).split()))


@lru_cache(maxsize=50_000)
def _extract_word_terms(word: str) -> frozenset[int]:
    return frozenset(_BM25.embed_query(word).indices)


def normalize_for_bm25(text: str, *, single_characters: bool = False) -> str:
    """`text` with numbers, codes and CJK runs rewritten as tokens that can be matched."""

    def build_bigrams(run: re.Match[str]) -> str:
        characters = run[0]
        words = [characters[offset : offset + 2] for offset in range(len(characters) - 1)]
        if single_characters or not words:
            words += characters
        return f" {' '.join(words)} "

    text = _CJK_RUN.sub(build_bigrams, _LABEL_A.sub(" labela", unicodedata.normalize("NFKC", text)))
    # INV-2024-0017 is also one word, so that it beats INV-2017-0024. FY2018 is also "FY" and "2018".
    joined_codes = [re.sub(r"[-/_]", "", code) for code in _CODE.findall(text) if re.search(r"\d", code)]
    parts = [
        part for word in _LETTERS_AND_DIGITS.findall(text) for part in re.findall(r"\d{2,}|\D{2,}", word)
    ]
    return " ".join([_NUMBER.sub(_normalize_number, text), *joined_codes, *parts])


def _normalize_number(amount: re.Match[str]) -> str:
    """1,577.50 and 1577.5 both become 1577p5."""
    decimals = (amount[2] or "").rstrip("0")
    return amount[1].replace(",", "") + (f"p{decimals}" if decimals else "")
