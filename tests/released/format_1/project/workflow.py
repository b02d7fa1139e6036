"""A workflow with a repaired step, a question and an agent's call. `on_agent` has taken over, and a call is held."""

from kit import TOOLS, call, finish, log, model, unit

from amph_tui import ActionCall, AgentCall, AmphibiousAutoma, CognitiveContext, HumanCall, Launch, ToolError


def unlock(door: str) -> str:
    """Unlock a door."""
    log(f"unlock {door}")
    if door != "side":
        raise ToolError(f"The {door} door is jammed.")
    return "side open"


class Porter(AmphibiousAutoma[CognitiveContext]):
    work = unit("Finish what the workflow could not.")

    async def on_workflow(self, ctx):
        (repaired,) = yield ActionCall("unlock", description="Get in", door="front")
        self.seen = [repaired.result, (yield HumanCall("Which dock?"))]
        yield AgentCall("Stamp the crate", tools=["stamp"], max_attempts=3)
        yield ActionCall("stamp", text="workflow")
        yield ActionCall("unlock", door="back")
        yield ActionCall("unlock", door="roof")
        yield ActionCall("stamp", text="never")

    async def on_agent(self, ctx):
        await self.work
        self.set_final_answer(", ".join([*self.seen, self.final_answer]))


llm = model(
    "porter",
    *(call("unlock", door="side"), finish("Repaired.")),
    *(call("stamp", text="delegated"), finish("Stamped.")),
    finish("It cannot be repaired."),
    *(call("stamp", text="takeover"), call("pay", amount=5), finish("taken over")),
)
launch = Launch(Porter, goal="Open up", tools=[*TOOLS, unlock], llm=llm, max_consecutive_fallbacks=2)
