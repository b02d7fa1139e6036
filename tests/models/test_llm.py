import pytest

from amph_tui.models.llm import LLM, usable_models
from amph_tui.models.providers import PROVIDERS


@pytest.mark.parametrize(
    ("parameters", "chosen", "style", "temperature"),
    [
        (1_700_000_000, {}, "action", 0),
        (1_700_000_000, {"reply_style": "decision", "temperature": 0.5}, "decision", 0.5),
        (8_000_000_000, {}, "decision", None),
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


@pytest.mark.parametrize("provider", PROVIDERS.values(), ids=PROVIDERS)
async def test_a_key_offers_a_model_that_litellm_knows(monkeypatch, listener, provider):
    monkeypatch.setenv(provider.key_variable, "sk-test")
    llm = LLM(usable_models()[0].name)
    await llm.prepare(listener)
    assert llm.name == provider.suggested_model
    assert llm.window > 30_000
