"""Draws a query's chart as a PNG image."""

from collections.abc import Callable
from functools import cache
from io import BytesIO
from itertools import accumulate
from math import ceil, isfinite, nan
from threading import Lock
from typing import Any

import matplotlib
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler
from matplotlib.ticker import MaxNLocator
from matplotlib.typing import RcKeyType
from pydantic import JsonValue

from insightflow.datasources.cells import to_number
from insightflow.reports.rendering.fonts import FONT_FILES
from insightflow.reports.rendering.tables import Table
from insightflow.schemas.answers import Chart, Query

type Series = dict[str, list[float]]

_COLORS = ["#3b5bdb", "#e8890c", "#12a594", "#c2417b", "#7c5cd6", "#6b7785", "#8aa626", "#b4531f"]
_STYLE: dict[RcKeyType, Any] = {
    "font.family": [*FONT_FILES],
    "font.size": 8,
    "text.parse_math": False,  # a label with dollar signs is text
    "axes.prop_cycle": cycler(color=_COLORS),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#adb5bd",
    "axes.axisbelow": True,
    "grid.color": "#e9ecef",
    "xtick.major.size": 0,
    "ytick.major.size": 0,
    "legend.frameon": False,
}
_MAX_LABEL_LENGTH = 24
_CHARACTERS_PER_INCH = 11
_BAR_INCHES = 0.17
_MAX_HEIGHT_INCHES = 7
_lock = Lock()  # Matplotlib's settings and fonts are global


def draw_chart(query: Query, table: Table, width: float, height: float) -> bytes | None:
    """`width` and `height` are in inches. Return None if the chart would be unreadable."""
    chart = query.chart
    assert chart is not None
    assert chart.x is not None
    labels, series = _collect_series(query, table, chart, chart.x)
    with _lock, matplotlib.rc_context(_STYLE):
        characters = set("".join([*labels, *series, *table.columns]))
        if len(series) > len(_COLORS) or not characters <= _load_fonts():
            return None
        figure = Figure((width, height), layout="constrained")
        axes = figure.add_subplot()
        is_percentage = set(chart.y) <= set(query.percent_columns)

        def format_value(value: float, _position: object = None) -> str:
            if is_percentage:
                return f"{value * 100:.3g}%"
            return f"{value:,.2f}".removesuffix(".00") if abs(value) >= 1 else f"{value:.3g}"

        first_values = next(iter(series.values()))
        if chart.kind == "pie" and len(labels) <= len(_COLORS) and all(each > 0 for each in first_values):
            axes.pie(first_values, startangle=90, counterclock=False, wedgeprops={"edgecolor": "white"})
            names = [f"{label}: {format_value(v)}" for label, v in zip(labels, first_values, strict=True)]
            axes.legend(axes.patches, names, loc="center left", bbox_to_anchor=(1, 0.5))
        else:
            if chart.kind == "scatter":
                x_values = [_to_float(row[chart.x]) for row in query.rows]
                handles: list[Any] = [axes.scatter(x_values, _to_floats(query, i), s=10) for i in chart.y]
                axes.set_xlabel(table.columns[chart.x])
            elif chart.kind == "line":
                handles = _draw_lines(axes, labels, series, width)
            else:
                handles = _draw_bars(figure, axes, chart, labels, series, format_value)
            if chart.kind in ("scatter", "line"):
                axes.yaxis.set_major_formatter(format_value)
                axes.grid(axis="y")
            if len(series) > 1:
                figure.legend(handles, [*series], loc="outside upper center", ncols=max(2, int(width / 1.6)))
            else:
                axes.set_title(table.columns[chart.y[0]], loc="left", fontsize=8, color="#495057")
        if figure.get_figheight() > _MAX_HEIGHT_INCHES:
            return None
        image = BytesIO()
        figure.savefig(image, format="png", dpi=200)
    return image.getvalue()


@cache
def _load_fonts() -> frozenset[str]:
    """Register the fonts, and return the characters that they cover."""
    for path in FONT_FILES.values():
        font_manager.fontManager.addfont(path)
    return frozenset(
        chr(code) for path in FONT_FILES.values() for code in font_manager.get_font(path).get_charmap()
    )


