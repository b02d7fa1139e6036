"""The dialogs that change the model say where prompts will go, and send them there."""

import threading

import pytest

from amph_tui.config.options import RunOptions
from tests.console.harness import console
from tests.sessions.test_model_selection import models, provider, server  # noqa: F401

pytestmark = pytest.mark.usefixtures("provider")

AGENT = """
from amph_tui import *

@tool(needs_approval=True)
def pay(amount: int) -> str:
    "Pay an amount."
    return "paid"

class Payer(AmphibiousAutoma[CognitiveContext]):
    work = think_unit(CognitiveWorker.inline("Pay."), max_attempts=3)

    async def on_agent(self, ctx):
        await self.work

launch = Launch(Payer, goal="Settle", tools=[pay])
"""


@pytest.fixture
def start(client, server):  # noqa: F811
    (client.project / "payer.py").write_text(AGENT, encoding="utf-8")
    return lambda: client.start(RunOptions("payer.py", model="tiny", base_url=server.url))


@pytest.mark.parametrize("typed", ["", "provider"])
@pytest.mark.parametrize("attached", [False, True])
async def test_the_dialog_keeps_the_server_unless_told_otherwise(client, start, request, typed, attached):
    ours, theirs = request.getfixturevalue("server"), request.getfixturevalue("provider")
    link = start()
    if attached:
        threading.Thread(target=link.follow, args=(lambda events: None,)).start()
    async with console(client.open(link.run) if attached else link, client=client, size=(80, 24)) as op:
        await op.reaches("waiting")
        await op.press("M")
        await op.sees(f"Prompts will still go to {ours.url}")
        await op.press(*"gpt-4o", "tab", *typed)
        await op.sees("Prompts will go to the provider of gpt-4o" if typed else f"will still go to {ours.url}")
        await op.press("enter")
        await op.until(lambda: op.app.screen is op.app.run_screen)
        await op.press("a")
        await op.reaches("finished")
    assert (models(ours), models(theirs)) == ((["tiny"], ["gpt-4o"]) if typed else (["tiny", "gpt-4o"], []))


async def test_a_fork_on_another_model_keeps_the_server(client, start, request):
    ours, theirs = request.getfixturevalue("server"), request.getfixturevalue("provider")
    async with console(start, client=client, size=(80, 24)) as op:
        await op.reaches("waiting")
        await op.press("f")
        await op.sees("does not undo")
        await op.press("tab", *"gpt-4o", "tab", "x", "enter")
        await op.sees("✗ Give an address")
        await op.press("backspace")
        await op.sees(f"will still go to {ours.url}")
        await op.press("enter")
        await op.until(lambda: op.state.forked and op.state.paused)
        await op.press("space")
        await op.reaches("waiting")
    assert (models(ours), models(theirs)) == (["tiny", "gpt-4o"], [])


async def test_a_fork_names_the_model_and_the_server_of_its_step(client, start, request):
    ours = request.getfixturevalue("server")
    async with console(start, client=client, size=(80, 24)) as op:
        await op.reaches("waiting")
        await op.press("M", *"gpt-4o", "tab", *"provider", "enter")
        await op.until(lambda: op.app.screen is op.app.run_screen)
        await op.press("f")
        await op.sees("The same: tiny")
        await op.press("tab", *"big")
        await op.sees(f"will still go to {ours.url}")


async def test_a_listed_model_shows_its_own_address(client, start, price_list):
    async with console(start, client=client) as op:
        await op.reaches("waiting")
        await op.press("M", *"mini")
        await op.sees("openai/gpt-5.4-mini")
        await op.press("down")
        await op.sees("Prompts will go to the provider of openai/gpt-5.4-mini")
