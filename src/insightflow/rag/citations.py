"""Converts the labels that a model cited to citations. Code copies each quotation from its passage."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from decimal import Decimal

from insightflow.figures import collect_values, extract_figures, is_traceable
from insightflow.rag.context import Context, Segment, Source
from insightflow.rag.equations import find_equations
from insightflow.rag.marks import MARK_PATTERN
from insightflow.rag.sentences import find_sentence_spans
from insightflow.schemas.answers import Citation
from insightflow.search.keywords import extract_terms

_MARK = re.compile(MARK_PATTERN)
_MARK_RUN = re.compile(rf"(?: ?{MARK_PATTERN})+")
_LABEL_LIST = re.compile(r"[\[【](\d{1,6}(?: ?[,;–-] ?\d{1,6})*)[\]】]")
_STATEMENT_END = re.compile(r"[.!。]?(?: ?\|)?$")
_LIST_MARKER = re.compile(r"^[\s#>*]*\d{1,3}[.)](?=\s)", re.MULTILINE)
_MAX_LABEL_RANGE = 30


def _parse_mark(mark: re.Match[str]) -> int:
    return int(mark[0][1:-1])


def find_marks(text: str) -> list[int]:
    return [_parse_mark(mark) for mark in _MARK.finditer(text)]


def remove_marks(text: str) -> str:
    return _MARK_RUN.sub("", text)


def shift_marks(text: str, offset: int) -> str:
    return _MARK.sub(lambda mark: f"[{_parse_mark(mark) + offset}]", text)


def renumber_marks(text: str, numbers: Mapping[int, int]) -> str:
    return _MARK.sub(lambda mark: f"[{numbers.get(_parse_mark(mark), mark[0][1:-1])}]", text)


def remove_numbering(text: str) -> str:
    """Remove the numbers that state nothing: citation marks and list markers."""
    return _LIST_MARKER.sub("", remove_marks(text))


class CitationList:
    """The citations of one answer, numbered in order of first use."""

    def __init__(self) -> None:
        self._numbers: dict[tuple[tuple[str, int], int, int], int] = {}
        self._sources: dict[tuple[str, int], Source] = {}

    def format_marks(self, segments: Iterable[Segment]) -> str:
        """Consecutive sentences of one passage share a citation."""
        runs: list[list[Segment]] = []
        for segment in sorted(set(segments), key=lambda segment: segment.label):
            previous = runs[-1][-1] if runs else None
            if previous and previous.source is segment.source and previous.label + 1 == segment.label:
                runs[-1].append(segment)
            else:
                runs.append([segment])
        numbers = []
        for run in runs:
            source = self._sources.setdefault(run[0].source.key, run[0].source)
            span = source.key, run[0].start, run[-1].end
            numbers.append(self._numbers.setdefault(span, len(self._numbers) + 1))
        return "".join(f"[{number}]" for number in sorted(numbers))

    def get_citations(self) -> list[Citation]:
        return [
            self._sources[key].origin.model_copy(update={"n": n, "quote": self._sources[key].text[start:end]})
            for (key, start, end), n in self._numbers.items()
        ]

    def get_evidence(self, text: str | None = None) -> list[str]:
        """The cited passages in full. With `text`, only those that it cites."""
        marks = None if text is None else find_marks(text)
        keys = (key for (key, _, _), n in self._numbers.items() if marks is None or n in marks)
        return [self._sources[key].full_text for key in dict.fromkeys(keys)]


def resolve_citations(reply: str, context: Context, citations: CitationList, question: str) -> str:
    """Return `reply` with its labels replaced by citation numbers, and missing citations added."""
    reply = _LABEL_LIST.sub(lambda match: _expand_labels(match[1], context), reply)
    cited = [context.segments[label] for label in find_marks(reply)]
    known_values = collect_values([question, *context.background, *(segment.text for segment in cited)])
    known_values |= collect_values(equation.match["result"] for equation in find_equations(reply))
    parts, previous_end = [], 0
    for start, end in find_sentence_spans(reply):
        statement = reply[start:end]
        own = [context.segments[label] for label in find_marks(statement)]
        added: list[Segment] = []
        if not cited or (len(own) == 1 and _is_miscited(statement, own[0], context)):
            statement, own = remove_marks(statement).lstrip(), []
            added = _match_by_terms(statement, context, question)
        added += _match_by_figures(statement, [*own, *added], context, known_values, is_cited=bool(own))
        if (leading := _MARK_RUN.match(statement)) and leading.end() < len(statement):
            added += [context.segments[label] for label in find_marks(leading[0])]
            statement = statement[leading.end() :].lstrip()
        statement = _MARK_RUN.sub(
            lambda run: " " + citations.format_marks(context.segments[n] for n in find_marks(run[0])),
            statement,
        ).lstrip()
        parts += [reply[previous_end:start], append_marks(statement, citations.format_marks(added))]
        previous_end = end
    return re.sub(r"(?<=\S) +(?=[.,;](?:\s|$))", "", "".join(parts)).strip()


def append_marks(statement: str, marks: str) -> str:
    """Insert `marks` before the final full stop or table border."""
    if not marks:
        return statement
    end = _STATEMENT_END.search(statement)
    assert end is not None
    body = statement[: end.start()].rstrip()
    return f"{body}{'' if body.endswith(']') else ' '}{marks}{end[0]}"


def _expand_labels(label_list: str, context: Context) -> str:
    """Rewrite "1, 3-4" as "[1][3][4]", without labels that the context does not have."""
    labels: list[int] = []
    for first, last in re.findall(r"(\d+)(?: ?[–-] ?(\d+))?", label_list):
        labels += range(int(first), int(last or first) + 1)[:_MAX_LABEL_RANGE]
    return "".join(f"[{label}]" for label in labels if label in context.segments)


def _is_miscited(statement: str, cited: Segment, context: Context) -> bool:
    """Whether another segment has most of the statement's terms, and twice as many as `cited`."""
    statement_terms = extract_terms(remove_marks(statement))
    best_count = max(len(segment.terms & statement_terms) for segment in context.segments.values())
    cited_count = len(cited.terms & statement_terms)
    return best_count > len(statement_terms) / 2 and best_count >= 2 * cited_count + 1


