"""Edited by every path, and at every kind of boundary. The answer is what the edits left in the context."""

import asyncio
import json
from pathlib import Path

from kit import TOOLS, call, finish, model, together, unit
from pydantic import BaseModel, Field

from amph_tui import AmphibiousAutoma, CognitiveContext, CognitiveWorker, Launch, LayeredExposure, think_unit


class Orders(LayeredExposure[str]):
    def summary(self):
        return [text.splitlines()[0] for text in self]


class Dock(CognitiveContext):
    crates: int = Field(default=1, description="How many to pack")
    orders: Orders = Field(default_factory=Orders)


class Plan(BaseModel):
    shelves: list[str]


class Clerk(AmphibiousAutoma[Dock]):
    plan = think_unit(CognitiveWorker.inline("Plan.", output_schema=Plan))
    work = unit("Pack the crates.")

    async def on_agent(self, ctx):
        await self.plan
        async with self.snapshot(goal="Pack shelf A"):
            await self.work
            phase_goal = ctx.goal
        history = ctx.cognitive_history
        left = {
            "goals": [phase_goal, ctx.goal],
            "crates": ctx.crates,
            "skills": ctx.skills.summary(),
            "steps": [history[0].result, history[1].content, history[1].result.results[1].tool_result],
            "tiers": [history.working_memory_size, history.short_term_size, history.compress_threshold],
            "summary": history.compressed_summary,
        }
        self.set_final_answer(json.dumps(left))


async def once_edited():
    while not Path("edited").exists():
        await asyncio.sleep(0.01)
    return call("stamp", text="stale")


async def last():
    Path("prompt.txt").write_text(llm.requests[-1].text, encoding="utf-8")
    return finish("Packed.")


llm = model(
    "clerk",
    {"output": {"shelves": ["A"]}},
    together(call("stamp", text="a"), call("stamp", text="b")),
    *(call("stamp", text=text) for text in "cde"),
    "a summary",
    call("stamp", text="dropped by an edit"),
    call("stamp", text="dropped by a rethink"),
    once_edited,
    call("pay", amount=500),
    call("pay", amount=5),
    last,
)
launch = Launch(Clerk, goal="Pack the order", tools=TOOLS, llm=llm, orders=["Order 1\nNine crates, by sea."])
