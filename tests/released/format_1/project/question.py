"""One question answered, one timed out, and the model's own question still open."""

from kit import TOOLS, Packer, call, finish, model

from amph_tui import Launch


class Asker(Packer):
    async def on_agent(self, ctx):
        answers = [await self.request_human("Which dock?")]
        try:
            await self.request_human("Anything else?", timeout=0.01)
        except TimeoutError:
            answers.append("silence")
        await self.work
        self.set_final_answer(", ".join([*answers, ctx.cognitive_history[1].result.results[0].tool_result]))


llm = model("asker", call("stamp", text="a"), call("request_human", prompt="Which carrier?"), finish("Asked."))
launch = Launch(Asker, goal="Ask around", tools=TOOLS, llm=llm)
