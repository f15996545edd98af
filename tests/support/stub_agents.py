"""Stub specialists, for testing each path through the graph."""

from insightflow.agents.base import Finding
from insightflow.schemas.answers import COMBINED_SOURCE, Citation, Query


class StubAgent:
    def __init__(self, name):
        self.name, self.tasks, self.replies = name, [], []

    @property
    def questions(self):
        return [task.question for task in self.tasks]

    def set_replies(self, *replies):
        """Each reply is a finding, an error to raise, or a function of the task. The last one repeats."""
        self.replies = list(replies)
        return self

    def answer_task(self, task, run):
        if COMBINED_SOURCE in task.selected_sources:
            return NOT_FOUND_FINDING
        self.tasks.append(task)
        reply = self.replies.pop(0) if len(self.replies) > 1 else self.replies[0]
        if isinstance(reply, Exception):
            raise reply
        return (reply(task) if callable(reply) else reply).model_copy(update={"agent": self.name})


def make_query_finding(text, *values, **fields):
    query = Query(
        source="shop", sql="SELECT 1", reading="", columns=["x"], rows=[[v] for v in values], truncated=False
    )
    return Finding(
        **{"agent": "", "status": "answered", "text": text, "queries": [query], "evidence": [text], **fields}
    )


def make_cited_finding(text, quote=None):
    citation = Citation(n=1, document="policy.md", page=None, quote=quote or text)
    return Finding(
        agent="", status="answered", text=f"{text} [1]", citations=[citation], evidence=[quote or text]
    )


NOT_FOUND_FINDING = Finding(agent="", status="not_found", text="Nothing found.")
