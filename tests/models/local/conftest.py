"""A hub on loopback that serves a model of random weights, small enough to convert and load in a moment."""

import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from amph_tui.models.local import server as servers
from amph_tui.models.local.source import local_available


class HubHandler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_HEAD(self):
        self.answer()

    def do_GET(self):
        hub = self.server
        hub.gets.append((self.path.rpartition("/")[2], self.headers["Range"]))
        self.wfile.write(hub.spoil(self.path, self.answer()))

    def answer(self):
        data = self.server.files.get(self.path[1:].replace("/resolve/main", ""))
        if data is None:
            self.send_error(404)
            return b""
        start = int((self.headers["Range"] or "bytes=0-")[6:-1])
        self.send_response(206 if start else 200)
        self.send_header("Content-Length", len(data) - start)
        self.send_header("ETag", f'"{hashlib.sha256(data).hexdigest()}"')
        self.send_header("X-Repo-Commit", "0" * 40)
        self.end_headers()
        return data[start:]


@pytest.fixture(scope="session")
def tiny_model():
    if not local_available():
        pytest.skip("needs the local extra")
    import gguf
    import numpy as np
    from safetensors.numpy import save

    letters = gguf.vocab.bytes_to_unicode()
    special = ["<|im_start|>", "<|im_end|>"]
    tokens = [*special, *(letters[byte] for byte in range(256)), "ab"]
    shapes = {"embed_tokens": (len(tokens), 64), "norm": (64,)}
    shapes |= {f"layers.0.self_attn.{name}_proj": (64, 64) for name in "qkvo"}
    shapes |= {f"layers.0.mlp.{name}_proj": (64, 64) for name in ("gate", "up", "down")}
    shapes |= {f"layers.0.{name}_layernorm": (64,) for name in ("input", "post_attention")}
    random = np.random.default_rng(0)
    weights = {f"model.{name}.weight": random.normal(size=shape).astype(np.float32) for name, shape in shapes.items()}
    files = {
        "config.json": {
            "model_type": "llama",
            "num_hidden_layers": 1,
            "max_position_embeddings": 512,
            "hidden_size": 64,
            "intermediate_size": 64,
            "num_attention_heads": 1,
            "num_key_value_heads": 1,
            "rope_theta": 10000,
            "rms_norm_eps": 1e-5,
            "vocab_size": len(tokens),
        },
        "tokenizer.json": {
            "added_tokens": [{"id": index, "content": token} for index, token in enumerate(special)],
            "pre_tokenizer": {"pretokenizers": [{"type": "Digits"}, {"type": "ByteLevel"}]},
            "model": {"vocab": {token: index for index, token in enumerate(tokens)}, "merges": ["a b"]},
        },
        "tokenizer_config.json": {"bos_token": special[0], "eos_token": special[1]},
    }
    return {name: json.dumps(value).encode() for name, value in files.items()} | {"model.safetensors": save(weights)}


@pytest.fixture(scope="session")
def tiny_smollm3(tiny_model):
    """The same weights as SmolLM3 has them: in two files, with its kind of tokenizer."""
    from safetensors.numpy import load, save

    config, tokenizer = (json.loads(tiny_model[name]) for name in ("config.json", "tokenizer.json"))
    tokenizer["pre_tokenizer"]["pretokenizers"][0]["type"] = "Split"
    weights = load(tiny_model["model.safetensors"])
    shard_of = {name: f"model-0000{n % 2 + 1}-of-00002.safetensors" for n, name in enumerate(sorted(weights))}
    files = {
        "config.json": config | {"model_type": "smollm3", "max_position_embeddings": 8192},
        "tokenizer.json": tokenizer,
        "model.safetensors.index.json": {"weight_map": shard_of},
    }
    shards = {file: save({k: v for k, v in weights.items() if shard_of[k] == file}) for file in shard_of.values()}
    small = {name: json.dumps(value).encode() for name, value in files.items()}
    return small | shards | {"tokenizer_config.json": tiny_model["tokenizer_config.json"]}


@pytest.fixture
def hub(tiny_model, tmp_path, monkeypatch):
    hub = ThreadingHTTPServer(("127.0.0.1", 0), HubHandler)
    hub.files = {f"acme/tiny/{name}": data for name, data in tiny_model.items()}
    hub.gets, hub.spoil = [], lambda path, data: data
    threading.Thread(target=hub.serve_forever, args=(0.01,), daemon=True).start()
    monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{hub.server_port}")
    monkeypatch.setenv("HF_HOME", str(tmp_path / "hf"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    for name in ("HF_TOKEN", "HF_HUB_OFFLINE", "HF_HUB_CACHE"):
        monkeypatch.delenv(name, raising=False)
    yield hub
    hub.shutdown()
    hub.server_close()


@pytest.fixture(autouse=True)
def stop_servers():
    yield
    while servers._servers:
        servers._servers.popitem()[1].stop()
