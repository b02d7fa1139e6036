"""An MCP server's tool joined at a resume, and was used. That server is gone now."""

from kit import TOOLS, Packer, call, finish, model

from amph_tui import Launch


class Reporter(Packer):
    async def on_agent(self, ctx):
        await self.work
        self.set_final_answer(", ".join(step.result.results[0].tool_result for step in ctx.cognitive_history[:-1]))


llm = model("reporter", call("pay", amount=1), call("scales__tare", crate="A"), call("pay", amount=5), finish("Done."))
launch = Launch(Reporter, goal="Use the scales", tools=TOOLS, llm=llm)
