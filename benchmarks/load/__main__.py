"""Replicas under load and faults: python -m benchmarks.load [--seconds 300] [--faults NAME...]

The model is scripted, so this measures InsightFlow's own work. It exits with 1 if any check fails.
"""

import argparse
import json
import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.common import RUNS
from benchmarks.load.faults import FAULTS
from benchmarks.load.run import run_load_test
from tests.support.cluster import Cluster
from tests.support.postgres import Postgres


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--conversations", type=int, default=100)
    parser.add_argument("--people", type=int, default=25)
    parser.add_argument("--seconds", type=float, default=300)
    parser.add_argument("--calm-seconds", type=float, default=15, help="Between one fault and the next.")
    parser.add_argument(
        "--faults", nargs="*", choices=FAULTS, default=list(FAULTS), help="With no names: none."
    )
    options = parser.parse_args()
    options.faults = [FAULTS[name] for name in options.faults]
    RUNS.mkdir(exist_ok=True)
    with (
        TemporaryDirectory() as directory,
        Postgres(durable=True) as postgres,
        Cluster(Path(directory), postgres, model_slots=8) as cluster,
    ):
        try:
            result = run_load_test(cluster, **vars(options))
        finally:
            shutil.copy(cluster.log, RUNS / "load.log")
    (RUNS / "load.json").write_text(json.dumps(result, indent=1, default=str))
    counts = {name: len(violation_list) for name, violation_list in result["violations"].items()}
    for name, value in (result | {"violations": counts}).items():
        print(f"{name}: {json.dumps(value)}")
    sys.exit(any(counts.values()))


main()
