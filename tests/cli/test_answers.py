from typing import get_args

import pytest

from insightflow.cli.answers import render_answer
from insightflow.cli.output import console, print_renderables
from insightflow.schemas.answers import Answer, Choice, Citation, Query, Status, Usage


def make_answer(status="answered", text="Seven.", **fields):
    ids = {"conversation_id": "c", "turn_id": "t"}
    return Answer(**ids, text=text, score=1, agents=[], status=status, usage=Usage(), **fields)


def make_query(rows, truncated=False, text="x"):
    return Query(source=text, sql=text, reading=text, columns=[text], rows=rows, truncated=truncated)


@pytest.fixture
def render(capsys):
    def show(answer):
        print_renderables(*render_answer(answer))
        return capsys.readouterr().out

    return show


def test_no_two_statuses_look_alike_even_without_colour(render):
    assert len({render(make_answer(status)) for status in get_args(Status)}) == len(get_args(Status))


def test_text_in_any_field_is_neither_markup_nor_a_terminal_escape(render):
    text = "[/b]:smile:\x1b]0;x\x07\x9b\u202e"
    printed = render(
        make_answer(
            "unsure",
            text,
            reasons=[f"{text}!"],
            queries=[make_query([[text]], text=text)],
            citations=[Citation(n=1, document=text, page=1, quote=text, url=text)],
            choices=[Choice(label=text, question=text)],
        )
    )

    assert printed.count(r"[/b]:smile:\x1b]0;x\x07\x9b\u202e") == 12
    assert not set(printed) & set("\x1b\x07\x9b\u202e")


def test_rows_that_are_left_out_are_counted(render):
    rows = [[number] for number in range(1000)]

    assert "The first 20 of 1,000 rows" in render(make_answer(queries=[make_query(rows)]))
    assert "The first 20 of more than 1,000 rows" in render(
        make_answer(queries=[make_query(rows, truncated=True)])
    )


def test_numbers_keep_their_precision_without_float_rounding_error(render):
    rows = [["12345678901234567890.12"], [9007199254740993], [0.1 + 0.2]]

    assert {"12345678901234567890.12", "9007199254740993", "0.3"} <= set(
        render(make_answer(queries=[make_query(rows)])).split()
    )


def test_a_result_too_wide_for_the_terminal_keeps_every_value_whole(render, monkeypatch):
    monkeypatch.setattr(console, "width", 80)
    row = [1_000_000 + number for number in range(40)]
    wide = make_query([row]).model_copy(update={"columns": [f"week{number}" for number in range(40)]})

    assert {*map(str, row), *wide.columns} <= set(render(make_answer(queries=[wide])).split())
