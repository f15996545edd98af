import pytest

from insightflow.agents.base import Finding, Run, Task
from insightflow.agents.critic import Critic
from insightflow.auth.callers import OWNER
from insightflow.llm.chat import Scope
from insightflow.schemas.answers import Citation, Query
from tests.support.scripted import Fail

QUESTION = "When did Acme acquire Zeno?"
FACT = "Acme acquired Zeno in 2019."
OBJECTION = {
    "grounded": "yes",
    "accurate": "no",
    "complete": "yes",
    "clear": "yes",
    "feedback": "The buyer is Acme.",
}


@pytest.fixture
def judge(scripted):
    return scripted.auxiliary["judge"]


@pytest.fixture
def review(settings, models):
    def review(text, effort="auto", question=QUESTION, **fields):
        citations = [Citation(n=1, document="deal.txt", page=1, quote=FACT)]
        values = {"agent": "librarian", "status": "answered", "citations": citations, "evidence": [FACT]}
        finding = Finding(text=text, **values | fields)
        return Critic(settings, models).review_finding(
            Task(question, effort=effort), finding, Run(Scope(OWNER))
        )

    return review


@pytest.mark.parametrize("text", ["Acme acquired Zeno in 2019 [1].", "In 2019 [1]."])
def test_a_copied_answer_needs_no_model_call(review, judge, text):
    assert review(text).score == 1
    assert judge.requests == []


def test_a_paraphrase_passes_when_the_model_supports_it(review, judge):
    assert review("Zeno was bought by Acme in 2019 [1].").score == 1
    assert FACT in judge.prompts[0]


@pytest.mark.parametrize("text", ["Zeno acquired Acme in 2019 [1].", "Acme never acquired Zeno [1]."])
def test_a_swapped_subject_or_a_negation_goes_to_the_model(review, judge, settings, text):
    judge.reply(OBJECTION)
    scored = review(text)
    assert scored.score < settings.critic_threshold
    assert scored.accuracy == 0
    assert scored.problems == ["The buyer is Acme."]


def test_a_copied_sentence_about_another_subject_goes_to_the_model(review, judge):
    judge.reply(judge.default | {"complete": "no"})
    assert review("Acme acquired Zeno in 2019 [1].", question="When did Orla acquire Finch?").problems


def test_thorough_effort_always_asks_the_model(review, judge):
    judge.reply(OBJECTION)
    assert review("In 2019 [1].", "thorough").problems == ["The buyer is Acme."]


@pytest.mark.parametrize(
    ("text", "expected"), [("In 1987 [1].", "1987"), ("In 2019 [4].", "[4]"), (" ", "empty")]
)
def test_the_model_cannot_remove_a_problem_that_code_found(review, judge, settings, text, expected):
    scored = review(text, "thorough")
    assert scored.score < settings.critic_threshold
    assert expected in scored.problems[0]
    assert judge.requests == []


def test_an_answer_that_could_not_be_judged_does_not_pass(review, judge):
    judge.reply(Fail())
    assert "could not check" in review("Zeno acquired Acme [1].").problems[0]


def test_the_analysts_finding_is_scored_from_its_reasons(review, judge):
    query = Query(source="shop", sql="SELECT 1", reading="", columns=["n"], rows=[[1]], truncated=False)
    fields = {"agent": "analyst", "queries": [query], "citations": [], "evidence": []}
    assert review("There are 347.", **fields).score == 1
    assert review("347.", reasons=["A join repeats rows."], **fields).problems == ["A join repeats rows."]
    assert judge.requests == []
