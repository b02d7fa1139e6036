"""Runs that pause at a point worth debugging, and functions that operate the debugger's screens."""

from typing import Literal

from pydantic import Field, field_validator

from amph_tui import AmphibiousAutoma, CognitiveContext, CognitiveHistory, CognitiveWorker, Skill, think_unit
from amph_tui.protocol.controls import Controls
from tests.console.agents import DONE, Office, calls

WORDS = ["tide", "moon", "wave", "salt"]


class Order(CognitiveContext):
    customer: str = Field("Norvik", description="Who ordered")
    quantity: int = Field(3, ge=1)
    speed: Literal["slow", "fast"] = "slow"
    tags: list[str] = Field(default_factory=list)
    urgent: bool = False

    @field_validator("customer")
    @classmethod
    def _is_named(cls, name):
        if not name.strip():
            raise ValueError("a customer needs a name")
        return name


class Packer(AmphibiousAutoma[Order]):
    work = think_unit(CognitiveWorker.inline("Pack the order."), max_attempts=20)

    async def observation(self, ctx):
        return "The shelf is full."

    async def on_agent(self, ctx):
        await self.work


class PhasedPacker(Packer):
    async def on_agent(self, ctx):
        async with self.snapshot(goal="Find the boxes", customer="Depot"):
            await self.work
        await self.work


def office(agent=Packer, *, stop="cycle:5", **keywords):
    """Looks four words up and pauses before its fifth thought. Every reply after that finishes."""
    replies = [calls(f"Look up {word}.", ("look_up", {"word": word})) for word in WORDS]

    def script(request):
        if request.purpose == "compress":
            return "Two sea words are known."
        return replies.pop(0) if replies else DONE

    keywords.setdefault("cognitive_history", CognitiveHistory(working_memory_size=2))
    keywords.setdefault("skills", [Skill(name="knots", description="Tie a parcel", content="Use a reef knot.")])
    keywords.setdefault("controls", Controls(breakpoints=(stop,)))
    return Office(script, agent=agent, goal="Pack the crate", **keywords)


async def open_editor(op):
    await op.reaches("paused")
    await op.press("e")
    await op.sees("tokens are estimated")


async def move_to(op, key):
    """Put the list's cursor on a row, as a click does."""
    op.app.screen.menu.select(key)
    await op.pilot.pause()
    assert op.app.screen.menu.cursor == key


async def open_part(op, *key):
    await op.press("ctrl+l")
    await move_to(op, key)
    await op.press("enter")
    await op.until(lambda: op.app.screen.form.key == key and not op.app.screen.menu.has_focus)


async def back_at_the_run(op):
    await op.until(lambda: op.app.screen is op.app.run_screen)


async def next_request(op, clerk):
    """Resume, and give the text of the first request to think that follows."""
    await back_at_the_run(op)
    before = len(clerk.llm.requests)
    await op.press("space")
    await op.until(lambda: any(request.purpose == "think" for request in clerk.llm.requests[before:]))
    return next(request.text for request in clerk.llm.requests[before:] if request.purpose == "think")


async def apply_and_go_on(op, clerk):
    await op.press("ctrl+s")
    return await next_request(op, clerk)
