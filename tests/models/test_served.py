import pytest

from amph_tui.models import served
from amph_tui.models.base import ModelError
from amph_tui.models.table import ListedModel
from tests.models.fake_server import FakeServer


async def test_windows_and_prices_are_read_as_each_kind_of_server_gives_them():
    data = [
        {"id": "vllm", "max_model_len": 4096},
        {"id": "llama.cpp", "meta": {"n_ctx": 8192, "n_ctx_train": 65536}},
        {"id": "a/router", "context_length": 100, "pricing": {"prompt": "0.000001", "completion": "-1"}},
        {"id": "plain", "meta": "odd", "pricing": None, "context_length": 10**400},
        {"id": None},
        "no entry",
    ]
    with FakeServer(pages={"/v1/models": {"data": data}}) as server:
        assert await served.served_models(server.url + "/", "the-key") == [
            ListedModel("openai/vllm", 4096),
            ListedModel("openai/llama.cpp", 8192),
            ListedModel("openai/a/router", 100, 1e-6),
            ListedModel("openai/plain"),
        ]
    assert server.requests[0].headers["authorization"] == "Bearer the-key"


@pytest.mark.parametrize(
    ("page", "cause"),
    [(None, "answered 404"), ({"data": 7}, "not a list of models"), ({"data": [{"id": "x" * 2000}]}, "is over")],
)
async def test_a_faulty_list_names_the_cause(page, cause, monkeypatch):
    monkeypatch.setattr(served, "MOST_BYTES", 1000)
    with FakeServer(pages={"/v1/models": page}) as server, pytest.raises(ModelError, match=cause):
        await served.served_models(server.url, None)