def _to_float(cell: JsonValue) -> float:
    return nan if (number := to_number(cell)) is None else float(number)


def _to_floats(query: Query, column_index: int) -> list[float]:
    return [_to_float(row[column_index]) for row in query.rows]


def _shorten_label(label: str) -> str:
    return label if len(label) <= _MAX_LABEL_LENGTH else f"{label[: _MAX_LABEL_LENGTH - 1]}…"


def _collect_series(query: Query, table: Table, chart: Chart, label_index: int) -> tuple[list[str], Series]:
    """Return the labels, and one value for each label in each series. A missing value is NaN."""
    labels = [row[label_index] for row in table.rows]
    if chart.series is None:
        series = {table.columns[index]: _to_floats(query, index) for index in chart.y}
    else:
        names = [row[chart.series] for row in table.rows]
        values = dict(zip(zip(names, labels, strict=True), _to_floats(query, chart.y[0]), strict=True))
        labels = [*dict.fromkeys(labels)]
        series = {name: [values.get((name, label), nan) for label in labels] for name in names}
    if chart.kind == "line" and labels == sorted(labels, reverse=True):  # periods run from left to right
        labels, series = labels[::-1], {name: each[::-1] for name, each in series.items()}
    return [*map(_shorten_label, labels)], series


def _draw_lines(axes: Axes, labels: list[str], series: Series, width: float) -> list[Any]:
    positions = range(len(labels))
    step = ceil(len(labels) * (max(map(len, labels)) + 2) / (width * _CHARACTERS_PER_INCH))
    axes.set_xticks(positions[::step], labels[::step])
    axes.yaxis.set_major_locator(MaxNLocator(5))
    return [axes.plot(positions, values, marker="o", markersize=2.5)[0] for values in series.values()]


def _draw_bars(
    figure: Figure,
    axes: Axes,
    chart: Chart,
    labels: list[str],
    series: Series,
    format_value: Callable[..., str],
) -> list[Any]:
    """Bars are horizontal, so that every label is legible. Each has its value, in place of an axis."""
    is_stacked = chart.kind == "stacked_bar"
    group_size = 1 if is_stacked else len(series)
    thickness, bar_count = 0.75 / group_size, len(labels) * group_size
    legend_inches = 0.2 * len(series) if len(series) > 1 else 0
    figure.set_figheight(0.5 + legend_inches + max(_BAR_INCHES * bar_count, min(0.3 * bar_count, 1.3)))
    handles: list[Any] = []
    positive_ends, negative_ends = [0.0] * len(labels), [0.0] * len(labels)
    for index, raw_values in enumerate(series.values()):
        values = [value if isfinite(value) else 0.0 for value in raw_values]
        starts, colors = [0.0] * len(labels), [_COLORS[index]] * len(labels)
        if chart.kind == "waterfall":
            starts[1:-1] = [*accumulate(values)][:-2]
            colors[1:-1] = [_COLORS[2 if value >= 0 else 3] for value in values[1:-1]]
        elif is_stacked:
            for row_index, value in enumerate(values):
                ends = positive_ends if value >= 0 else negative_ends
                starts[row_index] = ends[row_index]
                ends[row_index] += value
        offset = 0 if is_stacked else (index - (group_size - 1) / 2) * thickness
        bars = axes.barh([n + offset for n in range(len(labels))], values, thickness, starts, color=colors)
        handles.append(bars)
        if not is_stacked:
            axes.bar_label(bars, [format_value(v) if isfinite(v) else "" for v in raw_values], padding=3)
    axes.set_yticks(range(len(labels)), labels)
    axes.set_ylim(len(labels) - 0.5, -0.5)
    axes.margins(x=0.05 if is_stacked else 0.3)
    axes.xaxis.set_major_locator(MaxNLocator(4))
    axes.xaxis.set_major_formatter(format_value)
    axes.xaxis.set_visible(is_stacked)
    axes.spines["bottom"].set_visible(is_stacked)
    return handles
