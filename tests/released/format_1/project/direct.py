"""The agent's own model calls: two answered, one failed, and one under way when the process was killed."""

from kit import after_the_cut, model

from amph_tui import AmphibiousAutoma, CognitiveContext, Launch, Message, ModelError


class Poet(AmphibiousAutoma[CognitiveContext]):
    async def on_agent(self, ctx):
        lines = [(await self.llm.achat("Write a verse.")).text]
        lines.append((await self.llm.achat([Message.from_text("Be brief.", "system"), Message(content="More.")])).text)
        try:
            await self.llm.achat("And a bridge.")
        except ModelError as error:
            lines.append(error.kind)
        lines.append((await self.llm.achat(f"End this: {lines}")).text)
        self.set_final_answer(", ".join(lines))


llm = model("poet", "a verse", "a chorus", ModelError("Wrong key.", "auth"), after_the_cut("the end"))
launch = Launch(Poet, goal="Write a song", llm=llm)
