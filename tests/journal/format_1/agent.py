from amph_tui import AmphibiousAutoma, CognitiveContext, CognitiveHistory, CognitiveWorker, think_unit, tool


def count(shelf: int) -> int:
    """Count the crates on a shelf."""
    return shelf + 1


@tool(needs_approval=True)
def ship(crates: int) -> str:
    """Send crates off."""
    return f"{crates} shipped"


class Packer(AmphibiousAutoma[CognitiveContext]):
    tally = think_unit(CognitiveWorker.inline("Count."), max_attempts=4)
    send = think_unit(CognitiveWorker.inline("Ship."), max_attempts=2)

    async def on_agent(self, ctx):
        async with self.snapshot(goal="Count the crates"):
            await self.tally
        await self.send


def keywords():
    history = CognitiveHistory(working_memory_size=1, short_term_size=1, compress_threshold=1)
    return {"goal": "Ship what is in stock", "tools": [count, ship], "cognitive_history": history}
