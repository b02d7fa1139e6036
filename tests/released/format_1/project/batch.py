"""A batch whose process was killed: one run finished, one parked, one was cut off, and one is still queued."""

from kit import TOOLS, call, finish, model, unit

from amph_tui import AmphibiousAutoma, CognitiveContext, Launch

SECOND_CALL = {
    "finished": call("stamp", text="more"),
    "parked": call("pay", amount=5),
    "killed": call("weigh", text="killed"),
    "queued": call("weigh", text="queued"),
}


class Order(CognitiveContext):
    fate: str = ""
    crates: int = 0


class Shipper(AmphibiousAutoma[Order]):
    work = unit("Handle the order.")

    async def on_agent(self, ctx):
        self.llm = model(ctx.fate, call("stamp", text=ctx.fate), SECOND_CALL[ctx.fate], finish(f"{ctx.crates} crates"))
        await self.work


launch = Launch(Shipper, goal="Handle it", tools=TOOLS, llm=model("unused"))
