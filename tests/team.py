"""A lead that asks two analysts at once. Its scripted replies depend only on the prompt, so it can be resumed."""

import re

from pydantic import Field

from amph_tui import (
    AmphibiousAutoma,
    CognitiveContext,
    CognitiveWorker,
    Launch,
    ScriptedLLM,
    agent_tool,
    think_unit,
    tool,
)

PRICES = {"NVK": 12.5, "TLM": 7.0}
looked_up = []


@tool
def price(ticker: str) -> float:
    """A share's price."""
    print("looking up", ticker)
    looked_up.append(ticker)
    return PRICES[ticker]


@tool(needs_approval=True)
def file_report(text: str) -> str:
    """File a report."""
    return "filed"


class Firm(CognitiveContext):
    ticker: str = Field(description="The firm")


class Analyst(AmphibiousAutoma[Firm]):
    """Studies one firm."""

    study = think_unit(CognitiveWorker.inline("You are an analyst."), max_attempts=5)

    async def on_agent(self, ctx):
        async with self.snapshot(goal=f"Study {ctx.ticker}: {ctx.goal}"):
            await self.study


class Desk(CognitiveContext):
    other: str = Field(default="TLM", description="The second firm")
    depth: int = 1
    tags: list[str] = []
    verdict: str | None = None


class Lead(AmphibiousAutoma[Desk]):
    lead = think_unit(CognitiveWorker.inline("Ask, then answer."), max_attempts=5)

    async def on_agent(self, ctx):
        await self.lead
        ctx.verdict = "buy"


def _calls(why, *pairs):
    return {"step_content": why, "output": [{"tool": name, "tool_arguments": given} for name, given in pairs]}


def reply(request):
    text = request.text
    if firm := re.search(r"Goal: Study (\w+): (.*)", text):
        if 'price(ticker="' not in text:
            return _calls(f"I need the price of {firm[1]}.", ("price", {"ticker": firm[1]}))
        if "file it" in firm[2] and 'file_report(text="' not in text:
            return _calls("I file it.", ("file_report", {"text": firm[1]}))
        return {"step_content": f"{firm[1]} looks fine.", "finish": True}
    if 'analyst(goal="' not in text:
        other = re.search(r"other \(.*\):\n(.*)", text)[1]
        goals = {"NVK": "price it", other: "file it" if "Goal: File" in text else "price it too"}
        return _calls("I ask two.", *(("analyst", {"goal": goal, "ticker": name}) for name, goal in goals.items()))
    return {"step_content": "NVK is at 12.5." if "Be exact" in text else "It is about twelve.", "finish": True}


TOOLS = [agent_tool(Analyst, inputs=["ticker"], tools=[price, file_report])]
launch = Launch(Lead, goal="Compare the firms", llm=ScriptedLLM(reply), tools=TOOLS)
