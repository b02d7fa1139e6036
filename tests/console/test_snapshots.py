"""Every screen and state, at both sizes. `pytest tests/console --snapshot-update` accepts new pictures."""

from types import SimpleNamespace

import pytest

from amph_tui import AmphibiousAutoma, CognitiveContext
from amph_tui.client import RunClient
from amph_tui.config.options import Consent, LaunchError
from amph_tui.console.screens import launcher
from amph_tui.context.tiers import HistoryShape
from amph_tui.loading.catalog import AgentEntry
from amph_tui.protocol import events as ev
from amph_tui.protocol.records import AppliedChange, Disclosure, Item, StepData
from amph_tui.tools.spec import Preview
from tests.console.agents import analyst
from tests.console.harness import EPOCH, AgentLink, FakeLink, both_sizes, snapshot
from tests.console.scenes import ASKED, REPLIED, START, held, proposed, steps

AT_THE_CARD = {
    "card": ([], "Approve? write_note"),
    "card_in_full": (["enter"], "What will run"),
    "modify": (["m", "tab", "tab", "x", "ctrl+s"], "not valid JSON"),
    "reject": (["x", *"no"], "Reject write_note"),
    "always": (["A"], "Always allow"),
    "note": (["i"], "Note to the agent"),
    "rehearsal_off": (["r"], "Turn rehearsal mode off?"),
    "quit": (["q"], "Quit?"),
    "step": (["2", "k", "k", "k", "k", "k", "enter"], "Reasoning"),
    "maximised": (["2", "z"], "Cognitive history"),
    "help": (["?"], "Pause or resume"),
    "themes": (["ctrl+t", "down"], "high-contrast"),
    "answer": (["a"], "Growth 12%"),
}

DIFF = "--- a/tax.py\n+++ b/tax.py\n@@ -1,2 +1,2 @@\n def tax(net):\n-    return net * 0.2\n+    return net * 0.25"
COMMAND = Preview(kind="command", text="# in shop\npytest -q\nrm -r build")
EDIT = ev.ContextEdited(changes=[AppliedChange(field="steps.2.content", value="Use the 2024 figures.")])
PAST = [*START, *steps(0, 4), ASKED]
STATES = {
    "streaming": [*PAST, ev.ModelStreamed(request=1, text="The four words are known, so the next thing to do is")],
    "download": [*START, ev.Progressed(message="Downloading the model: 0.5 of 1.1 GB", fraction=0.45)],
    "retry": [*PAST, ev.ModelRetrying(request=1, error="429: too many requests.", attempt=2, attempts=4, wait=8)],
    "budget": [*PAST, REPLIED, ev.Paused(cause="budget", reason="The budget of 4 steps is spent.")],
    "tool_output": [
        *PAST,
        REPLIED,
        ev.Decided(content="Run the tests."),
        proposed("shell", {"command": "pytest"}),
        ev.ToolStarted(call="c1", tool="shell", arguments={}),
        ev.ToolStreamed(call="c1", text="collected 9 items\ntest_tax.py ..F\ntest_cart.py ..."),
        ev.Warned(text="The MCP server git did not answer."),
    ],
    "edited": [
        *START,
        ev.ExposureChanged(field="documents", items=[Item(name="lease.pdf"), Item(name="deed.pdf")]),
        ev.DisclosureChanged(disclosed=[Disclosure(field="documents", index=1)]),
        *steps(0, 4),
        EDIT,
        ev.StepChanged(index=2, step=StepData(content="Use the 2024 figures.")),
        ev.HistoryReshaped(shape=HistoryShape(pinned=(0,), omitted=(1,))),
        ev.Paused(),
    ],
    "workflow": [
        ev.RunStarted(agent="release_check", goal="Check the release", mode="amphiflow"),
        *steps(0, 2),
        ev.FellBack(kind="repair", tool="read_changelog", error="FileNotFoundError: CHANGES.md"),
        ev.PhaseEntered(phase=1, goal="Repair read_changelog"),
        *START[1:],
    ],
    "diff_card": [*START, *held("edit_file", {"path": "tax.py"}, preview=Preview(kind="diff", text=DIFF))],
    "stale_commands": [
        *START,
        *steps(0, 3),
        *held("shell", {"command": "pytest -q\nrm -r build"}, preview=COMMAND),
        *held("shell", {"command": "ls"}, "c2"),
        EDIT,
    ],
    "unknown_outcome": [*START, proposed("pay", {"sum": 120}), ev.OutcomeUnknown(call="c1", tool="pay")],
    "failed": [*PAST, ev.RunFinished(status="failed", reason="KeyError: 'A-17'", detail="clerk.py:12 in on_agent")],
    "changed_code": [*PAST, ev.RunFinished(status="failed", reason="The code has changed.", detail=DIFF, fork_at=3)],
    "exhausted": [*PAST, ev.RunFinished(status="exhausted", reason="work ran out of its 5 attempts.")],
}


