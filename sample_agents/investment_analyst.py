"""Rates a share with three skills, and rehearses and reflects before it files the report."""

from _market import SKILLS, get_financials, get_portfolio, get_trend, get_valuation, write_report

from amph_tui import AmphibiousAutoma, CognitiveContext, CognitiveWorker, Launch, think_unit


class InvestmentAnalyst(AmphibiousAutoma[CognitiveContext]):
    # The model sees only each skill's name and description until it asks to read one.
    analyst = think_unit(
        CognitiveWorker.inline(
            "You rate shares. Read each skill and follow it. Then save the rating with write_report, once. "
            "Finish with the rating, the figures behind it and where the report is.",
            enable_rehearsal=True,
            enable_reflection=True,
        ),
        max_attempts=12,
    )

    async def on_agent(self, ctx: CognitiveContext) -> None:
        await self.analyst


launch = Launch(
    InvestmentAnalyst,
    goal="Rate Norvik Foods (NVK): buy, hold or sell",
    tools=[get_portfolio, get_financials, get_valuation, get_trend, write_report],
    skills=SKILLS,
)
