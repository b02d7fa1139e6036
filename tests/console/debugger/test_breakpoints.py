import pytest

from amph_tui import AmphibiousAutoma, CognitiveWorker, ScriptedLLM, Skill, think_unit
from amph_tui.protocol.controls import Controls
from tests.console.agents import DONE, LOOK, Office, calls
from tests.console.debugger.stage import Order, back_at_the_run, move_to
from tests.console.harness import console


class Busy(AmphibiousAutoma[Order]):
    work = think_unit(CognitiveWorker.inline("Work."), max_attempts=4)

    async def after_action(self, step, ctx):
        ctx.urgent = len(ctx.cognitive_history) > 1

    async def on_agent(self, ctx):
        await self.work
        async with self.snapshot(goal="Tidy up"):
            await self.work


def busy(**keywords):
    """Meets every kind of breakpoint, each after a different number of requests or calls."""

    def drop() -> str:
        """Fail."""
        raise OSError("dropped")

    replies = [calls("One.", LOOK), calls("Two.", LOOK), {"details": [{"field": "skills", "index": 0}]}]
    replies += [calls("Three.", ("drop", {})), calls("Four.", ("look_up", {"word": "moon"})), DONE, DONE]
    skills = [Skill(name="knots", description="Tie", content="Reef.")]
    return Office(*replies, agent=Busy, tools=[drop], skills=skills, paused=True, **keywords)


async def set_on_b(op, row, text):
    await op.press("b")
    await move_to(op, row)
    await op.press("enter", *text, "enter")
    await op.sees("Breakpoints and budgets")
    await op.press("escape")
    await back_at_the_run(op)


async def stops_for(op, cause):
    await op.press("space")
    await op.until(lambda: op.state.paused and op.state.paused.cause == cause)


@pytest.mark.parametrize(
    ("kind", "pattern", "requests", "looked_up"),
    [
        ("tool", "l*", 1, 0),
        ("repeat", "", 2, 1),
        ("field", "u*", 2, 2),
        ("disclose", "", 3, 2),
        ("error", "", 4, 2),
        ("cycle", "4", 4, 2),
        ("attempts", "", 5, 3),
        ("phase", "t*", 5, 3),
    ],
)
async def test_each_breakpoint_stops_the_run_there(kind, pattern, requests, looked_up):
    clerk = busy()
    async with console(clerk.link, size=(80, 24)) as op:
        await op.reaches("paused")
        await set_on_b(op, ("add", kind), pattern)
        await stops_for(op, "breakpoint")
        assert op.state.paused.reason.startswith(f"Breakpoint {kind}")
        assert (len(clerk.llm.requests), len(clerk.looked_up)) == (requests, looked_up)


async def test_a_breakpoint_that_cannot_be_met_says_so_and_is_changed_and_removed():
    clerk = busy(controls=Controls(breakpoints=("lok_up",)))
    async with console(clerk.link) as op:
        await op.reaches("paused")
        await op.press("b", "up")
        assert "matches no tool" in op.text
        await op.press("enter")
        await op.replace("look_up")
        await op.press("enter")
        await op.sees("● tool:look_up")
        assert op.state.controls.breakpoints == ("tool:look_up",) and "matches no tool" not in op.text
        await op.press("x")
        await op.sees("none is set")
        await op.press("escape", "space")
        await op.reaches("finished")
        assert len(clerk.looked_up) == 3


@pytest.mark.parametrize(
    ("row", "text", "error"),
    [
        (("add", "cycle"), "x", "number of a cycle"),
        (("budget", "steps"), "1.5", "a whole number"),
        (("budget", "tokens"), "-1", "from 0 up"),
        (("budget", "cost"), "nan", "a sum in dollars"),
        (("budget", "cost"), "0,5", "no comma"),
    ],
)
async def test_a_bad_number_is_refused_in_place(row, text, error):
    async with console(busy().link) as op:
        await op.reaches("paused")
        await op.press("b")
        await move_to(op, row)
        await op.press("enter", *text, "enter")
        await op.sees(error)
        assert op.app.focused.text == text and op.state.controls == Controls()


class Priced(ScriptedLLM):
    async def complete(self, request, listener=None):
        reply = await super().complete(request, listener)
        reply.usage.cost = 1.0
        return reply


@pytest.mark.parametrize(("budget", "limit"), [("steps", "1"), ("tokens", "9"), ("cost", "$.5")])
async def test_a_budget_pauses_the_run_until_it_is_lifted(budget, limit):
    clerk = busy()
    clerk.llm.__class__ = Priced
    async with console(clerk.link) as op:
        await op.reaches("paused")
        await set_on_b(op, ("budget", budget), limit)
        await stops_for(op, "budget")
        assert len(clerk.llm.requests) == 1
        await op.press("b", "enter", "enter")
        await op.sees("x remove")
        assert op.state.controls != Controls()
        await op.press("x")
        await op.until(lambda: op.state.controls == Controls())
        await op.press("escape")
        assert "space resumes" in op.notices[-1]
        await op.press("space")
        await op.reaches("finished")


async def test_g_sets_the_breakpoint_and_then_grants_attempts():
    clerk = busy()
    async with console(clerk.link) as op:
        await op.reaches("paused")
        await op.press("g")
        await op.sees("Pause when one is")
        await op.press("y")
        await op.until(lambda: op.state.controls.breakpoints)
        await stops_for(op, "breakpoint")
        await op.press("g", "0", "enter")
        await op.sees("from 1 up")
        await op.press("backspace", "2", "enter")
        await op.reaches("finished")
        assert "File the notes" in clerk.prompt(5) and "Tidy up" in clerk.prompt(6)