def steady_analyst():
    """The real engine, with fixed token counts: a change to the prompt's wording is no change to the screen."""
    sizes = {"instructions": 6000, "long_term": 800, "short_term": 1600, "working": 2400}
    delta = [line for name, size in sizes.items() for line in ((name, "user"), "x" * size)]
    fixed = {
        ev.ModelRequested: {"tokens": 2700, "base": None, "delta": delta},
        ev.ModelReplied: {"usage": REPLIED.usage},
    }
    link = analyst().link
    follow = link.follow
    link.follow = lambda deliver: follow(
        lambda events: deliver([event.model_copy(update=fixed.get(type(event))) for event in events])
    )
    return link


@both_sizes
@pytest.mark.parametrize("name", AT_THE_CARD)
def test_screen(snap_compare, size, name):
    keys, sign = AT_THE_CARD[name]

    async def script(op):
        await op.reaches("waiting")
        await op.press(*keys)
        await op.sees(sign)

    assert snapshot(snap_compare, steady_analyst(), size, script)


@both_sizes
@pytest.mark.parametrize("name", STATES)
def test_state(snap_compare, size, name):
    link = FakeLink(STATES[name])
    last = max(event.seq for event in link.events if not isinstance(event, ev.TransientEvent))

    async def script(op):
        await op.until(lambda: op.state.seq == last and (not op.state.finished or op.app.run_screen.outcome))

    assert snapshot(snap_compare, link, size, script)


@pytest.mark.parametrize("theme", ["light", "high-contrast", "color-blind"])
def test_theme(snap_compare, theme):
    assert snapshot(snap_compare, steady_analyst(), (140, 40), lambda op: op.reaches("waiting"), theme=theme)


@both_sizes
def test_palette(snap_compare, size):
    async def script(op):
        await op.reaches("running")
        await op.press("ctrl+p")
        op.app.screen.query_one("CommandInput").cursor_blink = False
        await op.sees("Leave a note")

    assert snapshot(snap_compare, FakeLink(START), size, script)


@both_sizes
def test_question(snap_compare, size):
    class Asker(AmphibiousAutoma[CognitiveContext]):
        async def on_agent(self, ctx):
            await self.request_human("Refund to the card, or as store credit?")

    assert snapshot(snap_compare, AgentLink(Asker(), goal="Settle A-17"), size, lambda op: op.sees("The agent asks"))


@both_sizes
def test_cannot_open(snap_compare, size):
    def opener():
        raise LaunchError("clerk.py:3: NameError: name 'tols' is not defined", "launch = Launch(Clerk, tools=tols)")

    assert snapshot(snap_compare, opener, size, lambda op: op.sees("NameError"))


@both_sizes
@pytest.mark.parametrize("keys", [[], ["enter"]], ids=["form", "consent"])
def test_launcher(snap_compare, size, keys, monkeypatch, tmp_path):
    agents = [
        AgentEntry("clerk.py", "clerk", "Files the notes.", "File the notes", "project"),
        AgentEntry("order_desk", "order_desk", "Two lookups and one refund.", "Refund A-17", "sample"),
    ]
    runs = [
        SimpleNamespace(id="a", status=status, agent="clerk", task="File the notes", updated=EPOCH - age)
        for status, age in (("waiting", 200), ("finished", 9000), ("crashed", 200_000))
    ]
    monkeypatch.setattr(launcher, "list_agents", lambda project: agents)
    monkeypatch.setattr(RunClient, "store", SimpleNamespace(runs=lambda limit, batched: runs))
    monkeypatch.setattr(
        RunClient, "consents", lambda *_: [Consent("Download the model?", "It is 1.1 GB.", True, print)]
    )

    async def script(op):
        await op.sees("Recent runs")
        await op.press(*keys)
        await op.sees("1.1 GB" if keys else "makes mistakes")

    assert snapshot(snap_compare, None, size, script, project=tmp_path)
