"""A finished run, and its fork at step 1, which was given another goal and has a call held."""

from kit import TOOLS, Packer, call, finish, model

from amph_tui import Launch


class Reporter(Packer):
    async def on_agent(self, ctx):
        await self.work
        done = [step.result.results[0].tool_result for step in ctx.cognitive_history if step.result]
        self.set_final_answer(f"{ctx.goal}: {', '.join(done)}")


llm = model(
    "reporter",
    *(call("stamp", text="shared"), call("stamp", text="parent"), finish("Done.")),
    *(call("stamp", text="fork"), call("pay", amount=5), finish("Done.")),
)
launch = Launch(Reporter, goal="Pack by road", tools=TOOLS, llm=llm)
