import pytest

from amph_tui.models.llm import LLM
from amph_tui.models.providers import PROVIDERS
from amph_tui.models.table import models_of


@pytest.mark.parametrize(
    ("parameters", "chosen", "style", "temperature"),
    [
        (1_700_000_000, {}, "action", 0),
        (1_700_000_000, {"reply_style": "decision", "temperature": 0.5}, "decision", 0.5),
        (8_000_000_000, {}, "native", None),
    ],
)
async def test_a_small_model_on_llama_cpp_gets_the_defaults_of_local(serve, parameters, chosen, style, temperature):
    pages = {
        "/v1/models": {"data": [{"id": "m", "owned_by": "llamacpp", "meta": {"n_params": parameters}}]},
        "/props": {"default_generation_settings": {"n_ctx": 2048}},
    }
    server = serve("Hello.", pages=pages)
    llm = LLM("m", api_base=server.url, **chosen)
    await llm.achat("Hi")
    assert (llm.reply_style, server.bodies[0].get("temperature")) == (style, temperature)


@pytest.mark.parametrize("provider", PROVIDERS)
async def test_a_key_offers_a_model_that_litellm_knows(monkeypatch, listener, provider):
    monkeypatch.setenv(PROVIDERS[provider].key_variable, "sk-test")
    llm = LLM(models_of(provider)[0].name)
    await llm.prepare(listener)
    assert llm.window > 30_000


@pytest.mark.parametrize(
    "option",
    [
        {"timeout": "abc"},
        {"timeout": 0},
        {"stream": "no"},
        {"max_retries": -1},
        {"max_retries": 1.5},
        {"temperature": "hot"},
        {"temperature": float("nan")},
        {"window": True},
        {"reply_style": "fancy"},
        {"reasoning_effort": 3},
        {"base_url": 8000},
        {"api_key": 12345678},
        {"extra_headers": "Authorization: 12345678"},
        {"input_cost_per_token": -1},
        {"cache_read_input_token_cost": "free"},
        {"messages": []},
    ],
    ids=str,
)
def test_a_wrong_option_is_named(option):
    [name] = option
    for make in (lambda: LLM("m", **option), lambda: LLM("m").with_options(**option)):
        with pytest.raises(ValueError, match=f"^{name} ") as caught:
            make()
        assert "12345678" not in str(caught.value)


async def test_with_options_lays_keywords_over_a_copy(serve):
    class Mine(LLM):
        def __init__(self, url):
            super().__init__("m", base_url=url, api_key="k1", temperature=0.5, seed=1)

    server = serve(lambda body: "ok")
    first = Mine(server.url)
    await first.achat("Hi")
    second = first.with_options(seed=2, window=999, reply_style="action")
    await second.achat("Hi")
    await first.achat("Hi")
    assert [(body["temperature"], body["seed"]) for body in server.bodies] == [(0.5, 1), (0.5, 2), (0.5, 1)]
    assert {request.headers["authorization"] for request in server.requests} == {"Bearer k1"}
    assert (type(second), second.window, second.reply_style, first.window) == (Mine, 999, "action", None)


@pytest.mark.parametrize("method", ["attempt", "complete"])
def test_a_subclass_that_makes_its_own_calls_takes_no_tools(method):
    llm = type("Mine", (LLM,), {method: lambda *args: None})("m")
    assert (llm.takes_tools, llm.reply_style) == (False, "decision")


def test_local_takes_tools_only_when_the_style_is_chosen():
    assert (LLM("local").reply_style, LLM("local", reply_style="native").takes_tools) == ("action", True)
