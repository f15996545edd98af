"""Asks a question set of the whole app in `documents` mode, or of a baseline, with the configured model."""

import time
from collections.abc import Callable
from statistics import median

from pydantic import BaseModel

from benchmarks.common import RUNS, Journal, Record
from benchmarks.documents.library import EMBEDDING_MODEL, cache_vectors, sync_documents
from benchmarks.documents.scoring import count_words, is_correct
from benchmarks.documents.sets import LOADERS, create_parser
from insightflow.api.context import Services
from insightflow.app import App
from insightflow.auth.callers import OWNER
from insightflow.errors import NotFound
from insightflow.llm.chat import Message, Scope
from insightflow.schemas.answers import Citation, Question
from insightflow.settings import Settings

BASELINE_PASSAGE_COUNT = 5
BASELINE_PROMPT = (
    "Answer the question briefly from the passages. If they do not hold the answer, reply NOT_FOUND."
)
GRADING_PROMPT = """\
Grade an answer against the gold answer. It is correct if it reaches the same conclusion and its figures \
agree, apart from rounding. Reply in JSON: {"reason": "...", "is_correct": true or false}"""


class Grade(BaseModel):
    reason: str
    is_correct: bool


def ask_app(services: Services, item: Record) -> Record:
    question = Question(message=item["question"], mode="documents", sources=item.get("sources"))
    answer = services.conversations.ask_question(OWNER, question, is_evaluation=True)
    if answer.status == "failed":  # not saved, so that the next run asks again
        raise RuntimeError(answer.text)
    return answer.model_dump() | {
        "text": answer.text.partition("\n\nI am not sure of this.")[0],
        "misquotation_count": sum(not is_verbatim(services, citation) for citation in answer.citations),
    }


def is_verbatim(services: Services, citation: Citation) -> bool:
    try:
        services.documents.get_highlight(OWNER, citation.document_id, citation.passage_id, citation.quote)
    except NotFound:
        return False
    return True


def ask_baseline(services: Services, item: Record) -> Record:
    """The top passages of the same index in one plain prompt."""
    hits = services.search.search(
        OWNER, item["question"], limit=BASELINE_PASSAGE_COUNT, sources=item.get("sources", ())
    )
    passages = [
        "\n".join(filter(None, [p.document, *p.headings, p.table_header, p.text]))
        for p in (hit.passage for hit in hits)
    ]
    prompt = "\n\n".join([*passages, f"Question: {item['question']}"])
    messages = [Message("system", BASELINE_PROMPT), Message("user", prompt)]
    text = services.models.chat("librarian", messages, Scope(OWNER), max_tokens=512).text
    return {"text": text, "status": "not_found" if "NOT_FOUND" in text else "answered"}


def grade_answer(services: Services, item: Record, text: str) -> Record:
    prompt = f"Question: {item['question']}\n\nGold answer: {item['answer']}\n\nAnswer to grade: {text}"
    messages = [Message("system", GRADING_PROMPT), Message("user", prompt)]
    return services.models.generate_structured(
        "critic", messages, Grade, Scope(OWNER), max_tokens=300
    ).model_dump()


def print_report(
    items: list[Record], records: dict[str, Record], check: Callable[[str, Record], bool]
) -> None:
    pairs = [(item, records[item["id"]]) for item in items if item["id"] in records]
    if not pairs:
        return
    answers = [answer for _, answer in pairs]
    statuses = [answer["status"] for answer in answers]
    correct = [a["status"] for item, a in pairs if a["status"] != "not_found" and check(a["text"], item)]
    rows = {
        "asked": len(pairs),
        "right": len(correct),
        "right and answered": correct.count("answered"),
        "wrong yet answered": statuses.count("answered") - correct.count("answered"),
        "unsure": statuses.count("unsure"),
        "not_found": statuses.count("not_found"),
        "quotations not verbatim": sum(answer.get("misquotation_count", 0) for answer in answers),
        "median words": median(count_words(answer["text"]) for answer in answers),
        "median seconds": round(median(answer["seconds"] for answer in answers), 1),
    }
    print("\n".join(f"{name}: {value}" for name, value in rows.items()))


def main() -> None:
    parser = create_parser(__doc__)
    parser.add_argument("set", choices=LOADERS)
    parser.add_argument("--name", required=True, help="names the saved run, for example after the model")
    parser.add_argument(
        "--system", choices=["app", "baseline", "peer"], default="app", help="`peer` only scores"
    )
    parser.add_argument("--count", type=int, help="ask only the first COUNT questions")
    parser.add_argument("--minutes", type=float, help="stop after this long; the next run resumes")
    parser.add_argument("--workers", type=int, default=1, help="questions asked at once")
    options = parser.parse_args()
    question_set = LOADERS[options.set](options.data, options.half)
    items = question_set.items[: options.count]
    run_name = f"documents/{options.name}/{options.set}-{options.half}-{options.system}"
    journal = Journal(run_name)
    if options.system == "peer":
        print_report(items, journal.records, is_correct)
        return

    home = RUNS / "documents" / f"home-{question_set.corpus}"
    with App(Settings(home=home, embedding_model=EMBEDDING_MODEL)) as app:
        services = app.services
        cache_vectors(services.models.get_embedder())
        sync_documents(services.documents, question_set.files)
        services.search.reranker.load_model()
        services.models.get_profile("librarian")  # waits for the model, so that loading is not timed

        def ask(item: Record) -> Record:
            start_time = time.perf_counter()
            record = (ask_app if options.system == "app" else ask_baseline)(services, item)
            return record | {"question": item["question"], "seconds": time.perf_counter() - start_time}

        journal.fill_missing(items, ask, minutes=options.minutes, workers=options.workers)
        if options.set != "financebench":
            print_report(items, journal.records, is_correct)
            return
        grades = Journal(f"{run_name}-grades")
        grades.fill_missing(
            [item for item in items if item["id"] in journal.records],
            lambda item: grade_answer(services, item, journal.records[item["id"]]["text"]),
            workers=options.workers,
        )
        print_report(items, journal.records, lambda _, item: grades.records[item["id"]]["is_correct"])


if __name__ == "__main__":
    main()
