"""Times the product, and prints the figures. A completed part is not run again."""

import sys
import traceback
from argparse import ArgumentParser
from functools import partial
from pathlib import Path
from time import perf_counter

from benchmarks.common import Journal
from benchmarks.speed import features, homes, inputs, memory, real, turns
from benchmarks.speed.report import format_report

SCRIPTED = {
    "start": turns.measure_startup,
    "turn": turns.measure_turn_latency,
    **{size.name: partial(features.measure_features, size=size) for size in inputs.SIZES},
    "history": turns.measure_history,
    "export": memory.measure_export,
    "pdf": memory.measure_pdf,
    "turns": memory.measure_turns,
}
PARTS = SCRIPTED | {"real": real.measure_real_model}


def prepare_inputs(data: Path) -> None:
    inputs.prepare_long_pdf(data, memory.PAGES)
    for size in inputs.SIZES:
        homes.prepare_home(data, size)


def main() -> None:
    parser = ArgumentParser(prog="python -m benchmarks.speed", description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(PARTS)}. Unset: all but `real`")
    parser.add_argument("--data", type=Path, required=True, help="holds scifact/, financebench/ and the rest")
    parser.add_argument("--again", action="store_true", help="run parts that are done, too")
    parser.add_argument("--prepare", action="store_true", help="only make the inputs")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"There is no part called {', '.join(unknown)}.")
    if options.prepare:
        return prepare_inputs(options.data)
    if options.again and "real" in options.parts:
        Journal(real.ANSWERS).path.unlink()
    journal, failed = Journal("speed/parts"), False
    for name in options.parts or SCRIPTED:
        if options.again or name not in journal.records:
            started = perf_counter()
            try:
                journal.add_record({"id": name, **PARTS[name](options.data)})
            except Exception:  # the other parts still run
                traceback.print_exc()
                failed = True
            print(f"{name}: {perf_counter() - started:.0f} s", file=sys.stderr, flush=True)
    print(format_report(journal.records))
    sys.exit(failed)


if __name__ == "__main__":
    main()
