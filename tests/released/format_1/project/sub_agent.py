"""Killed inside a sub-agent that a tool runs. Before that, one sub-agent has finished and one has failed."""

from kit import TOOLS, Packer, call, finish, model, stamp, unit, weigh

from amph_tui import AmphibiousAutoma, CognitiveContext, Launch, ModelError, tool


class Checker(Packer):
    async def on_agent(self, ctx):
        async with self.snapshot(goal="Check the seals"):
            await self.work


@tool(idempotent=True)
async def delegate(goal: str) -> str:
    """Have a packer do it."""
    llm = model("inner", call("stamp", text="inner"), call("weigh", text="inner"), finish("inner done"))
    return await Packer(llm=llm).arun(goal=goal, tools=[stamp, weigh])


class Foreman(AmphibiousAutoma[CognitiveContext]):
    work = unit("Delegate the packing.")

    async def on_agent(self, ctx):
        llm = model("first", call("stamp", text="first"), finish("first done"))
        first = await Packer(llm=llm).arun(goal="Pack the first", tools=TOOLS)
        try:
            await Checker(llm=model("checker", ModelError("No credit."))).arun(goal="Check")
        except ModelError as error:
            fault = error
        await self.work
        delegated = ctx.cognitive_history[0].result.results[0].tool_result
        self.set_final_answer(f"{first}, {fault} {delegated}, {self.final_answer}")


llm = model("foreman", call("delegate", goal="Pack the second"), finish("all done"))
launch = Launch(Foreman, goal="Get both packed", tools=[delegate], llm=llm)
