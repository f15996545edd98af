"""The critic against RAGTruth's labels of unsupported answers, with the configured model as judge."""

from benchmarks.common import Journal, Record, read_lines, sample_items
from benchmarks.documents.library import open_library
from benchmarks.documents.sets import create_parser, select_half
from insightflow.agents.base import Finding, Run, Task
from insightflow.agents.critic import Critic
from insightflow.auth.callers import OWNER
from insightflow.llm.chat import Scope
from insightflow.settings import Settings


def main() -> None:
    parser = create_parser(__doc__)
    parser.add_argument("--name", required=True, help="names the saved run, for example after the model")
    parser.add_argument("--count", type=int, default=60)
    parser.add_argument("--workers", type=int, default=1)
    options = parser.parse_args()
    questions = select_half(read_lines(options.data / "ragtruth" / "qa.jsonl"), options.half, "source_id")
    answers = [
        {"id": f"{item['source_id']}-{index}", **item["source"], **answer}
        for item in questions
        for index, answer in enumerate(item["responses"])
    ]
    journal = Journal(f"documents/{options.name}/ragtruth-{options.half}")
    with open_library("critic") as library:
        critic = Critic(Settings(), library.models)

        def review(item: Record) -> Record:
            finding = Finding(
                agent="librarian", status="answered", text=item["response"], evidence=[item["passages"]]
            )
            problems = critic.review_finding(Task(item["question"]), finding, Run(Scope(OWNER))).problems
            return {"is_unsupported": bool(item["labels"]), "problems": problems}

        journal.fill_missing(sample_items(answers, options.count), review, workers=options.workers)
    for label, is_unsupported in (("unsupported", True), ("supported", False)):
        records = [
            record for record in journal.records.values() if record["is_unsupported"] == is_unsupported
        ]
        flagged_count = sum(bool(record["problems"]) for record in records)
        print(f"{label} answers flagged: {flagged_count} of {len(records)}")


if __name__ == "__main__":
    main()
