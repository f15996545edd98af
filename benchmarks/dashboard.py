"""Times the refresh of a dashboard of 12 tiles against its slowest tile alone.

Run `python -m benchmarks.dashboard`. The tiles read PostgreSQL views that sleep. They stand for a database
server on another machine, whose work does not compete with InsightFlow for the CPU.
"""

from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from timeit import repeat

import psycopg

from insightflow.app import App
from insightflow.auth.callers import OWNER
from insightflow.schemas.board import DashboardRefresh, NewPin
from insightflow.settings import Settings
from tests.support.postgres import Postgres
from tests.support.scripted import ScriptedModel

# Seconds per tile. The slowest is last, which is the worst order.
WORKLOADS = {
    "one slow tile": [0.1] * 11 + [1.0],
    "graded": [0.08 * step for step in range(1, 13)],
    "equal": [1.0] * 12,
}
REPETITIONS = 3


def measure_workload(app: App, url: str, name: str, durations: list[float]) -> None:
    with psycopg.connect(url) as connection:
        for index, seconds in enumerate(durations):
            connection.execute(
                f"CREATE VIEW tile_{index} AS SELECT {index} AS value FROM pg_sleep({seconds})"
            )
    app.services.databases.connect_source(OWNER, name, url)
    pins = [NewPin(title="Tile", source=name, sql=f"SELECT value FROM tile_{index}") for index in range(12)]
    dashboards = app.services.dashboards
    layout = dashboards.create_dashboard(OWNER, name, pins)

    def time_refresh(request: DashboardRefresh) -> float:
        def refresh_tiles() -> None:
            assert all(result.query for result in dashboards.refresh_dashboard(OWNER, layout.id, request))

        refresh_tiles()  # starts the worker processes
        return median(repeat(refresh_tiles, number=1, repeat=REPETITIONS))

    slowest = time_refresh(DashboardRefresh(tile_id=layout.tiles[-1].id))
    total = time_refresh(DashboardRefresh())
    print(f"| {name} | {slowest:.2f} | {total:.2f} | {total / slowest:.2f} |", flush=True)


def main() -> None:
    with TemporaryDirectory() as directory, Postgres() as postgres, ScriptedModel() as model:
        settings = Settings(_env_file=None, home=Path(directory), profile_seconds=1, **model.settings)
        with App(settings) as app:
            print("| Tiles | Slowest tile, s | Dashboard, s | Ratio |\n|---|---|---|---|")
            for name, durations in WORKLOADS.items():
                measure_workload(app, postgres.create_database(), name, durations)


if __name__ == "__main__":
    main()
