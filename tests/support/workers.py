"""Queries that load a worker process, and a way to find those processes."""

from contextlib import suppress

import psutil

DIGITS = "CREATE TABLE digits (n INTEGER); INSERT INTO digits VALUES " + ",".join(
    f"({n})" for n in range(100)
)
_CROSS_JOIN = ", ".join(f"digits {alias}" for alias in "abcdef")
SLOW_QUERY = f"SELECT SUM(a.n * b.n + c.n * d.n + e.n * f.n) FROM {_CROSS_JOIN}"
SORTED_CROSS_JOIN = f"SELECT * FROM {_CROSS_JOIN} ORDER BY a.n * b.n + c.n * d.n + e.n * f.n"


def list_workers(parent_pid=None):
    workers = set()
    for child in psutil.Process(parent_pid).children():
        with suppress(psutil.Error):
            if "insightflow.datasources.workers.main" in child.cmdline():
                workers.add(child)
    return workers
