"""Typesets a layout with Typst. The template reads the text as JSON, so none of it is markup."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from functools import cache
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory

import typst

from insightflow.reports.rendering.fonts import FONT_FILES
from insightflow.reports.rendering.layout import FONT_POINTS, TEXT_WIDTH, Layout, is_right_to_left

_SCALES = (1, 0.9, 0.8, 0.72)


def render_pdf(layout: Layout) -> bytes:
    with _open_compiler(layout) as compiler:
        content = compiler.compile()
    assert isinstance(content, bytes)
    return content


def fit_to_pages(layout: Layout, max_pages: int) -> Layout:
    """Return the first reduction of `layout` that fits in `max_pages`, or else the smallest."""
    for reduced in _iter_reductions(layout):
        with _open_compiler(reduced) as compiler:
            if int(compiler.query("<page-count>", field="value", one=True)) <= max_pages:
                break
    return reduced


def _iter_reductions(layout: Layout) -> Iterator[Layout]:
    """Drop the appendix of queries, then shrink, then drop the tables and charts from the last."""
    yield layout
    for scale in _SCALES:
        layout = replace(layout, queries=[], scale=scale)
        yield layout
    blocks = [*layout.blocks]
    for index, block in reversed([*enumerate(blocks)]):
        if block.table:
            notes = f"{block.notes} The {'chart' if block.image else 'table'} is omitted for length."
            blocks[index] = replace(block, image=None, table=None, notes=notes)
            yield replace(layout, blocks=[*blocks])


@cache
def _load_fonts() -> typst.Fonts:
    return typst.Fonts(font_paths=[str(path.parent) for path in FONT_FILES.values()])


@contextmanager
def _open_compiler(layout: Layout) -> Iterator[typst.Compiler]:
    def describe_text(text: str) -> dict[str, object]:
        return {"text": text, "is_rtl": is_right_to_left(text)}

    data = {
        "fonts": [*FONT_FILES],
        "font_points": FONT_POINTS * layout.scale,
        "text_width": TEXT_WIDTH,
        "chart_width": layout.chart_width,
        "has_side_charts": layout.has_side_charts,
        "title": describe_text(layout.title),
        "subtitle": layout.subtitle,
        "summary": describe_text(layout.summary),
        "blocks": [
            {
                "heading": describe_text(block.heading),
                "body": describe_text(block.text),
                "notes": block.notes,
                "image": block.image and f"{index}.png",
                "table": block.table and asdict(block.table),
            }
            for index, block in enumerate(layout.blocks)
        ],
        "references": layout.references,
        "queries": layout.queries,
    }
    with TemporaryDirectory() as directory:
        template = Path(directory, "report.typ")
        template.write_bytes(files(__package__).joinpath(template.name).read_bytes())
        for index, block in enumerate(layout.blocks):
            if block.image:
                Path(directory, f"{index}.png").write_bytes(block.image)
        yield typst.Compiler(template, font_paths=_load_fonts(), sys_inputs={"data": json.dumps(data)})
