import io
import json
import logging

import pytest

from insightflow.observability.logs import MaskingFormatter, current_turn

CARD = "4111111111111111"


def format_failure(*, as_json):
    output = io.StringIO()
    handler, logger = logging.StreamHandler(output), logging.Logger("shop")
    handler.setFormatter(MaskingFormatter(as_json=as_json))
    logger.addHandler(handler)
    token = current_turn.set("t1")
    try:
        raise ValueError(f"bad card {CARD}")
    except ValueError:
        logger.exception("password=%s for %d", "letmein", int(CARD), extra={"fields": {"tries": 2}})
    finally:
        current_turn.reset(token)
    return output.getvalue()


@pytest.mark.parametrize("as_json", [True, False])
def test_a_log_holds_no_value_from_arguments_or_tracebacks(as_json):
    text = format_failure(as_json=as_json)
    assert "password=[secret] for [card number]" in text
    assert "ValueError: bad card [card number]" in text
    assert CARD not in text


def test_a_line_names_its_turn():
    (line,) = map(json.loads, format_failure(as_json=True).splitlines())
    assert line["level"] == "error"
    assert line["logger"] == "shop"
    assert line["turn_id"] == "t1"
    assert line["tries"] == 2
    assert format_failure(as_json=False).splitlines()[0].endswith(" turn_id=t1 tries=2")
