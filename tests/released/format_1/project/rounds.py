"""Policy rounds, an unreadable reply, observations, a retry, a repeat, granted attempts, and each kind of verdict."""

from kit import TOOLS, call, finish, log, model, unit

from amph_tui import (
    AmphibiousAutoma,
    CognitiveContext,
    CognitiveWorker,
    ErrorStrategy,
    Launch,
    Message,
    ModelError,
    think_unit,
)


class OwnLayout(CognitiveWorker):
    async def build_messages(self, think_prompt, tools_description, output_instructions, context_info):
        return [
            Message(content=f"House rules.\n{think_prompt}\n{tools_description}\n{output_instructions}\n{context_info}")
        ]


class Careful(AmphibiousAutoma[CognitiveContext]):
    study = think_unit(CognitiveWorker.inline("Study.", enable_rehearsal=True, enable_reflection=True), max_attempts=5)
    retry = think_unit(OwnLayout.inline("Try."), tools=["stamp", "stmp"], on_error=ErrorStrategy.RETRY, max_retries=1)
    short = unit("Be quick.", max_attempts=2)
    settle = unit("Settle up.")

    async def observation(self, ctx):
        return log(f"observe {len(ctx.cognitive_history)}")

    async def on_agent(self, ctx):
        await self.study
        await self.retry
        await self.short
        await self.settle
        results = [each for step in ctx.cognitive_history if step.result for each in step.result.results]
        self.set_final_answer(", ".join(each.tool_result if each.success else "failed" for each in results))


llm = model(
    "careful",
    {"details": [{"field": "skills", "index": 0}]},
    {"rehearsal": "It will give a checklist."},
    {"reflection": "That is enough."},
    call("read_skill_file", skill="counting", path="checklist.md"),
    *("Not JSON.", finish("Studied.")),
    *(ModelError("No credit."), finish("Tried.")),
    *(call("stamp", text="twice"), call("stamp", text="twice"), finish("In time.")),
    *(call("pay", amount=amount) for amount in (100, 200, 3, 4)),
    *(call("stamp", text="denied"), call("pay", amount=5), finish("Settled.")),
)
launch = Launch(Careful, goal="Go by the book", tools=TOOLS, llm=llm)
