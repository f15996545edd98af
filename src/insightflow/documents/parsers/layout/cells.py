"""Joins the lines of table cells that wrap, using the order in which the file draws them.

A program draws a table cell by cell: down within a cell, right to the next, and back left for a new row.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

from insightflow.documents.parsers.grids import is_figure
from insightflow.documents.parsers.layout.runs import BULLET, Row, Run, group_rows, merge_runs

Stack = list[Run]  # consecutively drawn lines, each below the previous one


def merge_wrapped_cells(rows: list[Row]) -> list[Row]:
    runs = sorted((run for row in rows for run in row), key=lambda run: run.order)
    joined: list[Run] = []
    used: set[int] = set()
    for chain in _group_chains(_group_stacks(runs)):
        chain[0] = _drop_lines_above(chain[0], chain[1:])
        if _is_wrapped_row(chain):
            members = {id(run) for stack in chain for run in stack}
            band = merge_runs([run for stack in chain for run in stack])
            band_runs = (run for run in runs if band.top < run.center_y < band.bottom)
            if all(id(run) in members for run in band_runs):
                used |= members
                joined += [_build_cell(stack, band) for stack in chain]
    return group_rows([*joined, *(run for run in runs if id(run) not in used)]) if joined else rows


def _group_stacks(runs: list[Run]) -> list[Stack]:
    stacks = [runs[:1]]
    for above, run in pairwise(runs):
        is_under = (
            0.6 < (run.top - above.top) / run.size < 1.4 and run.left < above.right and above.left < run.right
        )
        if is_under and run.bold == above.bold and not is_figure(above.text) and not is_figure(run.text):
            stacks[-1].append(run)
        else:
            stacks.append([run])
    return stacks


def _group_chains(stacks: list[Stack]) -> Iterator[list[Stack]]:
    """Groups consecutive stacks that advance to the right and overlap vertically."""
    chain = stacks[:1]
    for stack in [*stacks[1:], []]:
        if stack and _is_beside(chain, stack):
            chain.append(stack)
            continue
        if len(chain) > 1:
            yield chain
        chain = [stack]


def _is_beside(chain: list[Stack], stack: Stack) -> bool:
    is_right = min(run.left for run in stack) >= max(run.right for run in chain[-1]) - 0.1 * stack[0].size
    return is_right and any(
        each[0].top < stack[-1].bottom and stack[0].top < each[-1].bottom for each in chain
    )


def _drop_lines_above(first: Stack, others: list[Stack]) -> Stack:
    """Drops a heading or section label directly above the first cell."""
    top = min(stack[0].top for stack in others)
    starts = [
        index
        for index, run in enumerate(first)
        if not run.text[0].islower() and run.top < top + 0.2 * run.size
    ]
    return first[max(starts, default=0) :]


def _is_wrapped_row(chain: list[Stack]) -> bool:
    heights = {len(stack) for stack in chain}
    if heights == {1} or BULLET.fullmatch(chain[0][0].text):
        return False
    # Otherwise the stacks are whole columns of a table drawn in column order.
    is_continuation = any(
        " " in a.text and b.text[0].islower() for stack in chain for a, b in pairwise(stack)
    )
    return 1 in heights or (is_continuation and (len(heights) > 1 or max(heights) < 4))


def _build_cell(stack: Stack, band: Run) -> Run:
    text = "".join(run.text if run.text.endswith("-") else f"{run.text} " for run in stack).strip()
    return replace(merge_runs(stack), text=text, top=band.top, bottom=band.bottom)
