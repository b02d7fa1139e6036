import asyncio
import subprocess
import sys

import pytest

from amph_tui.models.base import Message, ModelError, ModelRequest, Usage
from amph_tui.models.llm import LLM, usable_models
from amph_tui.models.providers import PROVIDERS
from tests.models.fake_server import Answer, Fault

SCHEMA = {"type": "object", "properties": {"arguments": {"type": "object"}}}
ASK = ModelRequest([Message(role="system", content="Reply in JSON."), Message(content="Go")], SCHEMA, "think")

both_ways = pytest.mark.parametrize("stream", [True, False])


def formats(server):
    return [body.get("response_format", {}).get("type") for body in server.bodies]


async def test_streams_text_and_reasoning(serve, ear):
    server = serve([Answer("one two three", reasoning="hm")])
    reply = await LLM("m", api_base=server.url, temperature=0, max_tokens=9, seed=4).complete(ASK, ear)
    assert (ear.pieces, ear.thoughts) == (["one ", "two ", "three"], ["hm"])
    assert (reply.text, reply.reasoning, reply.cut_off) == ("one two three", "hm", False)
    assert reply.usage == Usage(input_tokens=11, output_tokens=7, cost=None)
    [body] = server.bodies
    assert (body["temperature"], body["max_tokens"], body["seed"]) == (0, 9, 4)
    assert body["response_format"]["json_schema"] == {"name": "reply", "schema": SCHEMA, "strict": False}


@both_ways
async def test_native_calls_keep_cut_off_arguments_as_they_came(serve, stream):
    calls = [("look", '{"a": 1}'), ("look", '{"a": "unfin')]
    server = serve([Answer(calls=calls, finish_reason="length")])
    reply = await LLM("m", api_base=server.url, stream=stream).complete(ASK)
    assert [(call.name, call.arguments) for call in reply.calls] == calls
    assert reply.cut_off


@both_ways
async def test_usage_says_what_is_estimated(serve, stream):
    billed = {"prompt_tokens": 5, "completion_tokens": 2, "cost": 0.25}
    server = serve(["a", Answer("12345678", usage=None), Answer("a", usage=billed)])
    llm = LLM("gpt-4o-mini", api_base=server.url, stream=stream)
    listed, uncounted, exact = [(await llm.complete(ASK)).usage for _ in range(3)]
    assert listed.cost == pytest.approx(11 * 0.15e-6 + 7 * 0.6e-6)
    assert (listed.cost_estimated, listed.tokens_estimated) == (True, False)
    assert (uncounted.output_tokens, uncounted.tokens_estimated, uncounted.cost_estimated) == (2, True, True)
    assert (exact.cost, exact.cost_estimated) == (0.25, False)


@pytest.mark.parametrize(
    ("name", "sent"),
    [("m", "m"), ("openai/m", "m"), ("meta-llama/Llama-3", "meta-llama/Llama-3"), ("claude-x", "claude-x")],
)
async def test_a_base_url_takes_any_name(serve, name, sent):
    server = serve(["ok"])
    await LLM(name, api_base=server.url).achat("hi")
    assert (server.requests[-1].path, server.bodies[0]["model"]) == ("/v1/chat/completions", sent)


@pytest.mark.parametrize("keyword", ["api_base", "base_url"])
@pytest.mark.parametrize("provider", ["openai", "anthropic", "groq", "openrouter"])
async def test_a_key_from_the_environment_stays_away_from_a_base_url(serve, monkeypatch, provider, keyword):
    for other in PROVIDERS.values():
        monkeypatch.setenv(other.key_variable, "sk-from-the-environment")
    server = serve(lambda body: Fault(401))
    with pytest.raises(ModelError, match="needs a key: set API_KEY"):
        await LLM(f"{provider}/m", **{keyword: server.url}).achat("hi")
    assert server.bodies
    assert "sk-from" not in repr(server.requests)


async def test_loopback_is_not_sent_through_a_proxy(serve, monkeypatch):
    server, proxy = serve(["ok"]), serve()
    monkeypatch.setenv("http_proxy", proxy.root)
    monkeypatch.setenv("no_proxy", "")
    assert (await LLM("m", api_base=server.url, api_key="k1").achat("hi")).text == "ok"
    assert server.requests[-1].headers["authorization"] == "Bearer k1"
    assert proxy.requests == []


@pytest.mark.parametrize(
    ("refused", "asked"),
    [
        ({"json_schema"}, ["json_schema", "json_object", "json_object"]),
        ({"json_schema", "json_object"}, ["json_schema", "json_object", None, None]),
    ],
)
async def test_a_refused_format_falls_back_and_is_remembered(serve, refused, asked):
    server = serve(lambda body: Fault(400) if body.get("response_format", {}).get("type") in refused else "{}")
    llm = LLM("m", api_base=server.url, max_retries=0)
    await llm.complete(ASK)
    await llm.complete(ASK)
    assert formats(server) == asked


