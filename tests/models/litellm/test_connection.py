import pytest

from amph_tui.models.base import Message, ModelError, ModelRequest, ToolDefinition
from amph_tui.models.llm import LLM
from amph_tui.models.providers import PROVIDERS
from tests.models.conftest import ASK
from tests.models.fake_server import Fault


def formats(server):
    return [body.get("response_format", {}).get("type") for body in server.bodies]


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
    fault = Fault(400, "This response_format type is unavailable now")
    server = serve(lambda body: fault if body.get("response_format", {}).get("type") in refused else "{}")
    llm = LLM("m", api_base=server.url, max_retries=0)
    await llm.complete(ASK)
    await llm.complete(ASK)
    assert formats(server) == asked


async def test_refused_stream_options_do_not_cost_the_schema(serve):
    server = serve(lambda body: Fault(400, "Unknown field stream_options") if "stream_options" in body else "{}")
    llm = LLM("m", api_base=server.url, max_retries=0)
    await llm.complete(ASK)
    server.requests.clear()
    assert (await llm.complete(ASK)).usage.tokens_estimated
    assert formats(server) == ["json_schema"]


async def test_a_request_refused_for_another_reason_is_sent_once_and_teaches_nothing(serve):
    server = serve(lambda body: Fault(400, "Bad role"))
    llm = LLM("m", api_base=server.url)
    with pytest.raises(ModelError, match="400: Bad role"):
        await llm.complete(ASK)
    server.answers = ["{}"]
    await llm.complete(ASK)
    assert formats(server) == ["json_schema", "json_schema"]


async def test_claude_gets_a_cache_mark_and_no_strict_schema(serve):
    server = serve([Fault(401)])
    with pytest.raises(ModelError):
        await LLM(PROVIDERS["anthropic"].usual_model, api_base=server.root, api_key="k").complete(ASK)
    [body] = server.bodies
    assert body["system"][0]["cache_control"] == {"type": "ephemeral"}
    assert not {"output_format", "output_config", "tools"} & body.keys()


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


@pytest.mark.parametrize(
    ("name", "path"),
    [
        ("m", "/v1/chat/completions"),
        ("openai/responses/m", "/v1/responses"),
        ("hosted_vllm/m", "/v1/chat/completions"),
        ("anthropic/m", "/v1/v1/messages"),
        ("azure/m", "/v1/openai/deployments/m/chat/completions"),
    ],
)
async def test_the_query_of_a_base_url_comes_after_the_path(serve, name, path):
    server = serve([Fault(401)])
    with pytest.raises(ModelError, match="did not accept the key"):
        await LLM(name, api_base=f"{server.url}?api-version=2026-01-01", api_key="k1").achat("hi")
    paths = [request.path for request in server.requests]
    assert (paths[0], paths[-1]) == ("/v1/models?api-version=2026-01-01", f"{path}?api-version=2026-01-01")


async def test_a_model_past_its_retirement_date_gets_one_warning(serve, monkeypatch, listener):
    monkeypatch.setenv("DEEPSEEK_API_BASE", serve(["ok", "ok"]).url)
    llm = LLM("deepseek/deepseek-v4-flash", api_key="k1")
    await llm.complete(ASK, listener)
    await llm.complete(ASK, listener)
    [warning] = listener.warnings
    assert "retired on 2026-09-10: change to deepseek/deepseek-flash" in warning


async def test_a_schema_that_is_refused_beside_tools_is_still_sent_without_them(serve, listener):
    server = serve([Fault(400, "Cannot use custom grammar constraints with tools."), "ok", "{}"])
    llm, schema, asked = LLM("m", api_base=server.url), {"type": "object"}, [Message(content="Hi")]
    await llm.complete(ModelRequest(asked, schema, tools=[ToolDefinition("look", "Look.", schema)]), listener)
    await llm.complete(ModelRequest(asked, schema), listener)
    assert formats(server) == ["json_schema", None, "json_schema"]
    assert listener.warnings == ["m takes no schema beside tools: try --reply-style action."]