def _match_by_terms(statement: str, context: Context, question: str) -> list[Segment]:
    """Greedy set cover of the statement's terms. Terms that the question lacks weigh most."""
    question_terms, uncovered = extract_terms(question), set(extract_terms(remove_numbering(statement)))
    matches: list[Segment] = []

    def get_gain(segment: Segment) -> float:
        shared = segment.terms & uncovered
        return 2 * len(shared - question_terms) + len(shared & question_terms) / 2

    def get_rank(segment: Segment) -> tuple[float, int]:
        return get_gain(segment), len(extract_terms(segment.source.heading) & question_terms)

    while context.segments:
        best = max(context.segments.values(), key=get_rank)
        if get_gain(best) < (4 if matches else 1):
            break
        matches.append(best)
        uncovered -= best.terms
    return matches


def _match_by_figures(
    statement: str,
    cited: Sequence[Segment],
    context: Context,
    known_values: Collection[Decimal],
    *,
    is_cited: bool,
) -> list[Segment]:
    """Segments that hold the statement's uncited figures.

    If the model cited a passage for a plain statement, a figure from any other passage stays uncited, so
    that the grounding check reports it.
    """
    sources = {segment.source for segment in cited}
    is_restricted = is_cited and not any(find_equations(statement))
    candidates = [s for s in context.segments.values() if not is_restricted or s.source in sources]
    headers = (f"{source.heading}\n{source.table_header or ''}" for source in sources)
    values = {*known_values, *collect_values([*headers, *(segment.text for segment in cited)])}
    statement_terms = extract_terms(remove_marks(statement))
    matches = []
    for figure in extract_figures(remove_numbering(statement)):
        if len(figure.text) < 3 and figure.text.isdigit() and cited:
            continue  # too short to identify a segment
        if is_traceable(figure, values, allow_scaling=True):
            continue
        holders = [
            s for s in candidates if figure.text in s.text and is_traceable(figure, collect_values([s.text]))
        ]
        if holders:
            best = max(holders, key=lambda s: (len(s.terms & statement_terms), s.source in sources))
            matches.append(best)
            values |= collect_values([best.text])
    return matches
