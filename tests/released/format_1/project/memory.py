"""A compression that failed, others that worked, and steps that were demoted to fit a small window."""

from kit import Packer, call, finish, log, model, pay

from amph_tui import CognitiveHistory, Launch, ScriptedLLM


def count(shelf: int) -> str:
    """Count a shelf."""
    return log(f"count {shelf}") + " crate" * (300 if shelf >= 6 else 1)


class Counter(Packer):
    async def on_agent(self, ctx):
        await self.work
        history = ctx.cognitive_history
        self.set_final_answer(f"{history.compressed_count} of {len(history)} in {history.compressed_summary}")


thinker = model("counter", *(call("count", shelf=n) for n in range(8)), call("pay", amount=5), finish("Counted."))
writer = model("writer", "", *(f"summary {n}" for n in range(1, 9)))
llm = ScriptedLLM(lambda request: (thinker if request.purpose == "think" else writer).complete(request), window=1200)
launch = Launch(
    Counter, goal="Count the stock", tools=[count, pay], llm=llm, cognitive_history=CognitiveHistory(2, 1, 1)
)