@pytest.mark.parametrize("message", ["Unknown field stream_options", "No"])
async def test_refused_stream_options_do_not_cost_the_schema(serve, message):
    server = serve(lambda body: Fault(400, message) if "stream_options" in body else "{}")
    llm = LLM("m", api_base=server.url, max_retries=0)
    await llm.complete(ASK)
    server.requests.clear()
    assert (await llm.complete(ASK)).usage.tokens_estimated
    assert formats(server) == ["json_schema"]


async def test_a_request_refused_for_another_reason_teaches_nothing(serve):
    server = serve(lambda body: Fault(400, "Bad role"))
    llm = LLM("m", api_base=server.url)
    with pytest.raises(ModelError, match="400: Bad role"):
        await llm.complete(ASK)
    server.answers = ["{}"]
    await llm.complete(ASK)
    assert formats(server)[-1] == "json_schema"


async def test_claude_gets_a_cache_mark_and_no_strict_schema(serve):
    server = serve([Fault(401)])
    with pytest.raises(ModelError):
        await LLM(PROVIDERS["anthropic"].suggested_model, api_base=server.root, api_key="k").complete(ASK)
    [body] = server.bodies
    assert body["system"][0]["cache_control"] == {"type": "ephemeral"}
    assert not {"output_format", "output_config", "tools"} & body.keys()


@pytest.mark.parametrize(
    ("pages", "window"),
    [
        ({"/v1/models": {"data": [{"id": "x", "max_model_len": 1}, {"id": "m", "max_model_len": 4096}]}}, 4096),
        (
            {
                "/v1/models": {"data": [{"id": "file.gguf", "owned_by": "llamacpp"}]},
                "/props": {"default_generation_settings": {"n_ctx": 2048}},
            },
            2048,
        ),
        ({"/v1/models": {"data": ["odd"]}}, None),
        ({}, None),
    ],
)
async def test_the_window_is_what_the_server_says(serve, ear, pages, window):
    llm = LLM("m", api_base=serve(pages=pages).url)
    await llm.prepare(ear)
    assert llm.window == window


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
async def test_a_key_offers_a_model_that_litellm_knows(monkeypatch, ear, provider):
    monkeypatch.setenv(provider.key_variable, "sk-test")
    llm = LLM(usable_models()[0].name)
    await llm.prepare(ear)
    assert llm.name == provider.suggested_model
    assert llm.window > 30_000


async def test_a_login_in_the_base_url_is_sent_as_basic_authentication(serve):
    server = serve(["ok"])
    llm = LLM("m", api_base=server.url.replace("//", "//ann:p%40ss@"))
    await llm.achat("hi")
    assert {request.headers["authorization"] for request in server.requests} == {"Basic YW5uOnBAc3M="}
    assert llm.address == server.url


async def test_text_that_is_not_unicode_is_still_sent(serve):
    server = serve(["ok"])
    await LLM("m", api_base=server.url).achat([Message.model_construct(role="user", content="é\udcff")])
    assert server.bodies[0]["messages"][0]["content"] == "é?"


async def test_cancelling_closes_the_stream(serve, ear):
    server = serve([Answer("so far ", ending="stall")])
    call = asyncio.create_task(LLM("m", api_base=server.url).complete(ASK, ear))
    await ear.heard.wait()
    call.cancel()
    assert await asyncio.to_thread(server.client_left.wait, 30)


def test_many_loops_and_threads_print_nothing(serve, tmp_path):
    server = serve(lambda body: Fault(401) if body["messages"][0]["content"] == "bad" else "ok")
    (tmp_path / ".env").write_text("STRAY=1", encoding="utf-8")
    script = f"""
import os, sys
from concurrent.futures import ThreadPoolExecutor
from amph_tui.models.base import ModelError
from amph_tui.models.llm import LLM, pending_download, usable_models
llms = [LLM("m", api_base={server.url!r}, stream=stream) for stream in (True, False)]
usable_models(), pending_download("local")
assert not {{"litellm", "numpy", "httpx", "huggingface_hub"}} & sys.modules.keys()
with ThreadPoolExecutor(3) as pool:
    assert list(pool.map(lambda llm: llm.chat("hi").text, llms * 4)) == ["ok"] * 8
try:
    llms[0].chat("bad")
except ModelError:
    llms[1].chat("hi")
assert "STRAY" not in os.environ
"""
    command = [sys.executable, "-W", "always::ResourceWarning", "-c", script]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", cwd=tmp_path)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
