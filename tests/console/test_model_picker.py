"""Choosing a model and typing its key. A server on loopback stands in for OpenAI's own address."""

import asyncio
import os

import pytest
from textual import events

from amph_tui.client import RunClient
from amph_tui.config.options import RunOptions
from amph_tui.config.settings import load_settings
from amph_tui.console.widgets.key_box import read_key
from tests.cli.driver import until
from tests.console.harness import console
from tests.models.fake_server import FakeServer, Fault

pytestmark = pytest.mark.usefixtures("price_list")

KEY = "sk-typed-0123456789"
AGENT = """
from amph_tui import *

class Echo(AmphibiousAutoma[CognitiveContext]):
    work = think_unit(CognitiveWorker.inline("Echo."))

    async def on_agent(self, ctx):
        await self.work

launch = Launch(Echo, goal="Say hello")
"""


@pytest.fixture
def client(tmp_path):
    (tmp_path / "echo.py").write_text(AGENT, encoding="utf-8")
    made = RunClient(tmp_path)
    for consent in made.consents(RunOptions("echo.py")):
        consent.grant()
    return made


@pytest.fixture
def server():
    """It wants `KEY`, and is careless enough to repeat it."""

    def answer(body):
        sent = fake.requests[-1].headers["authorization"]
        return f"Hello, {KEY}" if sent == f"Bearer {KEY}" else Fault(401, f"Incorrect key: {sent}")

    models = [{"id": "qwen3", "max_model_len": 32768}, {"id": "[/llama]\x1b[2J"}]
    with FakeServer(answer, pages={"/v1/models": {"data": models}}) as fake:
        yield fake


def stored_anywhere(home):
    return [file for file in home.rglob("*") if file.is_file() and KEY.encode() in file.read_bytes()]


@pytest.mark.parametrize("typed", [" sk-abc= ", "export OPENAI_API_KEY='sk-abc='", "Bearer sk-abc=", '"sk-abc="'])
def test_a_key_is_found_in_what_people_paste(typed):
    assert read_key(typed) == "sk-abc="


async def test_the_list_has_the_providers_with_keys_and_is_searched(client, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "not-a-real-key")
    monkeypatch.setenv("XAI_API_KEY", "not-a-real-key")
    async with console(client=client, size=(80, 24)) as op:
        await op.sees("$2 / $10 a million tokens")
        await op.press("M")
        await op.sees("xai/grok-4")
        assert "$1 / $5  200k" in op.text and "claude-3-opus" not in op.text
        op.burst(*"HAIKU 4.5", "enter")
        await op.sees("$1 / $5 a million tokens")
        assert "anthropic/claude-haiku-4-5" in op.text
        await op.press("M", *"claude-3-opus")
        await op.sees("It was retired on 2026-01-05. Its successor is claude-sonnet-5-5.")


async def test_a_servers_model_is_picked_with_its_key_and_saved_as_the_default(client, server, amph_home):
    async with console(client=client, size=(80, 24)) as op:
        await op.sees("↓ choose")
        await op.press("tab", "tab", "down", "tab", *server.url)
        assert not server.requests
        await op.press("tab")
        await op.sees(r"[/llama]\x1b[2J")
        op.app.post_message(events.Paste(f"API_KEY={KEY}\n"))
        await op.sees("•" * 20)
        await op.press("tab", "space")
        assert KEY not in op.text
        await op.press("enter")
        await op.sees(f"Prompts go to {server.url}.")
        await op.press("enter")
        await op.sees("Hello, [redacted key]")
    assert server.bodies[0]["model"] == "qwen3"
    settings = load_settings(client.project)
    assert (settings.model, settings.base_url) == ("openai/qwen3", server.url)
    assert not stored_anywhere(amph_home) and KEY not in str(os.environ)


