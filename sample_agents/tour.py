"""A tour of the console: scripted replies, on the real engine with real tools."""

import os

from _market import SKILLS, Rating, Ticker, get_financials, get_portfolio, get_trend, get_valuation, write_report
from _tour_script import Stage, reply
from pydantic import Field

from amph_tui import (
    ActionResult,
    AmphibiousAutoma,
    CognitiveContext,
    CognitiveHistory,
    CognitiveWorker,
    Launch,
    ScriptedLLM,
    Step,
    think_unit,
)


class Desk(CognitiveContext):
    ticker: Ticker = Field(default="NVK", description="The firm to rate")
    stage: Stage = Field(default="survey", description="The part of the work in hand")
    pe: float | None = Field(default=None, description="Its price-to-earnings ratio")
    rating: Rating | None = Field(default=None, description="The rating on file")


class Tour(AmphibiousAutoma[Desk]):
    name = "tour"

    surveyor = think_unit(CognitiveWorker.inline("Read the rules on risk, then look at the portfolio."))
    valuer = think_unit(
        CognitiveWorker.inline("Say whether the share is cheap or dear.", enable_reflection=True), max_attempts=6
    )
    chartist = think_unit(CognitiveWorker.inline("Say whether the trend is up or down."), max_attempts=6)
    writer = think_unit(
        CognitiveWorker.inline("Save a report, then answer in Markdown.", enable_rehearsal=True), max_attempts=6
    )

    async def on_agent(self, ctx: Desk) -> None:
        await self.surveyor
        async with self.snapshot(goal="Gather the evidence"):
            async with self.snapshot(goal="Value the business", stage="value"):
                await self.valuer
            async with self.snapshot(goal="Read the price chart", stage="chart"):
                await self.chartist
        ctx.stage = "report"
        await self.writer

    async def observation(self, ctx: Desk) -> str:
        return f"A report on {ctx.ticker} is on file." if ctx.rating else "No report is on file yet."

    async def after_action(self, step: Step, ctx: Desk) -> None:
        for call in step.result.results if isinstance(step.result, ActionResult) else []:
            if call.success and call.tool_name == "get_valuation" and call.tool_arguments["ticker"] == ctx.ticker:
                ctx.pe = call.tool_result["pe"]
            if call.success and call.tool_name == "write_report":
                ctx.rating = call.tool_result["rating"]


launch = Launch(
    Tour,
    # AMPH_TOUR_DELAY is the pause before each word, in seconds. Tests set it to 0.
    llm=ScriptedLLM(reply, delay=float(os.environ.get("AMPH_TOUR_DELAY") or 0.11), window=4096),
    goal="Rate Norvik Foods: buy, hold or sell",
    tools=[get_portfolio, get_financials, get_valuation, get_trend, write_report],
    skills=SKILLS,
    # Tiers this small are all in use after seven steps. The defaults take 35.
    cognitive_history=CognitiveHistory(working_memory_size=2, short_term_size=2, compress_threshold=3),
)
