"""Score every saved run under one label."""

from collections import Counter
from statistics import fmean, median

from benchmarks.common import RUNS, Journal, Record
from benchmarks.sql.questions import ON_POSTGRES, SETS, create_parser, list_turns, load_question_set
from benchmarks.sql.scoring import is_correct

# 1 if a higher value should predict a correct query, -1 if a lower one should.
SIGNAL_DIRECTIONS = {
    "defect_count": -1,
    "attempt_count": -1,
    "is_repaired": -1,
    "is_empty": -1,
    "logprob": 1,
    "min_logprob": 1,
    "agreement": 1,
    "is_judged_correct": 1,
}


def score_turns(journal: Journal, items: list[Record]) -> list[Record]:
    return [
        {**record, "gold": turn, "is_correct": is_correct(turn, record["sql"])}
        for item in items
        if item["id"] in journal.records
        for turn, record in zip(list_turns(item), journal.records[item["id"]]["turns"], strict=True)
    ]


def compute_auroc(records: list[Record], signal: str) -> float | None:
    """The probability that `signal` ranks a correct query above an incorrect one."""
    values: dict[bool, list[float]] = {True: [], False: []}
    for record in records:
        if (value := record.get("signals", {}).get(signal)) is not None:
            values[record["is_correct"]].append(SIGNAL_DIRECTIONS[signal] * value)
    wins = [(high > low) + (high == low) / 2 for high in values[True] for low in values[False]]
    return fmean(wins) if wins else None


def print_report(journal: Journal, items: list[Record], *, show_errors: bool) -> None:
    if not (records := score_turns(journal, items)):
        return
    correct = [record for record in records if record["is_correct"]]
    print(
        f"{journal.path.stem}: {len(correct)} correct of {len(records)} ({len(correct) / len(records):.0%})"
    )
    for status, count in Counter(record["status"] for record in records if "status" in record).most_common():
        print(
            f"  {status}: {count}, of which {sum(record['status'] == status for record in correct)} correct"
        )
    if call_counts := [record["calls"] for record in records if "calls" in record]:
        print(f"  model calls: mean {fmean(call_counts):.2f}, median {median(call_counts):g}")
    timed = [r for r in records if "seconds" in r and not r.get("is_cold") and not r.get("replayed_calls")]
    if timed:
        print(f"  median time to the table: {median(r['seconds'] for r in timed):.1f} s over {len(timed)}")
    aurocs = {signal: compute_auroc(records, signal) for signal in SIGNAL_DIRECTIONS}
    if text := ", ".join(f"{signal} {auroc:.2f}" for signal, auroc in aurocs.items() if auroc is not None):
        print(f"  AUROC: {text}")
    for record in records if show_errors else ():
        if not record["is_correct"]:
            gold, drafts = record["gold"], record.get("drafts") or [record["sql"]]
            print(
                f"\n{gold['question']}\n  gold: {gold['sql']}\n  {record.get('status')}: {record.get('text')}"
            )
            print(*(f"  draft: {' '.join(str(draft).split())}" for draft in drafts), sep="\n")


def main() -> None:
    parser = create_parser(__doc__)
    parser.add_argument("--errors", action="store_true", help="print each incorrect answer")
    options = parser.parse_args()
    for name in [name for name in SETS if options.postgres or name not in ON_POSTGRES]:
        for path in sorted((RUNS / "sql" / options.label).glob(f"{name}.*.jsonl")):
            journal = Journal(f"sql/{options.label}/{path.stem}")
            print_report(journal, load_question_set(name, options), show_errors=options.errors)


if __name__ == "__main__":
    main()
