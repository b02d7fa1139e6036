import pytest

from amph_tui import LLM, ModelError
from amph_tui.models.typed_keys import hold_key, recipient_of
from tests.models.fake_server import FakeServer


def test_a_key_belongs_to_a_server_or_else_to_a_provider(price_list):
    assert recipient_of("gpt-4o", None) == recipient_of("openai/any", None) == "openai"
    assert recipient_of("openai/any", "http://me:secret@localhost:1/v1/?a=b") == "http://localhost:1/v1"


async def test_a_typed_key_replaces_the_old_one_and_goes_nowhere_else():
    with FakeServer(lambda body: "ok") as one, FakeServer(lambda body: "ok") as other:
        first, second = LLM("openai/m", api_base=one.url, api_key="old-key"), LLM("openai/m", api_base=other.url)
        await first.achat("Hi")
        hold_key(one.url, "typed-for-one")
        hold_key("openai", "typed-for-openai")
        await first.achat("Hi")
        await second.achat("Hi")
    assert [r.headers["authorization"] for r in one.requests if r.body] == ["Bearer old-key", "Bearer typed-for-one"]
    assert "typed" not in str([request.headers for request in other.requests])


async def test_a_missing_key_says_that_no_env_file_is_read():
    with pytest.raises(ModelError, match=r"set ANTHROPIC_API_KEY in the environment \(a \.env file is not read\)"):
        await LLM("anthropic/claude-sonnet-5-5").achat("Hi")
