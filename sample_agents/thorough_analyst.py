"""Compares three firms with a working memory of one step, so it must acquire its older steps."""

from _market import get_valuation

from amph_tui import AmphibiousAutoma, CognitiveContext, CognitiveHistory, CognitiveWorker, Launch, think_unit


class ThoroughAnalyst(AmphibiousAutoma[CognitiveContext]):
    collect = think_unit(
        CognitiveWorker.inline("Value each firm in the goal, one firm a step. Finish once all are valued."),
        max_attempts=6,
    )
    compare = think_unit(
        CognitiveWorker.inline(
            "Answer the goal from your earlier steps. Their results are out of sight: acquire those steps from "
            "cognitive_history to read them. Never guess a figure."
        ),
        max_attempts=5,
        tools=[],
    )

    async def on_agent(self, ctx: CognitiveContext) -> None:
        await self.collect
        await self.compare


launch = Launch(
    ThoroughAnalyst,
    goal="Which of NVK, TLM and QSL has the lowest P/E, and which grows fastest?",
    tools=[get_valuation],
    cognitive_history=CognitiveHistory(working_memory_size=1),
)
