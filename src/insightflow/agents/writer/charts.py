"""Redraws an earlier result as another kind of chart, without running its query again."""

from typing import get_args

from insightflow.agents.base import Finding
from insightflow.agents.routing.decision import ChartKind
from insightflow.datasources.cells import to_number
from insightflow.datasources.charts import find_series_layout, is_waterfall
from insightflow.errors import InvalidInput
from insightflow.schemas.answers import Answer, Chart, Query

_NOT_DRAWABLE = "That result cannot be drawn as a chart: it needs a column of labels and a column of numbers."
_NOT_A_WATERFALL = "A waterfall needs a first total, then changes that add up to a last total."
_SEVERAL_SERIES = "That result has several series, so it can be drawn only as bars or lines."


def redraw_result(answer: Answer, kind: str) -> Finding:
    """`answer` with its last result drawn as `kind`. An unknown kind gives a bar chart."""
    *other_queries, query = answer.queries
    try:
        chart = (
            None if kind == "table" else _build_chart(query, kind if kind in get_args(ChartKind) else "bar")
        )
    except InvalidInput as error:
        return Finding(
            agent="writer", status="unsure", text=error.message, queries=[query], reasons=[error.message]
        )
    return Finding(
        agent="writer",
        status="unsure" if answer.reasons else "answered",
        # The rest of an answer that proposed an action is about that action.
        text=answer.text.partition("\n\n")[0] if answer.actions else answer.text,
        queries=[*other_queries, query.model_copy(update={"chart": chart})],
        citations=answer.citations,
        reasons=answer.reasons,
    )


def _build_chart(query: Query, kind: str) -> Chart:
    current = query.chart if query.chart and query.chart.x is not None else None
    current = current or find_series_layout(query.columns, query.rows) or _infer_layout(query)
    if not current.y:
        raise InvalidInput(_NOT_DRAWABLE)
    if current.series is not None and kind in ("pie", "scatter", "waterfall"):
        raise InvalidInput(_SEVERAL_SERIES)
    if kind == "waterfall" and not is_waterfall([row[current.y[0]] for row in query.rows]):
        raise InvalidInput(_NOT_A_WATERFALL)
    if current.series is not None and kind == "bar":
        kind = "grouped_bar"
    value_indexes = current.y[:1] if kind in ("pie", "waterfall") else current.y
    return Chart.model_validate(current.model_dump() | {"kind": kind, "y": value_indexes})


def _infer_layout(query: Query) -> Chart:
    numeric = [
        index
        for index, cells in enumerate(zip(*query.rows, strict=True))
        if all(cell is None or to_number(cell) is not None for cell in cells)
    ]
    label_index = next((index for index in range(len(query.columns)) if index not in numeric), 0)
    return Chart(kind="bar", x=label_index, y=[index for index in numeric if index != label_index])
