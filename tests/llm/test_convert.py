"""A tiny checkpoint with random weights, converted and run, must agree with a NumPy forward pass."""

import json
from contextlib import closing
from threading import Event

import numpy as np
import pytest
from safetensors.numpy import save_file

from insightflow.errors import InvalidInput
from insightflow.llm.chat import Message, Request
from insightflow.llm.local.chat import EmbeddedChat
from insightflow.llm.local.files import fetch_chat_file
from insightflow.llm.replies import generate_reply
from insightflow.llm.targets import Target
from insightflow.settings import Settings

pytestmark = pytest.mark.usefixtures("model_cache")

WIDTH, HEADS, HEAD = 64, 4, 32
TOKENS = [*"abcdefghijklmnopqrstuvwxyz", "ab", "Ċ", "<|im_end|>"]
TEXT = "thequickbrownfoxjumpsoverthelazydog"
LLAMA3 = {
    "rope_type": "llama3",
    "factor": 8.0,
    "low_freq_factor": 1.0,
    "high_freq_factor": 4.0,
    "original_max_position_embeddings": 32,
}


def write_checkpoint(directory, model_type="llama", **changes):
    shapes = {"self_attn.q_proj": (HEADS * HEAD, WIDTH), "self_attn.o_proj": (WIDTH, HEADS * HEAD)}
    shapes |= dict.fromkeys(("self_attn.k_proj", "self_attn.v_proj"), (2 * HEAD, WIDTH))
    shapes |= dict.fromkeys(("mlp.gate_proj", "mlp.up_proj", "mlp.down_proj"), (WIDTH, WIDTH))
    shapes |= dict.fromkeys(("input_layernorm", "post_attention_layernorm"), (WIDTH,))
    if model_type == "qwen3":
        shapes |= dict.fromkeys(("self_attn.q_norm", "self_attn.k_norm"), (HEAD,))
    shapes = {f"model.layers.0.{name}": shape for name, shape in shapes.items()}
    shapes |= {"model.embed_tokens": (32, WIDTH), "lm_head": (32, WIDTH), "model.norm": (WIDTH,)}
    random = np.random.default_rng(0)
    weights = {
        f"{name}.weight": random.normal(len(shape) == 1, 0.2, shape).astype(np.float32)
        for name, shape in shapes.items()
    }
    weights["lm_head.weight"][26:] = 0
    config = {
        "model_type": model_type,
        "num_hidden_layers": 1,
        "hidden_size": WIDTH,
        "intermediate_size": WIDTH,
        "num_attention_heads": HEADS,
        "num_key_value_heads": 2,
        "head_dim": HEAD,
        "max_position_embeddings": 512,
        "rms_norm_eps": 1e-6,
        "rope_theta": 100.0,
        "vocab_size": 32,
        "bos_token_id": 28,
    }
    tokenizer = {
        "pre_tokenizer": {"pretokenizers": [{"type": "Digits"}, {"type": "ByteLevel"}]},
        "added_tokens": [{"id": 28, "content": TOKENS[28], "special": True}],
        "model": {"vocab": {token: n for n, token in enumerate(TOKENS[:28])}, "merges": ["a b"]},
    }
    template = {
        "chat_template": "{% for m in messages %}{{ m.content }}{% endfor %}",
        "eos_token": TOKENS[28],
    }
    directory.mkdir()
    save_file(weights, directory / "model.safetensors")
    for name, content in {
        "config": config | changes,
        "tokenizer": tokenizer,
        "tokenizer_config": template,
    }.items():
        (directory / f"{name}.json").write_text(json.dumps(content))
    return weights


def compute_next_token_logprobs(text, weights, scaled):
    def weight(name):
        return next((value for key, value in weights.items() if key.endswith(f".{name}.weight")), None)

    def norm(x, name):
        scale = weight(name)
        return x if scale is None else x / np.sqrt((x**2).mean(-1, keepdims=True) + 1e-6) * scale

    def heads(x, name):
        return (x @ weight(name).T).reshape(len(x), -1, HEAD).swapaxes(0, 1)

    def rotate(x):
        speed = 100.0 ** (-np.arange(0, HEAD, 2) / HEAD)
        if scaled:
            speed *= np.interp(32 * speed / (2 * np.pi), [1, 4], [1 / 8, 1])
        turned = (x[..., : HEAD // 2] + 1j * x[..., HEAD // 2 :]) * np.exp(
            1j * np.outer(range(len(text)), speed)
        )
        return np.concatenate([turned.real, turned.imag], -1)

    def softmax(x):
        return np.exp(x) / np.exp(x).sum(-1, keepdims=True)

    x = weight("embed_tokens")[[TOKENS.index(letter) for letter in text]]
    h = norm(x, "input_layernorm")
    query = rotate(norm(heads(h, "q_proj"), "q_norm"))[:, -1:]
    keys = rotate(norm(heads(h, "k_proj"), "k_norm")).repeat(2, 0)
    attended = softmax(query @ keys.swapaxes(1, 2) / HEAD**0.5) @ heads(h, "v_proj").repeat(2, 0)
    x = x[-1] + weight("o_proj") @ attended.ravel()
    h = norm(x, "post_attention_layernorm")
    gate = weight("gate_proj") @ h
    x = x + weight("down_proj") @ (gate / (1 + np.exp(-gate)) * (weight("up_proj") @ h))
    return np.log(softmax(weights["lm_head.weight"] @ norm(x, "norm")))


def convert_model(directory, report=lambda progress: None):
    return fetch_chat_file(Target("path", str(directory)), report)


@pytest.mark.parametrize(
    ("model_type", "scaling"), [("llama", None), ("llama", LLAMA3), ("smollm3", None), ("qwen3", None)]
)
def test_a_converted_model_computes_what_its_checkpoint_does(tmp_path, model_type, scaling):
    weights = write_checkpoint(tmp_path / "tiny", model_type, rope_scaling=scaling)
    with closing(EmbeddedChat(convert_model(tmp_path / "tiny"), Settings(model_threads=1))) as model:
        assert model.capabilities.max_window == 512
        for text in (TEXT[:length] for length in range(10, 36, 5)):
            [(token, logprob)] = generate_reply(
                model, Request((Message("user", text),), 1, 512, logprobs=True), Event()
            ).logprobs
            expected = compute_next_token_logprobs(text, weights, scaling)
            assert logprob == pytest.approx(expected[TOKENS.index(token)], abs=0.15)  # eight-bit rounding


def test_an_interrupted_conversion_leaves_nothing_and_a_complete_one_is_not_repeated(tmp_path, model_cache):
    write_checkpoint(tmp_path / "tiny")

    def interrupt(progress):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        convert_model(tmp_path / "tiny", interrupt)
    assert [*model_cache.rglob("*.gguf"), *model_cache.rglob("*.part")] == []
    assert convert_model(tmp_path / "tiny") == convert_model(tmp_path / "tiny", interrupt)


def test_what_cannot_be_converted_is_refused_with_the_cause(tmp_path):
    write_checkpoint(tmp_path / "other", "gemma3")
    with pytest.raises(InvalidInput, match="its architecture is gemma3"):
        convert_model(tmp_path / "other")

    write_checkpoint(tmp_path / "cut")
    weights = tmp_path / "cut/model.safetensors"
    weights.write_bytes(weights.read_bytes()[:-100])
    with pytest.raises(InvalidInput, match="damaged or incomplete"):
        convert_model(tmp_path / "cut")
    weights.rename(weights.with_name("model-00001-of-00002.safetensors"))
    with pytest.raises(InvalidInput, match="lacks model-00002-of-00002"):
        convert_model(tmp_path / "cut")