async def test_the_launcher_asks_for_a_missing_key_before_it_starts(client, server, monkeypatch):
    monkeypatch.setattr("litellm.api_base", server.url)
    async with console(client=client) as op:
        await op.sees("↓ choose")
        await op.press("tab", "tab", "ctrl+u", *"gpt-4o", "enter")
        await op.sees("Key for openai")
        await op.press("enter")
        await op.sees("There is no key for openai yet. A .env file is not read.")
        await op.press(*KEY)
        assert "no key for openai" not in op.text
        await op.press("enter")
        await op.reaches("finished")
        await op.press("ctrl+n")
        await op.sees("$2.50 / $12.50")


async def test_a_wrong_key_is_typed_again_and_the_agents_own_model_keeps_its_options(client, server, amph_home):
    own = f'llm=LLM("tiny", api_base="{server.url}", api_key="sk-wrong-0123456789", temperature=0.25))'
    (client.project / "echo.py").write_text(AGENT.replace('hello")', f'hello", {own}'), encoding="utf-8")
    async with console(lambda: client.start(RunOptions("echo.py")), client=client, size=(80, 24)) as op:
        await op.sees("Press M to type a key")
        await op.press("M", *"sk-also-wrong", "enter")
        await op.sees("type it again")
        assert "sk-also-wrong" not in op.text
        await op.press("M", *KEY, "enter")
        await op.reaches("finished")
    assert [body["temperature"] for body in server.bodies] == [0.25] * 3
    assert not stored_anywhere(amph_home)


async def test_a_key_typed_for_one_provider_is_dropped_on_moving_to_another(client):
    async with console(client=client) as op:
        await op.sees("↓ choose")
        await op.press("M", "down", "tab", "tab", *KEY)
        await op.sees("Key for anthropic")
        assert "•" in op.text
        await op.press("down")
        await op.sees("Key for openai")
        assert "•" not in op.text
        await op.press("shift+tab", "shift+tab", *KEY, "enter")
        await op.sees("That looks like a key")


async def test_an_unrelated_key_chooses_no_model_and_a_pasted_one_starts_no_run(client, monkeypatch):
    monkeypatch.setenv("XAI_API_KEY", "not-a-real-key")
    async with console(client=client) as op:
        await op.sees("makes mistakes")
        await op.press("tab", "tab", "ctrl+u", *f"OPENAI_API_KEY={KEY}", "enter")
        await op.until(lambda: op.notices and KEY not in op.text)
        assert "looked like a key" in op.notices[0] and not client.store.runs()


async def test_a_search_finds_a_servers_model_and_a_moved_provider_is_shown(client, server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_BASE", server.root)
    async with console(client=client) as op:
        await op.sees("↓ choose")
        await op.press("M", *"gpt-4o")
        await op.sees(f"at {server.root} by")
        await op.press("ctrl+u", "tab", *server.url, "enter")
        await op.sees("32k")
        await op.press(*"qwen", "enter")
        await op.sees("openai/qwen3")


async def test_an_agent_that_brings_its_key_starts_without_one(client, server, monkeypatch):
    monkeypatch.setattr("litellm.api_base", server.url)
    monkeypatch.setenv("OPENAI_API_KEY", "")
    (client.project / "echo.py").write_text(f"{AGENT}import os; os.environ['OPENAI_API_KEY'] = '{KEY}'", "utf-8")
    client.consents(RunOptions("echo.py"))[0].grant()
    async with console(client=client) as op:
        await op.sees("↓ choose")
        await op.press("tab", "tab", "ctrl+u", *"gpt-4o", "enter")
        await op.sees("Key for openai")
        await op.press("enter", "enter")
        await op.reaches("finished")


async def test_a_run_left_in_the_background_keeps_its_typed_key(client, server, amph_home):
    options = RunOptions("echo.py", model="tiny", base_url=server.url, paused=True)
    async with console(lambda: client.start(options), client=client) as op:
        await op.reaches("paused")
        await op.press("M", "tab", "tab", *KEY, "enter")
        await op.until(lambda: op.app.screen is op.app.run_screen)
        run = op.state.run
    await asyncio.to_thread(client.detach, run)
    await asyncio.to_thread(until, lambda: client.info(run).status in ("finished", "failed"))
    assert client.info(run).status == "finished"
    assert not stored_anywhere(amph_home)
