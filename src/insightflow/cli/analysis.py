"""`why` and `overview`."""

from typing import Annotated

import typer

from insightflow.cli.answers import render_evidence
from insightflow.cli.connection import open_client
from insightflow.cli.options import JsonOption, SourceArgument
from insightflow.cli.output import build_text, error_console, print_result
from insightflow.schemas.analysis import ChangeRequest


def explain_change(
    source: SourceArgument,
    table: Annotated[str, typer.Argument(metavar="TABLE", help="The table whose rows are aggregated.")],
    metric: Annotated[str, typer.Argument(metavar="METRIC", help="A SQL aggregate, such as SUM(total).")],
    column: Annotated[str, typer.Option(metavar="NAME", help="A date column, or a column of groups.")],
    current: Annotated[str, typer.Option(metavar="VALUE", help="A period, such as 2025-Q3, or a group.")],
    baseline: Annotated[str, typer.Option(metavar="VALUE", help="What to compare it with.")] = "previous",
    condition: Annotated[str, typer.Option("--filter", metavar="SQL", help="A condition on the rows.")] = "",
    dimensions: Annotated[
        list[str] | None,
        typer.Option("--dimension", metavar="NAME", help="Break down only by these columns."),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Break a metric's change down into its contributors, without a model."""
    request = ChangeRequest.model_construct(
        table=table,
        metric=metric,
        column=column,
        current=current,
        baseline=baseline,
        filter=condition,
        dimensions=dimensions or [],
    )
    with open_client() as client, error_console.status("Analysing the change"):
        analysis = client.sources.explain_change(source, request)
    evidence = render_evidence(analysis.text, analysis.queries, analysis.citations)
    print_result(analysis, as_json, build_text(analysis.text), *evidence)


def show_overview(source: SourceArgument, as_json: JsonOption = False) -> None:
    """Show a database's sizes, trends, outliers and quality problems, without a model."""
    with open_client() as client, error_console.status("Examining the database"):
        overview = client.sources.get_overview(source)
    evidence = render_evidence(overview.text, overview.queries, [])
    questions = (build_text(f"Ask: {question}", "cyan") for question in overview.questions)
    print_result(overview, as_json, build_text(overview.text), *evidence, *questions)
