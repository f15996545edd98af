"""Runs a golden set on the sample company. By default, the questions that need two steps or sources."""

import argparse
import time
from pathlib import Path

from benchmarks.graph.homes import open_sample_company
from insightflow.auth.callers import OWNER
from insightflow.cli.evaluation import read_golden

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path, nargs="?", default=Path(__file__).with_name("two-steps.yaml"))
    golden = read_golden(parser.parse_args().file)
    with open_sample_company() as app:
        evaluations = app.services.evaluations
        run = evaluations.start_run(OWNER, golden)
        while not evaluations.get_summary(OWNER, run.id).is_over:
            time.sleep(1)
        results = evaluations.get_report(OWNER, run.id).results
    for result in results:
        print("right" if result.passed else "WRONG", result.answer.status, result.question, *result.faults)
    answered = [result.passed for result in results if result.answer.status == "answered"]
    right = sum(result.passed for result in results)
    print(f"{right} of {len(results)} right, {sum(answered)} of them answered")
    print(f"{answered.count(False)} wrong yet answered")
