import shutil
from types import SimpleNamespace

import pytest

from amph_tui.models.base import ModelError
from amph_tui.models.local import source
from amph_tui.models.local.built_in import BUILT_IN, DEFAULT_REPO

DATA = bytes(range(256)) * 1000


@pytest.fixture
def fetch(hub, tmp_path, monkeypatch):
    from huggingface_hub import constants

    from amph_tui.models.local import fetch as module
    from amph_tui.models.local import hub as client

    # The client read its settings when it was first imported.
    root = f"http://127.0.0.1:{hub.server_port}"
    monkeypatch.setattr(client, "hf_hub_url", lambda repo, name: f"{root}/{repo}/resolve/main/{name}")
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(client.time, "sleep", lambda seconds: None)
    hub.files["acme/tiny/m.gguf"] = DATA

    def fetch(name):
        module.fetch(source.locate(name), lambda *_: None)
        return source.locate(name).path

    return fetch


def test_an_interrupted_download_goes_on_from_where_it_was(hub, fetch):
    name = "local:acme/tiny/m.gguf"
    hub.spoil = lambda path, data: data[:1000] if len(data) == len(DATA) else b""
    with pytest.raises(ModelError, match="broke off"):
        fetch(name)
    assert source.pending_download(name)
    hub.spoil = lambda path, data: data
    path = fetch(name)
    assert path.read_bytes() == DATA
    assert hub.gets[-1] == ("m.gguf", "bytes=1000-")
    assert not list(path.parent.glob("*.partial"))


def test_a_damaged_download_is_not_kept(hub, fetch):
    hub.spoil = lambda path, data: data[::-1]
    with pytest.raises(ModelError, match="damaged"):
        fetch("local:acme/tiny/m.gguf")
    hub.spoil = lambda path, data: data
    assert fetch("local:acme/tiny/m.gguf").read_bytes() == DATA


def test_too_little_room_is_found_before_the_download(hub, fetch, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda folder: SimpleNamespace(free=10))
    with pytest.raises(ModelError, match="make room, or set AMPH_MODELS_DIR"):
        fetch("local:acme/tiny/m.gguf")
    assert hub.gets == []


def test_the_default_is_the_ready_file_or_else_converted_from_its_shards(hub, fetch, tiny_smollm3):
    import gguf

    hub.files |= {f"{DEFAULT_REPO}/{name}": data for name, data in tiny_smollm3.items()}
    converted = fetch("local")
    kinds = {tensor.name: tensor.tensor_type.name for tensor in gguf.GGUFReader(converted).tensors}
    assert len(kinds) == 11
    assert (kinds["token_embd.weight"], kinds["blk.0.attn_q.weight"]) == ("Q8_0", "Q4_0")
    assert not list(converted.parent.glob("*.partial"))
    converted.unlink()
    hub.files["/".join(BUILT_IN[DEFAULT_REPO][:2])] = DATA
    assert fetch("local").read_bytes() == DATA


def test_there_must_be_room_for_every_shard_before_one_is_fetched(hub, fetch, tiny_smollm3, monkeypatch):
    hub.files |= {f"acme/big/{name}": data for name, data in tiny_smollm3.items()}
    largest = max(map(len, tiny_smollm3.values()))
    monkeypatch.setattr(shutil, "disk_usage", lambda folder: SimpleNamespace(free=largest + 1))
    with pytest.raises(ModelError, match="make room"):
        fetch("local:acme/big")
    assert not [name for name, _ in hub.gets if name.endswith(".safetensors")]


def test_an_index_may_name_only_weights_beside_it(hub, fetch):
    hub.files["acme/tiny/model.safetensors.index.json"] = b'{"weight_map": {"a": "../other.safetensors"}}'
    with pytest.raises(ModelError, match="not its weights"):
        fetch("local:acme/tiny")


def test_another_kind_of_model_is_refused_before_its_weights_are_fetched(hub, fetch):
    hub.files["acme/tiny/config.json"] = b'{"model_type": "bert"}'
    with pytest.raises(ModelError, match="cannot be converted"):
        fetch("local:acme/tiny")
    assert "model.safetensors" not in dict(hub.gets)
