"""Score fusion and merging of rankings."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain

from insightflow.documents.passages import Hit
from insightflow.search.base import Matches

_SAME_PAGE_PENALTY = 0.1
_RERANKER_WEIGHT = 0.5
_RERANKER_RANGE = 11.0  # the bound on the absolute value of its log odds


def fuse_scores(matches: Matches) -> dict[str, float]:
    """The mean of the two min-max scores, best first. Unlike rank fusion, it preserves score margins."""
    keyword, dense = _normalize_scores(matches.keyword), _normalize_scores(matches.dense)
    # A keyword match with no cosine has no vector yet, and is not penalized for that.
    fused = {id: (score + dense.get(id, score)) / 2 for id, score in keyword.items()}
    fused |= {id: score / 2 for id, score in dense.items() if id not in keyword}
    return dict(sorted(fused.items(), key=lambda item: (-item[1], -keyword.get(item[0], 0))))


def blend_scores(fused_scores: Sequence[float], reranker_scores: Sequence[float] | None) -> list[float]:
    """The weighted mean of `fused_scores` and `reranker_scores`, if there are any."""
    if reranker_scores is None:
        return list(fused_scores)
    scaled = [min(max(logit / _RERANKER_RANGE + 1, 0), 2) / 2 for logit in reranker_scores]
    return [
        (1 - _RERANKER_WEIGHT) * a + _RERANKER_WEIGHT * b for a, b in zip(fused_scores, scaled, strict=True)
    ]


def merge_rankings(*rankings: Sequence[Hit]) -> list[Hit]:
    """Each passage with its best score, less a penalty for each better passage from the same page."""
    best: dict[str, Hit] = {}
    page_counts: Counter[tuple[str, int | None]] = Counter()
    for hit in sorted(chain(*rankings), key=lambda hit: -hit.score):
        if hit.passage.id not in best:
            page = (hit.passage.document_id, hit.passage.page)
            best[hit.passage.id] = replace(hit, score=hit.score - _SAME_PAGE_PENALTY * page_counts[page])
            page_counts[page] += hit.passage.page is not None
    return sorted(best.values(), key=lambda hit: -hit.score)


def _normalize_scores(scores: dict[str, float]) -> dict[str, float]:
    high = max(scores.values(), default=0)
    # With few matches the lowest score may still be good, so 0 is used as the minimum.
    low = min([*scores.values(), *([0] if len(scores) < 20 else [])])
    return {id: (score - low) / (high - low) if high > low else 1.0 for id, score in scores.items()}
