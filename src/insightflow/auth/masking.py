"""Finds card numbers, national ids and secrets, to keep them out of logs and web queries."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

CARD, NATIONAL_ID, SECRET = "[card number]", "[national id]", "[secret]"


def _passes_luhn(digits: str) -> bool:
    doubled = (sum(divmod(int(digit) * 2, 10)) for digit in digits[-2::-2])
    return (sum(map(int, digits[::-2])) + sum(doubled)) % 10 == 0


def _is_chinese_id(text: str) -> bool:
    total = sum(int(digit) * 2 ** (17 - index) for index, digit in enumerate(text[:17]))
    return "10X98765432"[total % 11] == text[17].upper()


def _is_spanish_id(text: str) -> bool:
    return "TRWAGMYFPDXBNJZSQVHLCKE"[int(text[:8]) % 23] == text[-1]


def _is_not_plain_word(text: str) -> bool:
    """Distinguishes "the password is hunter2" from "the password is wrong"."""
    return not re.fullmatch(r"[^\W\d_][a-z]*(?:-[a-z]+)*[.,;:?!)]*", text)


@dataclass(frozen=True)
class _Rule:
    label: str
    pattern: str  # its capture group is masked, or the whole match if it has none
    confirm: Callable[[str], bool] = bool


_SECRET_NAME = (
    r"(?:pass(?:word|wd|phrase|code)|pwd|secret|(?<![a-z])pin|cvv"
    r"|(?:api|access|secret|private|account)[ _-]?key|token|signature)"
)
_QUOTED = r"\"[^\"\n]{1,200}\"|'[^'\n]{1,200}'"
_ID_NAME = (
    r"(?:ssn|social (?:security|insurance)|national (?:id|insurance|identity)|passport|tax(?:payer)? id"
    r"|aadhaa?r|cccd|nric|id card)"
)

_API_KEYS = (
    _Rule(SECRET, r"\b(?:AKIA|ASIA)[A-Z0-9]{16}\b|\bAIza[\w-]{35}"),
    _Rule(
        SECRET,
        r"\b(?:sk|[sr]k_(?:live|test)|gh[pousr]|github_pat|glpat|xox[abprs]|hf|gsk|tvly|whsec)"
        r"[_-]([\w+/=-]{16,})",
        _is_not_plain_word,
    ),
)
_RULES = (
    _Rule(SECRET, r"-----BEGIN [A-Z ]{0,30}PRIVATE KEY-----(?s:.*?)(?:-----END [A-Z ]{0,40}-----|\Z)"),
    _Rule(SECRET, r"://[^\s:/@]{0,200}:([^\s/]{1,200})@"),
    _Rule(SECRET, r"(?i:\bbearer|authorization: basic) ([\w.~+/=-]{12,})", _is_not_plain_word),
    _Rule(SECRET, r"(?<![\w-])eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*"),
    *_API_KEYS,
    _Rule(SECRET, rf"(?i:{_SECRET_NAME})[\"']? ?[=:] ?(?!\[secret])({_QUOTED}|(?:(?!&\w+=)[^\s\"])+)"),
    _Rule(
        SECRET,
        rf"(?i:{_SECRET_NAME}(?: (?:for|of|to)(?: \S{{1,60}}){{1,3}}?)? (?:is|was)) ({_QUOTED}|\S+)",
        _is_not_plain_word,
    ),
    _Rule(SECRET, r"(?i:password|api key) ((?=\S{0,60}\d)\S{6,})"),
    _Rule(NATIONAL_ID, r"(?<![\w-])(?!000|666)\d{3}-(?!00)\d{2}-(?!0000)\d{4}(?![\w-])"),  # United States
    _Rule(NATIONAL_ID, r"\b[A-CEGHJ-PR-TW-Z][A-CEGHJ-NPR-TW-Z] ?\d\d ?\d\d ?\d\d ?[A-D]\b"),  # United Kingdom
    _Rule(NATIONAL_ID, r"\b\d{3}\.\d{3}\.\d{3}-\d\d\b"),  # Brazil
    _Rule(NATIONAL_ID, r"(?<!\d)\d{17}[\dXx](?!\d)", _is_chinese_id),
    _Rule(NATIONAL_ID, r"\b\d{8}-?[A-Z]\b", _is_spanish_id),
    # Other countries' ids have no distinctive format, so they are matched by a preceding label.
    _Rule(
        NATIONAL_ID,
        rf"(?i:\b{_ID_NAME}(?: (?:number|no\.?|is)){{0,2}})[ :#=]{{1,3}}"
        r"([A-Z]{0,3}\d(?:[ .-]?\d){5,17}[A-Z]?)",
    ),
)
_PATTERNS = [(re.compile(kind.pattern), kind) for kind in _RULES]


def is_api_key(text: str) -> bool:
    """True if all of `text` has the format of a well-known vendor's key."""
    return any(
        (match := re.fullmatch(kind.pattern, text)) and kind.confirm(match[match.lastindex or 0])
        for kind in _API_KEYS
    )


# The lookahead finds a card number next to its expiry date or after another number. Digits inside a
# decimal, a hash or a UUID do not match.
_CARD_SHAPES = [
    re.compile(rf"(?<![0-9A-Za-z])(?<!\d\.)(?<!\d-)(?=((?=[2-6]){shape})(?![0-9A-Za-z]|-[0-9a-f]))")
    for shape in (
        r"\d{13,19}",
        r"\d{4}(?:[\s.-]\d{4}){3}",
        r"\d{4}(?:\s\d{4}){3}\s\d{3}",
        r"\d{4}[\s-]\d{6}[\s-]\d{4,5}",
    )
]
_YEARS = re.compile(r"(?:20\d\d\D?){4}")


def _find_sensitive_spans(text: str) -> Iterator[tuple[int, int, str]]:
    for pattern, kind in _PATTERNS:
        for match in pattern.finditer(text):
            if kind.confirm(match[pattern.groups]):
                yield *match.span(pattern.groups), kind.label
    for shape in _CARD_SHAPES:
        for match in shape.finditer(text):
            if _passes_luhn(re.sub(r"\D", "", match[1])) and not _YEARS.fullmatch(match[1]):
                yield *match.span(1), CARD


def mask_sensitive_values(text: str, replacement: str | None = None) -> str:
    """Replaces each sensitive value with `replacement`, by default a label such as `[secret]`."""
    parts, offset = [], 0
    for start, end, label in sorted(_find_sensitive_spans(text)):
        if start >= offset:
            parts += [text[offset:start], label if replacement is None else replacement]
        offset = max(offset, end)
    return "".join(parts) + text[offset:]
