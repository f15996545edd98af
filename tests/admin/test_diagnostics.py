import json
import os
import subprocess
import sys

from insightflow.admin.diagnostics import run_checks
from insightflow.llm import defaults
from insightflow.llm.local import hardware
from insightflow.settings import Settings
from tests.support.models import FakeOllama
from tests.support.scripted import Fail


def run_cli(scripted, *arguments):
    command = [sys.executable, "-c", "from insightflow.cli import main; main()", *arguments]
    return subprocess.run(command, env=os.environ | scripted.env, capture_output=True, text=True)


def get_checks(settings):
    return {check.name: check for check in run_checks(settings)}


def test_a_healthy_installation_passes_with_no_server(scripted):
    scripted.reply_when("Count", "one two three")
    result = run_cli(scripted, "doctor", "--json")
    checks_by_name = {check["name"]: check for check in json.loads(result.stdout)["checks"]}
    assert result.returncode == 0
    assert {"Home", "Records", "Index", "Embedding model", "Chat model", "Speed", "GPU"} <= set(
        checks_by_name
    )
    assert "tokens a second" in checks_by_name["Speed"]["detail"]


def test_each_fault_has_a_remedy_and_the_other_checks_still_run(scripted, settings):
    settings.home.mkdir()
    (settings.home / "records.sqlite").write_text("not a database, " * 100)
    scripted.reply(Fail(401))
    result = run_cli(scripted, "doctor")
    assert result.returncode == 1
    assert [line.split(":")[0][7:] for line in result.stdout.splitlines() if line.startswith("fault")] == [
        "Records",
        "Chat model",
    ]
    assert "Remedy: Restore a backup" in result.stdout
    assert "Traceback" not in result.stderr


def test_an_idle_gpu_and_a_better_model_are_pointed_out(scripted, tmp_path, monkeypatch):
    monkeypatch.setattr(hardware, "list_installed_gpus", lambda: [hardware.Gpu("Test card", 24 << 30)])
    with FakeOllama() as ollama:
        settings = Settings(home=tmp_path, **scripted.settings | {"model": None, "model_url": ollama.origin})
        ollama.installed = {"qwen3:4b-q4_K_M"}
        earlier = defaults.ModelChoice(model="ollama:qwen3:4b-q4_K_M", reason="The machine was smaller.")
        (tmp_path / "chat-model.json").write_text(earlier.model_dump_json())
        checks_by_name = get_checks(settings)
    assert "Test card is unused" in checks_by_name["GPU"].detail
    assert checks_by_name["Better chat model"].detail == "Qwen3 8B has become possible."
    assert "--choose-again" in checks_by_name["Better chat model"].remedy


def test_a_missing_model_is_reported_and_not_downloaded(scripted, settings):
    with FakeOllama() as ollama:
        scripted.env |= {"INSIGHTFLOW_MODEL": "ollama:new", "INSIGHTFLOW_MODEL_URL": ollama.origin}
        missing = get_checks(settings.model_copy(update={"model": "ollama:new", "model_url": ollama.origin}))
        assert missing["Chat model"].status == "note"
        assert missing["Chat model"].remedy == "Run `insightflow models pull`."
        ollama.installed.clear()
        result = run_cli(scripted, "models", "pull", "--json")
        assert ollama.installed == {"new"}
    assert [status["model"] for status in json.loads(result.stdout)] == [
        "ollama:new",
        "openai:scripted-embedder",
    ]
    assert "Downloading ollama:new" in result.stderr
