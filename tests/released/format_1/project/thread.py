"""Killed inside a sync tool that has called back into the run from its thread, in every way that there is."""

import asyncio

from kit import TOOLS, Packer, call, finish, log, model, stamp, unit, weigh

from amph_tui import AmphibiousAutoma, CognitiveContext, CognitiveWorker, FunctionToolSpec, Launch, tool


class Foreman(AmphibiousAutoma[CognitiveContext]):
    work = unit("Do the round.")

    async def on_agent(self, ctx):
        @tool(idempotent=True)
        def do_round() -> str:
            """Do the round of the warehouse."""
            poet = model("poet", "a verse", "a chorus")
            adviser = CognitiveWorker.inline("Advise.", llm=model("adviser", finish("advice")))
            packer = Packer(llm=model("packer", call("stamp", text="sub"), finish("packed")))
            found = [
                poet.chat("Write a verse.").text,
                asyncio.run(poet.achat("Write a chorus.")).text,
                asyncio.run(FunctionToolSpec.from_raw(stamp).arun(text="thread")),
                asyncio.run(self.once(log, "once")),
                asyncio.run(self.request_human("Which dock?")),
                asyncio.run(adviser.arun(context=ctx)).step_content,
                asyncio.run(packer.arun(goal="Pack one", tools=TOOLS)),
                asyncio.run(FunctionToolSpec.from_raw(weigh).arun(text="thread")),
            ]
            return ", ".join(found)

        ctx.tools.add(do_round)
        await self.work
        self.set_final_answer(ctx.cognitive_history[0].result.results[0].tool_result)


launch = Launch(Foreman, goal="Walk the floor", llm=model("foreman", call("do_round"), finish("Done.")))
