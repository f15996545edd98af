"""`eval` and `evaluations`."""

import time
from pathlib import Path
from typing import Annotated

import typer
import yaml
from pydantic import ValidationError
from pydantic_core import to_json
from rich.console import RenderableType
from rich.progress import Progress

from insightflow.cli.connection import open_client
from insightflow.cli.options import JsonOption
from insightflow.cli.output import build_table, build_text, error_console, print_result
from insightflow.errors import InvalidInput
from insightflow.schemas.evaluation import EvaluationRun, GoldenSet

AgainstOption = Annotated[
    str | None, typer.Option(help="The run to compare with. Default: the last of this name.")
]


def read_golden(path: Path) -> GoldenSet:
    try:
        content = yaml.safe_load(path.read_bytes())
        fields = content if isinstance(content, dict) else {"questions": content}
        # The JSON round trip turns an unquoted YAML date into the string that a result row holds.
        return GoldenSet.model_validate_json(to_json({"name": path.stem, **fields}))
    except yaml.YAMLError as error:
        raise InvalidInput(f"{path} is not valid YAML: {error}") from None
    except ValidationError as error:
        detail = error.errors()[0]
        location = " ".join(str(part + 1 if isinstance(part, int) else part) for part in detail["loc"])
        raise InvalidInput(f"{path}, at {location}: {detail['msg']}.") from None


def run_evaluation(
    file: Path,
    threshold: Annotated[float | None, typer.Option(min=0, max=1, help="The share that must pass.")] = None,
    against: AgainstOption = None,
    as_json: JsonOption = False,
) -> None:
    """Run a YAML file of golden questions. The exit status is 1 when too few pass. No action is proposed."""
    golden = read_golden(file)
    golden.threshold = golden.threshold if threshold is None else threshold
    with open_client() as client, Progress(console=error_console, transient=True) as progress:
        if against:
            client.evaluations.get(against)
        run = client.evaluations.begin(golden)
        task_id = progress.add_task("Asking", total=run.total)
        while not run.is_over:
            time.sleep(0.25)
            run = client.evaluations.get(run.id)
            progress.update(task_id, completed=run.done)
        run_report = client.evaluations.report(run.id, against=against)
    print_result(run_report, as_json, *_render_run(run_report))
    if run_report.error or run_report.score < run_report.threshold:
        raise typer.Exit(1)


def show_evaluations(
    run_id: Annotated[str | None, typer.Argument()] = None,
    against: AgainstOption = None,
    as_json: JsonOption = False,
) -> None:
    """List past runs of golden questions, or show one. With --json, a run holds its answers and traces."""
    with open_client() as client:
        if run_id:
            run = client.evaluations.report(run_id, against=against)
            return print_result(run, as_json, *_render_run(run))
        runs = client.evaluations.list()
    rows = [(run.id, run.name, run.created_at, f"{run.passed} of {run.total}") for run in runs]
    return print_result(runs, as_json, build_table(["Run", "Name", "When", "Passed"], rows))


def _render_run(run: EvaluationRun) -> list[RenderableType]:
    rows = [
        (
            build_text("pass", "green") if result.passed else build_text("FAIL", "red"),
            result.question,
            result.answer.status,
            " ".join(result.faults),
        )
        for result in run.results
    ]
    lines: list[RenderableType] = [
        build_table(["", "Question", "Status", "Why it failed"], rows),
        f"Run {run.id}: {run.passed} of {run.total} passed ({run.score:.0%}; {run.threshold:.0%} must).",
    ]
    if run.error:
        lines.append(f"It stopped early. {run.error}")
    if comparison := run.comparison:
        lines.append(f"Run {comparison.earlier.id} scored {comparison.earlier.score:.0%}.")
        lines += [f"Now failing: {question}" for question in comparison.now_failing]
        lines += [f"Now passing: {question}" for question in comparison.now_passing]
    return lines
