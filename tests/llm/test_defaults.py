import json
import os
from types import SimpleNamespace

import pytest
from huggingface_hub.utils._xet_progress_reporting import XetDownloadProgressReporter

from insightflow.auth.callers import OWNER
from insightflow.errors import InvalidInput, Unavailable
from insightflow.llm import defaults
from insightflow.llm.local import hardware
from insightflow.llm.local.files import fetch_chat_file
from insightflow.llm.local.hardware import Hardware
from insightflow.llm.local.hub import _download_file
from insightflow.llm.targets import Target
from insightflow.settings import Settings
from tests.support.models import Repository, send_chat

LARGE = Hardware(memory=64e9, gpu_memory=0, operations=4e12, bandwidth=100e9)
SLOW = Hardware(memory=64e9, gpu_memory=0, operations=1e11, bandwidth=10e9)
EIGHT, FOUR, SMOL_GGUF, SMOL = (each.embedded.removeprefix("hf:") for each in defaults.CANDIDATES["chat"])


@pytest.fixture
def machine(monkeypatch):
    def become(detected):
        monkeypatch.setattr(hardware, "measure_hardware", lambda gpus: detected)

    become(LARGE)
    return become


@pytest.fixture
def unset(tmp_path, hub, machine):
    """No model is named, and what listens at Ollama's address is not Ollama."""
    return Settings(home=tmp_path / "home", model_url=hub.origin)


def choose_default_model(settings, role="chat", **options):
    return defaults.choose_default(role, settings, lambda progress: None, **options)


@pytest.mark.parametrize(
    ("detected", "repository", "reason"),
    [
        (LARGE, EIGHT, "The default."),
        (Hardware(8e9, 0, 4e12, 100e9), FOUR, "Qwen3 8B needs 9.1 GB of memory, and there are 8.0."),
        (Hardware(8e9, 12e9, 1e11, 10e9), EIGHT, "The default."),
        (SLOW, SMOL_GGUF, "Qwen3 4B would take about 79 s"),
    ],
)
def test_the_default_is_the_best_that_the_hardware_allows(unset, hub, machine, detected, repository, reason):
    hub.repositories = {name: Repository() for name in (EIGHT, FOUR, SMOL_GGUF, SMOL)}
    machine(detected)
    choice = choose_default_model(unset)
    assert choice.model == f"hf:{repository}"
    assert reason in choice.reason


def test_a_refusal_falls_back_and_is_saved_until_chosen_again(unset, hub):
    hub.repositories = {
        FOUR: Repository(status=404),
        SMOL_GGUF: Repository(file_status=403),
        SMOL: Repository(),
    }
    choice = choose_default_model(unset)
    assert choice.model == f"hf:{SMOL}"
    assert choice.reason.count("refused by the model hub") == 3
    assert defaults.find_better_candidate("chat", unset, choice.model) is None

    hub.repositories[FOUR] = Repository()
    assert choose_default_model(unset) == choice
    assert defaults.find_better_candidate("chat", unset, choice.model).label == "Qwen3 4B"
    assert (
        choose_default_model(unset, choose_again=True).model
        == choose_default_model(unset).model
        == f"hf:{FOUR}"
    )


def save_model_choice(settings, model):
    settings.home.mkdir()
    (settings.home / "chat-model.json").write_text(json.dumps({"model": model, "reason": "The default."}))


@pytest.mark.parametrize("retired", ["hf:HuggingFaceTB/SmolLM2-1.7B-Instruct", "ollama:qwen3:1.7b"])
def test_a_retired_default_is_replaced_with_a_reason(unset, hub, machine, retired):
    hub.repositories = {SMOL_GGUF: Repository()}
    machine(SLOW)
    save_model_choice(unset, retired)
    choice = choose_default_model(unset)
    assert choice.model == f"hf:{SMOL_GGUF}"
    assert choice.reason.startswith(f"Replaces {retired}")
    assert defaults.load_saved_choice("chat", unset) == choice


def test_a_retired_default_stays_until_its_replacement_can_be_downloaded(unset, hub):
    hub.repositories = {EIGHT: Repository(status=500)}
    save_model_choice(unset, "hf:Qwen/Qwen3-1.7B")
    assert choose_default_model(unset).model == "hf:Qwen/Qwen3-1.7B"
    hub.repositories = {EIGHT: Repository()}
    assert choose_default_model(unset).model == f"hf:{EIGHT}"


