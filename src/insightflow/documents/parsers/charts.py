"""Reads the cached data of an Office chart, of any type, as tables."""

import re
from collections import defaultdict
from datetime import date, timedelta

from insightflow.documents.parsers.blocks import Block, Paragraph, normalize_text
from insightflow.documents.parsers.equations import Element, get_local_name
from insightflow.documents.parsers.grids import build_table_blocks

Points = dict[int, str]  # by index, with gaps for empty cells

_LITERALS = re.compile(r'"[^"]*"|\[[^]]*\]|\\.')


def read_chart(chart: Element) -> list[Block]:
    """Returns nothing if `chart` has no cached values."""
    setting = chart.find("{*}date1904")
    is_1904 = setting is not None and setting.get("val", "1") in ("1", "true")
    epoch = date(1904, 1, 1) if is_1904 else date(1899, 12, 30)
    tables: dict[tuple[tuple[int, str], ...], list[tuple[str, Points]]] = defaultdict(list)
    for series in chart.iter("{*}ser", "{*}series"):
        data = series
        if (reference := series.find("{*}dataId")) is not None:  # a chart type from Office 2016 or later
            data = next(each for each in chart.iter("{*}data") if each.get("id") == reference.get("val"))
        name = _get_text(series.find("{*}tx"))
        categories = _read_points(next(data.iterchildren("{*}cat", "{*}xVal", "{*}strDim"), None), epoch)
        for values in data.iterchildren("{*}val", "{*}yVal", "{*}bubbleSize", "{*}numDim"):
            if points := _read_points(values, epoch):
                label = f"{name} size" if get_local_name(values) == "bubbleSize" else name
                tables[tuple(categories.items())].append((label, points))
    titles = [text for title in chart.iter("{*}title") if (text := _get_text(title))]
    blocks: list[Block] = [Paragraph("; ".join(titles))] if titles and tables else []
    for labels, named_columns in tables.items():
        columns = [dict(labels), *(points for _, points in named_columns)]
        rows = [[column.get(index, "") for column in columns] for index in sorted(set().union(*columns))]
        blocks += build_table_blocks([["", *(name for name, _ in named_columns)], *rows], 1)
    return blocks


def _get_text(element: Element) -> str:
    return (
        ""
        if element is None
        else normalize_text("".join(each.text or "" for each in element.iter("{*}t", "{*}v")))
    )


def _read_points(source: Element, epoch: date) -> Points:
    if source is None:
        return {}
    *outer_levels, innermost = reversed(list(source.iter("{*}lvl")) or [source])
    points = _read_level(innermost, epoch)
    for level in reversed(outer_levels):  # a group's label is stored only at its first index
        groups, label = _read_level(level, epoch), ""
        for index in sorted(points):
            label = groups.get(index, label)
            points[index] = f"{label} {points[index]}"
    return points


def _read_level(level: Element, epoch: date) -> Points:
    code = _LITERALS.sub("", level.findtext(".//{*}formatCode") or level.get("formatCode") or "").lower()
    return {
        int(point.get("idx")): _format_value(point.findtext("{*}v") or point.text or "", code, epoch)
        for point in level.iter("{*}pt")
    }


def _format_value(value: str, format_code: str, epoch: date) -> str:
    try:
        number = float(value)
        if "%" in format_code:
            return f"{number * 100:.12g}%"
        if re.search("yy|d|mmm", format_code) and format_code != "standard":
            return (epoch + timedelta(number)).isoformat()
    except ValueError, OverflowError:
        return value
    return f"{number:.15g}" if format_code else value
