"""Each of the API's coroutines as a task of its own. Killed inside a sub-agent and a tool that run side by side."""

import asyncio

from kit import TOOLS, Packer, call, finish, log, model, stamp, together, unit, weigh

from amph_tui import (
    AmphibiousAutoma,
    CognitiveContext,
    CognitiveHistory,
    CognitiveWorker,
    FunctionToolSpec,
    Launch,
    request_human_tool,
)

STAMP, WEIGH = FunctionToolSpec.from_raw(stamp), FunctionToolSpec.from_raw(weigh)


class Juggler(AmphibiousAutoma[CognitiveContext]):
    work = unit("Stamp the crates.")

    async def action_tool_call(self, tool_list, context):
        # A call with other arguments meets the gate again, from the task that runs it.
        for each, _ in tool_list if len(context.cognitive_history) else ():
            each.arguments["text"] = each.arguments["text"].upper()
        return await asyncio.create_task(super().action_tool_call(tool_list, context))

    async def on_agent(self, ctx):
        adviser = CognitiveWorker.inline("Advise.", llm=model("adviser", finish("advice"), finish("more advice")))
        chat, stamped, called, once, decision, asked, executed = await asyncio.gather(
            model("poet", "a verse").achat("Write a verse."),
            STAMP.arun(text="arun"),
            STAMP(text="called"),
            self.once(log, "once"),
            adviser.arun(context=CognitiveContext(goal="Advise on crates")),
            self.request_human("Which dock?"),
            request_human_tool.execute({"prompt": "Which day?"}),
        )
        second = await asyncio.create_task(adviser.arun(context=ctx))
        await asyncio.create_task(self.work.until(lambda ctx: len(ctx.cognitive_history) == 3))
        ctx.cognitive_history.compress_threshold = 1
        compressed = await asyncio.create_task(ctx.cognitive_history.compress_if_needed())
        packer = Packer(llm=model("packer", call("stamp", text="sub"), call("weigh", text="sub"), finish("packed")))
        last = await asyncio.gather(
            packer.arun(goal="Pack one", tools=TOOLS), asyncio.create_task(WEIGH.arun(text="task"))
        )
        thought = decision.step_content, second.step_content
        summary = compressed and ctx.cognitive_history.compressed_summary
        self.set_final_answer(", ".join([chat.text, stamped, called, once, *thought, asked, executed, summary, *last]))


llm = model(
    "juggler",
    together(call("stamp", text="a"), call("stamp", text="b")),
    call("stamp", text="c"),
    together(call("stamp", text="d"), call("stamp", text="e")),
    "a summary",
)
launch = Launch(Juggler, goal="Do it all at once", tools=TOOLS, llm=llm, cognitive_history=CognitiveHistory(1, 1, 10))
