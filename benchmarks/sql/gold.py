"""Run each gold query as the analyst's draft. Needs no model.

Counts the results that change on the way through, and the defects reported for a correct query.
"""

from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.common import Journal, Record
from benchmarks.sql.harness import connect_sources
from benchmarks.sql.questions import SETS, create_parser, load_question_set
from benchmarks.sql.scoring import is_correct
from insightflow.auth.callers import OWNER
from insightflow.llm.chat import Scope
from insightflow.text2sql.candidates import evaluate_sql
from insightflow.text2sql.source import BoundSource
from tests.support.analyst import open_databases


def main() -> None:
    parser = create_parser(__doc__)
    parser.add_argument("set", choices=[name for name in SETS if name != "sparc"])
    options = parser.parse_args()
    items, journal = load_question_set(options.set, options), Journal(f"sql/gold/{options.set}")
    with TemporaryDirectory() as directory, open_databases(Path(directory)) as databases:
        connect_sources(databases, [item for item in items if item["id"] not in journal.records])

        def evaluate_gold(item: Record) -> Record:
            candidate = evaluate_sql(
                item["sql"], BoundSource(databases, item["database"].lower(), Scope(OWNER))
            )
            outcome = "refused"
            if candidate.result:
                outcome = "unchanged" if is_correct(item, candidate.result.sql) else "changed"
            checks = sorted({defect.check for defect in candidate.defects})
            return {"outcome": outcome, "checks": checks, "problems": candidate.problems}

        journal.fill_missing(items, evaluate_gold, minutes=options.minutes)
    records = [journal.records[item["id"]] for item in items if item["id"] in journal.records]
    print("Results:", dict(Counter(record["outcome"] for record in records)))
    print(f"With a defect: {sum(bool(record['checks']) for record in records)} of {len(records)}")
    print("By check:", dict(Counter(name for record in records for name in record["checks"]).most_common()))


if __name__ == "__main__":
    main()
