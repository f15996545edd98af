"""The saved figures as Markdown tables."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import product

from benchmarks.common import Record
from benchmarks.speed.features import INTERFACES
from benchmarks.speed.inputs import SIZES
from benchmarks.speed.real import COUNT

TIMING_LABELS = {
    "start": {
        "help": "`insightflow --help`",
        "ask rows": "`insightflow ask`, of the database",
        "ask text": "`insightflow ask`, of the documents",
        "search": "`insightflow search`",
        "ready": "Server ready",
        "first answer": "A question asked at that moment",
    },
    "history": {
        "query": "A history of 100 messages among a million: the query",
        "whole": "The same, with its answers parsed",
    },
    "tenfold": {
        "ready": "Server ready, on the tenfold home",
        "dashboard": "The dashboard, over a million calls",
    },
}
MEMORY_LABELS = {"turns": "2,000 turns", "export": "a million-row export", "pdf": "a 2,000-page PDF"}


def format_report(parts: dict[str, Record]) -> str:
    blocks = [_format_table(("Measure", "Measured"), _build_rows(parts))]
    if sizes := [parts[size.name]["times"] for size in SIZES if size.name in parts]:
        names = " / ".join(size.name for size in SIZES if size.name in parts)
        cells = (
            [name, *(_format_cell(sizes, name, interface) for interface in INTERFACES)] for name in sizes[0]
        )
        blocks.append(_format_table((f"Milliseconds: {names}", *INTERFACES), cells))
        blocks += [
            f"{name}, {interface}: {time}"
            for times in sizes
            for name, interfaces in times.items()
            for interface, time in interfaces.items()
            if isinstance(time, str)
        ]
    return "\n\n".join(blocks)


def _build_rows(parts: dict[str, Record]) -> Iterator[tuple[str, str]]:
    for part, labels in TIMING_LABELS.items():
        if timings := parts.get(part):
            yield from ((label, _format_duration(timings[key])) for key, label in labels.items())
    if start := parts.get("start"):
        yield "Idle memory, without the chat model", f"{start['idle']:.0f} MB"
    if turn := parts.get("turn"):
        kinds = {kind: times for kind, times in turn.items() if kind != "id"}
        yield (
            "A turn's first event, p95",
            _format_duration(max(times["first p95"] for times in kinds.values())),
        )
        for kind, times in kinds.items():
            durations = ", ".join(_format_duration(times[key]) for key in ("median", "p95"))
            yield f"A turn that asks {kind}: median, p95", durations
    for part, job in MEMORY_LABELS.items():
        if used := parts.get(part):
            figures = (
                f"{used['before']:.0f}, {used['early']:.0f}, {used['peak']:.0f} MB in {used['seconds']:.0f} s"
            )
            yield f"Memory over {job}: before, first tenth, peak", figures
    for kind, effort in product(("Spider", "SQuAD"), ("auto", "thorough")) if "real" in parts else ():
        result = parts["real"][f"{kind} {effort}"]
        figures = f"{result['right']} of {COUNT} correct, median {_format_duration(result['median'])}"
        yield f"{kind} at `{effort}`", figures


def _format_duration(seconds: float) -> str:
    return f"{seconds * 1000:.3g} ms" if seconds < 0.9995 else f"{seconds:.3g} s"


def _format_cell(sizes: list[Record], name: str, interface: str) -> str:
    times = [size[name][interface] for size in sizes if interface in size.get(name, {})]
    return " / ".join("failed" if isinstance(time, str) else f"{time * 1000:,.0f}" for time in times)


def _format_table(headers: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [f"| {' | '.join(row)} |" for row in (headers, *rows)]
    return "\n".join([lines[0], "|---" * len(headers) + "|", *lines[1:]])
