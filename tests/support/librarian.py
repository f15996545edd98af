"""Passages and scripted replies for tests of cited answers."""

import re

from insightflow.llm.profiles import ModelProfile
from insightflow.rag.context import Source
from insightflow.schemas.answers import Citation


def create_source(text, document="notes.txt", **fields):
    return Source(Citation(n=0, document=document, page=1, quote=""), text, document, **fields)


def build_cited_reply(template):
    """A scripted reply in which `<words>` becomes the label of the last segment that starts with them."""

    def reply(prompt):
        def find_label(match):
            return re.findall(rf"(\[\d+\]) {re.escape(match[1])}", prompt)[-1]

        return re.sub(r"<([^<>]+)>", find_label, template)

    return reply


def set_profile(monkeypatch, models, *, context_budget, step_budget=1, concurrency=1):
    profile = ModelProfile(
        context_window=8192,
        prefix_budget=2000,
        context_budget=context_budget,
        output_budget=300,
        step_budget=step_budget,
        concurrency=concurrency,
        supports_logprobs=False,
    )
    monkeypatch.setattr(models, "get_profile", lambda agent: profile)
