"""A task, run by amph-tui."""

from typing import Any

from amph_tui import (
    ActionResult,
    ActionStepResult,
    AmphibiousAutoma,
    CognitiveContext,
    CognitiveHistory,
    CognitiveWorker,
    Skill,
    Step,
    think_unit,
)
from amph_tui.models.base import Model
from amph_tui.tools.spec import ToolOptions, ToolSpec
from benchmarks.tasks.task import INSTRUCTIONS, MAX_CYCLES, SchemaTool, Task, effects


class SchemaToolSpec(ToolSpec):
    def __init__(self, tool: SchemaTool) -> None:
        super().__init__(tool.name, tool.description, tool.parameters, ToolOptions())
        self._tool = tool

    def validate(self, arguments: dict[str, Any]) -> dict[str, Any]:
        return arguments

    async def execute(self, arguments: dict[str, Any]) -> Any:
        return self._tool(**arguments)


class Solver(AmphibiousAutoma[CognitiveContext]):
    main = think_unit(CognitiveWorker.inline(INSTRUCTIONS), max_attempts=MAX_CYCLES)

    async def on_agent(self, ctx: CognitiveContext) -> None:
        await self.main

    async def human_input(self, data: dict[str, Any]) -> str:
        return "Nobody is here to answer."


async def solve(task: Task, llm: Model, *, verbose: bool = False) -> str | None:
    effects.clear()
    history = CognitiveHistory(working_memory_size=task.working_memory)
    for function, arguments in task.earlier:
        call = ActionStepResult(
            tool_id="", tool_name=function.__name__, tool_arguments=arguments, tool_result=function(**arguments)
        )
        history.add(Step(result=ActionResult(results=[call])))
    effects.clear()
    skills = [Skill(name=name, description=about, content=content) for name, about, content in task.skills]
    tools = [SchemaToolSpec(tool) if isinstance(tool, SchemaTool) else tool for tool in task.tools]
    agent = Solver(llm=llm, verbose=verbose)
    await agent.arun(goal=task.goal, tools=tools, skills=skills, cognitive_history=history)
    return agent.final_answer
