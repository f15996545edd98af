from contextlib import closing

import sqlalchemy as sa

from insightflow.db.store import Store
from insightflow.jobs.queue import JobQueue
from insightflow.settings import Settings
from tests.support.server import wait_until


def test_a_job_runs_again_if_its_connection_drops_or_its_claim_was_never_confirmed(tmp_path, postgres_url):
    runs = []

    def work(subject):
        runs.append(subject)
        try:
            with store.write() as connection:
                if len(runs) == 1:
                    connection.exec_driver_sql("SELECT pg_terminate_backend(pg_backend_pid())")
        except Exception:
            runs.append("handled as a job failure")

    def has_ended():
        with store.read() as connection:
            return connection.scalar(sa.text("SELECT status = 'SUCCESS' FROM dbos.workflow_status"))

    settings = Settings(home=tmp_path / "home", database_url=postgres_url)
    with closing(Store(settings)) as store, closing(JobQueue(store)) as jobs:
        jobs.register_handler("work", work, concurrency=1)
        jobs.start()
        jobs.submit("work", "a")
        wait_until(has_ended)
        assert runs == ["a", "a"]

        with store.write() as connection:
            connection.execute(sa.text("UPDATE dbos.workflow_status SET status = 'PENDING'"))
        for _ in range(2):
            jobs._requeue_unstarted_jobs()
        wait_until(has_ended)
        assert runs == ["a", "a", "a"]
