"""Whether turn 200 of a conversation costs what turn 25 did. The model is scripted, so the time is ours."""

from contextlib import closing
from pathlib import Path
from sqlite3 import connect
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter
from unittest.mock import patch

from insightflow.agents.graph import Graph
from insightflow.app import App
from insightflow.settings import Settings
from tests.support.scripted import ScriptedModel
from tests.support.server import run_server, wait_until
from tests.support.shop import COUNT, create_shop

WINDOW_RADIUS = 10  # turns on each side, since the summary is renewed every fifth turn


def measure_checkpoint_bytes(home: Path) -> int:
    with closing(connect(home / "checkpoints.sqlite")) as connection:
        return connection.execute("SELECT sum(length(checkpoint)) FROM checkpoints").fetchone()[0]


def run_conversation(home: Path, model: ScriptedModel) -> list[dict[str, float]]:
    """Each message refers to earlier turns, so that its prompt holds the most history."""
    model.reply_when("", COUNT)
    model.reply_when("Update the summary", "They keep asking how many customers there are. " * 10)
    sizes, turns, forget = [], [], Graph.delete_checkpoints

    def measure_then_forget(graph: Graph, turn_id: str) -> None:
        sizes.append(measure_checkpoint_bytes(home))
        forget(graph, turn_id)

    settings = Settings(home=home, **model.settings)
    with (
        patch.object(Graph, "delete_checkpoints", measure_then_forget),
        App(settings) as app,
        run_server(app) as server,
    ):
        server.connect("shop", create_shop(home.parent))
        conversation = server.ask("How many customers are there?")["conversation_id"]
        for _ in range(200 + WINDOW_RADIUS):
            wait_until(lambda: not app.is_busy())
            start_time = perf_counter()
            answer = server.ask("How many are there of what we discussed?", conversation_id=conversation)
            milliseconds = (perf_counter() - start_time) * 1000
            wait_until(lambda: not app.is_busy())
            assert answer["status"] == "answered", answer
            prompt = answer["usage"]["prompt_tokens"]
            turns.append(
                {"prompt words": prompt, "checkpoint bytes": sizes[-1], "milliseconds": milliseconds}
            )
    return turns


if __name__ == "__main__":
    with TemporaryDirectory() as directory, ScriptedModel() as scripted:
        measured = run_conversation(Path(directory) / "home", scripted)
    for measure in measured[0]:
        early, late = (
            median(turn[measure] for turn in measured[n - WINDOW_RADIUS : n + WINDOW_RADIUS])
            for n in (25, 200)
        )
        print(f"{measure}: {early:,.0f} at turn 25, {late:,.0f} at turn 200 ({late / early - 1:+.0%})")
