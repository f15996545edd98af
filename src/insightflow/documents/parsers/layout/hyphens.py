"""Dehyphenates wrapped lines, using the document's own vocabulary."""

import re

MAX_WORDS = 200_000

_WORD = re.compile(r"\w+(?:-\w+)*")
_HYPHENATED_BREAK = re.compile(r"-\n\w*")
_UNSPACED = re.compile("[\u3000-\u30ff\u3400-\u9fff\uff00-\uffef]{2}")


class Vocabulary:
    def __init__(self) -> None:
        self._words: set[str] = set()
        # Positive once the document appears to break lines only at existing hyphens.
        self._hard_hyphen_score = 0

    def add_words(self, lines: list[str]) -> None:
        if len(self._words) < MAX_WORDS:
            # The two halves of a broken word are not words.
            text = _HYPHENATED_BREAK.sub("_", "\n".join(lines).lower())
            self._words.update(_WORD.findall(text))

    def format_line_ending(self, line: str, next_line: str) -> str:
        """`line` prepared for joining to `next_line`: with a space, with its hyphen, or without it."""
        if _UNSPACED.fullmatch(line[-1] + next_line[0]):
            return line
        if line[-1] != "-" or not line[-2:-1].isalnum():
            return line + " "
        head, match = _WORD.findall(line)[-1].lower(), _WORD.match(next_line)
        if not match or not match[0][0].islower() or not head.isalpha():
            return line
        tail = match[0]
        if head + tail in self._words:
            self._hard_hyphen_score -= 1
            return line[:-1]
        if tail in ("and", "or"):
            return line + " "
        if f"{head}-{tail}" in self._words:
            self._hard_hyphen_score += 1
            return line
        are_words = len(head) > 2 and len(tail) > 2 and {head, tail} <= self._words
        return line if are_words or "-" in tail or self._hard_hyphen_score > 0 else line[:-1]
