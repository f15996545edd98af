"""Queries on evaluation runs and their results."""

from dataclasses import dataclass

import sqlalchemy as sa

from insightflow.auth.repository.grants import ORGANIZATION
from insightflow.db.tables.evaluation import evaluation_results as results
from insightflow.db.tables.evaluation import evaluation_runs as runs
from insightflow.db.tables.grants import uses
from insightflow.schemas.evaluation import Golden, GoldenSet, Result, RunSummary


@dataclass(frozen=True)
class RunRow:
    owner: str
    done_count: int
    questions: list[Golden]


@dataclass(frozen=True)
class ResultRow:
    run_id: str
    position: int
    owner: str
    result: Result  # not redacted
    is_shared: bool


def insert_run(connection: sa.Connection, run_id: str, owner_id: str, golden: GoldenSet) -> None:
    row = {"id": run_id, "owner": owner_id, "total": len(golden.questions), **golden.model_dump(mode="json")}
    connection.execute(runs.insert(), row)


def get_run(connection: sa.Connection, run_id: str) -> RunRow:
    row = connection.execute(runs.select().where(runs.c.id == run_id)).one()
    return RunRow(row.owner, row.done, [Golden(**question) for question in row.questions])


def fail_run(connection: sa.Connection, run_id: str, error: str) -> None:
    connection.execute(runs.update().where(runs.c.id == run_id).values(error=error))


def list_unfinished_run_ids(connection: sa.Connection) -> list[str]:
    query = sa.select(runs.c.id).where(runs.c.done < runs.c.total, runs.c.error.is_(None))
    return list(connection.scalars(query))


def list_summaries(
    connection: sa.Connection, limit: int, *conditions: sa.ColumnElement[bool]
) -> list[RunSummary]:
    """Return the newest runs first."""
    query = sa.select(*(column for column in runs.c if column.name != "questions")).where(*conditions)
    rows = connection.execute(query.order_by(runs.c.created_at.desc()).limit(limit)).mappings()
    return [RunSummary(**row, score=row["passed"] / row["total"]) for row in rows]


def find_summary(connection: sa.Connection, run_id: str) -> RunSummary | None:
    return next(iter(list_summaries(connection, 1, runs.c.id == run_id)), None)


def find_previous_summary(connection: sa.Connection, run: RunSummary) -> RunSummary | None:
    """Return the latest completed run that precedes `run` and has the same name."""
    conditions = (runs.c.name == run.name, runs.c.created_at < run.created_at, runs.c.done == runs.c.total)
    return next(iter(list_summaries(connection, 1, *conditions)), None)


def insert_result(connection: sa.Connection, row: ResultRow) -> None:
    """Insert the result and update its run's counts."""
    values = {"run_id": row.run_id, "position": row.position, "is_shared": row.is_shared}
    connection.execute(results.insert(), values | row.result.model_dump(mode="json"))
    counts = {"done": row.position + 1, "passed": runs.c.passed + int(row.result.passed)}
    connection.execute(runs.update().where(runs.c.id == row.run_id).values(counts))


def replace_result(connection: sa.Connection, row: ResultRow, result: Result) -> None:
    """The answer keeps its original `status` and `score`, which the view `log_evaluation_results` reads."""
    values = result.model_dump(mode="json")
    values["answer"] |= row.result.answer.model_dump(mode="json", include={"status", "score"})
    update = results.update().where(results.c.run_id == row.run_id, results.c.position == row.position)
    connection.execute(update.values(values))


def list_run_results(connection: sa.Connection, run_id: str) -> list[ResultRow]:
    return _list_results(connection, results.c.run_id == run_id)


def list_owner_results(connection: sa.Connection, owner_id: str) -> list[ResultRow]:
    return _list_results(connection, runs.c.owner == owner_id)


def get_verdicts(connection: sa.Connection, run_id: str) -> dict[str, bool]:
    """Return whether each question passed."""
    query = sa.select(results.c.question, results.c.passed).where(results.c.run_id == run_id)
    return dict(connection.execute(query).all())


def uses_private_data(connection: sa.Connection, turn_id: str) -> bool:
    """Whether the turn used a source or document that belongs to one user."""
    private_use = sa.exists().where(uses.c.turn_id == turn_id, uses.c.keeper != ORGANIZATION)
    return bool(connection.scalar(sa.select(private_use)))


def _list_results(connection: sa.Connection, condition: sa.ColumnElement[bool]) -> list[ResultRow]:
    query = sa.select(results, runs.c.owner).join_from(results, runs).where(condition)
    return [
        ResultRow(row["run_id"], row["position"], row["owner"], Result(**row), row["is_shared"])
        for row in connection.execute(query.order_by(results.c.position)).mappings()
    ]