def test_a_xet_download_reports_one_byte_count(monkeypatch):
    def download(repo, name, tqdm_class):
        with XetDownloadProgressReporter(
            reconstruction_desc=name, total=100, log_level=0, tqdm_class=tqdm_class
        ) as reporter:
            for transferred, written in ((60, 10), (90, 100)):
                rates = {"total_bytes_completion_rate": 1, "total_transfer_bytes_completion_rate": 1}
                counts = {"total_bytes_completed": written, "total_transfer_bytes_completed": transferred}
                reporter.update_progress(SimpleNamespace(total_bytes=100, **rates, **counts))
        return name

    monkeypatch.setattr("huggingface_hub.hf_hub_download", download)
    steps = []
    _download_file("org/m", "m.gguf", steps.append)
    assert [step.done for step in steps] == [10, 10, 100, 100]


def test_a_transient_hub_error_never_falls_back(unset, hub):
    hub.repositories = {EIGHT: Repository(status=500), FOUR: Repository()}
    with pytest.raises(Unavailable, match="the hub answered 500"):
        choose_default_model(unset)
    assert defaults.load_saved_choice("chat", unset) is None


def test_embeddings_fall_back_by_the_same_rule(unset, hub):
    names = ("config.json", "tokenizer.json", "tokenizer_config.json", "onnx/model_quantized.onnx")
    hub.repositories = {"Xenova/all-MiniLM-L6-v2": Repository({name: name.encode() for name in names})}
    assert choose_default_model(unset, "embedding").model == "hf:Xenova/all-MiniLM-L6-v2"


@pytest.mark.parametrize(
    ("error", "model"),
    [(None, "ollama:qwen3:8b"), ("pull model manifest: file does not exist", "ollama:qwen3:4b-q4_K_M")],
)
def test_a_running_ollama_serves_the_default(create_gateway, ollama, machine, error, model):
    ollama.pull_errors = {"qwen3:8b": error} if error else {}
    models = create_gateway(model=None, model_url=ollama.origin)
    assert send_chat(models).text == "Hello"
    assert models.get_statuses(OWNER)[0].model == model


def test_after_a_network_error_the_next_call_tries_the_same_model(create_gateway, ollama, machine):
    ollama.pull_errors = {"qwen3:8b": "pull model manifest: dial tcp: i/o timeout"}
    models = create_gateway(model=None, model_url=ollama.origin)
    with pytest.raises(Unavailable, match="i/o timeout"):
        send_chat(models)
    ollama.pull_errors = {}
    send_chat(models)
    assert ollama.installed == {"smol", "qwen3:8b"}


def test_a_named_model_is_never_replaced(create_gateway, hub):
    hub.repositories = {SMOL: Repository()}
    with pytest.raises(Unavailable, match="403 for some/model"):
        send_chat(create_gateway(model="hf:some/model"))
    assert not any(SMOL in path for path in hub.paths)


def test_one_quantization_is_downloaded_with_progress_and_then_served_from_the_cache(hub):
    names = ("m-F16.gguf", "m-Q4_K_M.gguf", "m-Q8_0.gguf", "mmproj-Q4_K_M.gguf")
    hub.repositories = {"org/m": Repository({name: name.encode() for name in names})}
    steps = []
    path = fetch_chat_file(Target("hf", "org/m"), steps.append)
    assert [file.name for file in path.parent.iterdir()] == ["m-Q4_K_M.gguf"]
    assert steps[-1].done == 13
    assert steps[-1].total == 13
    hub.paths.clear()
    assert fetch_chat_file(Target("hf", "org/m"), steps.append) == path
    assert hub.paths == []

    assert fetch_chat_file(Target("hf", "org/m:q8_0"), steps.append).name == "m-Q8_0.gguf"
    with pytest.raises(InvalidInput, match="no GGUF file with Q2_K"):
        fetch_chat_file(Target("hf", "org/m:Q2_K"), steps.append)


def test_an_interrupted_download_leaves_no_partial_file(hub, model_cache):
    hub.repositories = {"org/m": Repository()}
    killed = model_cache / "hub/models--org--m/blobs/earlier.incomplete"
    killed.parent.mkdir(parents=True)
    killed.touch()
    os.utime(killed, (0, 0))

    def interrupt(progress):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fetch_chat_file(Target("hf", "org/m"), interrupt)
    assert list(killed.parent.iterdir()) == []
    assert fetch_chat_file(Target("hf", "org/m"), lambda progress: None).read_bytes() == b"GGUF weights"
