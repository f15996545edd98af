"""Decides whether an answer is right. One scorer serves every system. Standard library only."""

import re
import string
from collections.abc import Iterable

from benchmarks.common import Record

MAX_WORDS = 60
_MARK = re.compile(r" ?\[\d+\]")
_NUMBER = re.compile(r"\d[\d,]*(?:\.\d+)?")
_DECREASE = re.compile(r"(?<!\w)[-−]\$?\d|decreas|declin|fell|drop|lower|reduc|loss|down|less|negative", re.I)
_CJK_CHARACTER = re.compile(r"([\u3400-\u9fff])")
_PUNCTUATION = str.maketrans("", "", string.punctuation + "“”‘’„¿¡。，、：；（）《》·")


def split_words(text: str) -> list[str]:
    """Lower-case words without marks, punctuation and English articles. A CJK character is a word."""
    words = _CJK_CHARACTER.sub(r" \1 ", _MARK.sub("", text)).lower().translate(_PUNCTUATION).split()
    return [word for word in words if word not in ("a", "an", "the")]


def count_words(text: str) -> int:
    return len(_MARK.sub("", text).split())


def contains_answer(text: str, answers: Iterable[str]) -> bool:
    padded = f" {' '.join(split_words(text))} "
    return any(f" {' '.join(split_words(answer))} " in padded for answer in answers)


def is_correct(text: str, item: Record) -> bool:
    """For SQuAD, XQuAD and TAT-QA items."""
    if "answers" in item:
        return contains_answer(text, item["answers"]) and count_words(text) <= MAX_WORDS
    expected = [
        str(part) for part in (item["answer"] if isinstance(item["answer"], list) else [item["answer"]])
    ]
    is_short = count_words(text) <= MAX_WORDS + sum(map(count_words, expected))
    return is_short and all(_contains_part(text, part) for part in expected)


def _contains_part(text: str, expected: str) -> bool:
    """A number matches to one decimal, with its direction if negative. A long span needs 80% of its words."""
    if number := re.fullmatch(rf"[-$€£( ]*({_NUMBER.pattern})[%) ]*(?:thousand|million|billion)?", expected):
        value = float(number[1].replace(",", ""))
        if expected.startswith("-") and not _DECREASE.search(text):
            return False
        for stated in _NUMBER.findall(_MARK.sub("", text)):
            decimals = min(len(stated.partition(".")[2]), 2)
            if abs(float(stated.replace(",", "")) - value) <= (0.51 * 10**-decimals if decimals else 0):
                return True
        return False
    expected_words = split_words(expected)
    if len(expected_words) > 5:
        words = set(split_words(text))
        return sum(word in words for word in expected_words) >= 0.8 * len(expected_words)
    return contains_answer(text, [expected])
