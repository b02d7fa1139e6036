"""Hands each firm to an analyst, which is an agent of its own, and compares their answers."""

from _market import Ticker, get_trend, get_valuation
from pydantic import Field

from amph_tui import AmphibiousAutoma, CognitiveContext, CognitiveWorker, Launch, agent_tool, think_unit


class Firm(CognitiveContext):
    ticker: Ticker = Field(description="The firm to look at")


class Analyst(AmphibiousAutoma[Firm]):
    """Ask an analyst a question about one firm's valuation or its share price."""

    study = think_unit(
        CognitiveWorker.inline("Look up the figures of your own firm, then answer in one sentence."), max_attempts=5
    )

    async def on_agent(self, ctx: Firm) -> None:
        await self.study


class ResearchLead(AmphibiousAutoma[CognitiveContext]):
    lead = think_unit(
        CognitiveWorker.inline("Ask the analyst about each firm in the goal, one firm in each call. Then answer."),
        max_attempts=6,
    )

    async def on_agent(self, ctx: CognitiveContext) -> None:
        await self.lead


launch = Launch(
    ResearchLead,
    goal="Which has the lower P/E, NVK or TLM?",
    tools=[agent_tool(Analyst, inputs=["ticker"], tools=[get_valuation, get_trend])],
)
