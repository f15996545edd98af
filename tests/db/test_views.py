import re
from contextlib import closing
from pathlib import Path

import pytest
import sqlalchemy as sa

from insightflow.db.store import Store
from insightflow.db.tables.evaluation import evaluation_results, evaluation_runs
from insightflow.db.views import VIEWS
from insightflow.settings import Settings

PAGE = (Path(__file__).parents[2] / "docs/operations.md").read_text()


@pytest.fixture(scope="module", params=["sqlite", "postgresql"])
def connection(request, tmp_path_factory):
    url = request.getfixturevalue("postgres").create_database() if request.param == "postgresql" else None
    with closing(Store(Settings(home=tmp_path_factory.mktemp("home"), database_url=url))) as store:
        with store.write() as connection:
            run = {"id": "r", "owner": "owner", "name": "golden", "threshold": 1, "questions": [], "total": 1}
            answer = {"status": "unsure", "score": 0.5, "usage": {"seconds": 2.25}}
            result = {
                "run_id": "r",
                "position": 0,
                "question": "?",
                "passed": False,
                "faults": [],
                "trace": [],
            }
            connection.execute(evaluation_runs.insert(), run)
            connection.execute(evaluation_results.insert(), result | {"answer": answer})
        with store.read() as connection:
            yield connection


def test_each_view_has_the_columns_that_the_manual_lists(connection):
    listed = {
        name: re.findall(r"`(\w+)`", rest) for name, rest in re.findall(r"^\| `(log_\w+)`(.*)", PAGE, re.M)
    }
    assert listed == {
        name: list(connection.execute(sa.text(f"SELECT * FROM {name}")).keys()) for name in VIEWS
    }


def test_the_manuals_query_runs(connection):
    assert connection.execute(sa.text(re.search(r"```sql\n(SELECT.*?)```", PAGE, re.S)[1])).all() == []


def test_an_evaluations_answer_is_read_the_same_on_both_engines(connection):
    assert connection.execute(sa.text("SELECT * FROM log_evaluation_results")).all() == [
        ("r", 0, False, "unsure", 0.5, 2.25)
    ]
