"""Verifies an answer against its evidence, as far as code can in any language."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from decimal import Decimal

from insightflow.figures import Figure, collect_values, extract_figures, is_traceable
from insightflow.rag.calculation import format_value
from insightflow.rag.citations import find_marks, remove_marks, remove_numbering
from insightflow.rag.equations import find_equations
from insightflow.rag.sentences import split_sentences
from insightflow.schemas.answers import Citation
from insightflow.search.keywords import extract_terms

# A count, or a number that the passage spells out. Code cannot trace it, so the model judges it.
_MAX_SPELLED_NUMBER = 12
_CONVERSION_FACTORS = frozenset(map(Decimal, (24, 52, 60, 100, 360, 365, 10**3, 10**6, 10**9)))
_QUOTATION = re.compile(r'"([^"\n]*)"|“([^”\n]*)”|«([^»\n]*)»')
_MIN_QUOTATION_WORDS = 5  # shorter ones are usually terms or titles
_ADDRESS = re.compile(r"[\w.+-]{1,64}@[\w-]+(?:\.[\w-]+)+|https?://[^\s<>)\]]*[\w/]")
_NAME = re.compile(r"(?<=[a-z,] )[A-Z][a-z]+(?: [A-Z][a-z]+)+")
_MIN_QUESTION_COVERAGE = 0.8


@dataclass(frozen=True)
class Verification:
    accuracy_problems: list[str]  # figures, calculations and names
    grounding_problems: list[str]  # marks and quotations
    is_conclusive: bool  # the answer only copies its evidence, so no model needs to judge it

    @property
    def problems(self) -> list[str]:
        return [*self.accuracy_problems, *self.grounding_problems]


def verify_answer(
    question: str, text: str, citations: Sequence[Citation], evidence: Sequence[str]
) -> Verification:
    """`evidence` is the cited passages in full, and any other text that the answer may draw on."""
    known_text = "\n".join([question, *evidence])
    plain_text = remove_numbering(text)
    calculation_problems, untraced = _check_figures(plain_text, known_text)
    invented = [figure.text for figure in untraced if not _may_be_spelled_out(figure, plain_text)]
    accuracy_problems = [
        *calculation_problems,
        *(
            f"The figure {figure} is not in the cited passages, and no calculation gives it."
            for figure in invented
        ),
        *(f"“{name}” is not in the cited passages." for name in _find_unknown_names(plain_text, known_text)),
    ]
    return Verification(
        list(dict.fromkeys(accuracy_problems)),
        list(dict.fromkeys(_check_quotations(text, citations, known_text))),
        not untraced and _is_extractive(question, text, citations, evidence),
    )


def _check_figures(text: str, known_text: str) -> tuple[list[str], list[Figure]]:
    """Return the problems of the calculations, and the figures that have no source."""
    values, problems = collect_values([known_text]), []
    figures = extract_figures(text)
    untraced: list[Figure] = []
    for equation in find_equations(text):
        start, end = equation.match.span()
        # An operand may be the result of an earlier calculation, but not of its own or a later one.
        operands = [figure for figure in figures if start <= figure.start < equation.match.end("expression")]
        untraced += [operand for operand in operands if not _is_valid_operand(operand, values)]
        figures = [figure for figure in figures if not start <= figure.start < end]
        if not equation.is_correct:
            stated = equation.match["sign"] + equation.match["result"]
            problems.append(f"{equation.expression} gives {format_value(equation.value)}, not {stated}.")
        value = equation.value
        values |= collect_values(
            [value.isoformat() if isinstance(value, date) else value, equation.match["result"]]
        )
    return problems, untraced + [f for f in figures if not is_traceable(f, values, allow_scaling=True)]


def _is_valid_operand(figure: Figure, values: set[Decimal]) -> bool:
    """A source value, a conversion factor, or a percentage as a factor: 0.09, 1.09 or 0.91 for 9%."""
    factors = [value for value in figure.values if value < 2 and value % 1 and not figure.is_percentage]
    if any(100 * fraction in values for factor in factors for fraction in (factor, abs(factor - 1))):
        return True
    return is_traceable(figure, values | _CONVERSION_FACTORS, allow_scaling=True)


def _may_be_spelled_out(figure: Figure, text: str) -> bool:
    is_amount = figure.is_percentage or text[: figure.start].endswith(tuple("$€£¥"))
    return figure.text.isdigit() and int(figure.text) <= _MAX_SPELLED_NUMBER and not is_amount


def _find_unknown_names(text: str, known_text: str) -> Iterator[str]:
    folded_text, known_terms = known_text.casefold(), extract_terms(known_text)
    yield from (address for address in _ADDRESS.findall(text) if address.casefold() not in folded_text)
    for sentence in split_sentences(text):
        other_terms = extract_terms(_NAME.sub("", sentence))
        # A translation renders names differently, and a heading capitalises ordinary words.
        if sentence.endswith(".") and len(other_terms & known_terms) >= 0.6 * len(other_terms):
            yield from (name for name in _NAME.findall(sentence) if not extract_terms(name) & known_terms)


def _check_quotations(text: str, citations: Sequence[Citation], known_text: str) -> Iterator[str]:
    known_words = _normalize_words(known_text)
    for number in sorted(set(find_marks(text)) - {citation.n for citation in citations}):
        yield f"The mark [{number}] points to no source."
    for match in _QUOTATION.finditer(remove_marks(text)):
        for part in re.split(r"…|\.\.\.", match[0][1:-1]):
            if len(part.split()) >= _MIN_QUOTATION_WORDS and _normalize_words(part) not in known_words:
                yield f"The quotation “{part.strip()}” is not in the cited passages word for word."


def _is_extractive(question: str, text: str, citations: Sequence[Citation], evidence: Sequence[str]) -> bool:
    """Whether the evidence has the question's terms, and each sentence is quoted or adds only a figure."""
    question_terms = extract_terms(question)
    if len(question_terms & extract_terms("\n".join(evidence))) < _MIN_QUESTION_COVERAGE * len(
        question_terms
    ):
        return False
    for sentence in split_sentences(text):
        marks, statement = find_marks(sentence), remove_numbering(sentence)
        quote = "\n".join(citation.quote for citation in citations if citation.n in marks)
        added_terms = extract_terms(statement) - question_terms
        figure_terms = extract_terms(" ".join(figure.text for figure in extract_figures(statement)))
        adds_one_figure = len(added_terms) == 1 and added_terms <= figure_terms & extract_terms(quote)
        quoted_sentences = [_normalize_words(each) for each in split_sentences(quote)]
        is_row = " | " in quote
        adds_one_figure &= is_row or _has_same_order(statement, quote)
        if not adds_one_figure and _normalize_words(statement) not in quoted_sentences:
            return False
    return True


def _has_same_order(statement: str, quote: str) -> bool:
    """Whether the terms that both have occur in the same order, which a swapped subject breaks."""
    shared = extract_terms(statement) & extract_terms(quote)
    first, second = (
        list(dict.fromkeys(term for word in text.split() for term in sorted(extract_terms(word) & shared)))
        for text in (statement, quote)
    )
    return first == second


def _normalize_words(text: str) -> str:
    return f" {' '.join(re.findall(r'\w+', text.casefold()))} "
