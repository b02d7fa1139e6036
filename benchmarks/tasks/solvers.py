"""The agents that `amph-tui eval` runs on the tasks: ours, and one that hands the task to pydantic-ai.

The tasks' tools note their effects in one list, so the eval must take one run at a time.
"""

import ast
import asyncio
import json
import os
from subprocess import PIPE
from typing import Any

from pydantic import Field

from amph_tui import (
    ActionResult,
    ActionStepResult,
    AmphibiousAutoma,
    CognitiveContext,
    CognitiveSkills,
    CognitiveWorker,
    ModelError,
    Skill,
    Step,
    think_unit,
)
from amph_tui.models.base import Listener
from amph_tui.models.local.server import shared_server
from amph_tui.models.local.source import is_local
from amph_tui.tools.spec import ToolOptions, ToolSpec
from benchmarks import peers
from benchmarks.tasks.catalog import find_task
from benchmarks.tasks.task import INSTRUCTIONS, MAX_CYCLES, SchemaTool, effects

HIDDEN: dict[str, Any] = {"display": False}


class Attempt(CognitiveContext):
    task: str = Field(default="", json_schema_extra=HIDDEN)
    effects: str = Field(default="[]", json_schema_extra=HIDDEN)
    """What the tools did, as a Python literal."""


class SchemaToolSpec(ToolSpec):
    def __init__(self, tool: SchemaTool) -> None:
        super().__init__(tool.name, tool.description, tool.parameters, ToolOptions())
        self._tool = tool

    def validate(self, arguments: dict[str, Any]) -> dict[str, Any]:
        return arguments

    async def execute(self, arguments: dict[str, Any]) -> Any:
        return self._tool(**arguments)


class Ours(AmphibiousAutoma[Attempt]):
    main = think_unit(CognitiveWorker.inline(INSTRUCTIONS), max_attempts=MAX_CYCLES)

    async def on_agent(self, ctx: Attempt) -> None:
        task = find_task(ctx.task)
        # This also leaves out the skills that are installed on this machine.
        ctx.skills = CognitiveSkills([Skill(name, about, content) for name, about, content in task.skills])
        for tool in task.tools:
            ctx.tools.add(SchemaToolSpec(tool) if isinstance(tool, SchemaTool) else tool)
        ctx.cognitive_history.working_memory_size = task.working_memory
        effects.clear()
        for function, arguments in task.earlier:
            call = ActionStepResult(
                tool_id="", tool_name=function.__name__, tool_arguments=arguments, tool_result=function(**arguments)
            )
            ctx.cognitive_history.add(Step(result=ActionResult(results=[call])))
        effects.clear()
        try:
            await self.main
        except ModelError as error:
            if error.kind not in ("refused", "too_long"):  # A fault of the set-up says nothing about the task.
                raise

    async def after_action(self, step: Step, ctx: Attempt) -> None:
        """A resume does not run the tools again, so it takes their effects from the field."""
        effects[:] = ast.literal_eval(await self.once(repr_of_effects, idempotent=True))
        ctx.effects = repr(effects)


def repr_of_effects() -> str:
    return repr(effects)


class Peer(AmphibiousAutoma[Attempt]):
    name = "pydantic-ai"

    async def on_agent(self, ctx: Attempt) -> None:
        outcome = await self.once(self.solve, ctx.task, idempotent=True)
        ctx.effects = outcome["effects"]
        if outcome["answer"]:
            self.set_final_answer(outcome["answer"])

    async def solve(self, task: str) -> Any:
        assert self.llm is not None
        request = {"task": task, "model": self.llm.name.removeprefix("openai/")}
        if is_local(self.llm.name):
            server = shared_server(self.llm.name, None)
            request |= {"base_url": await server.ready(Listener()), "key": server.key}
        else:
            request |= {"base_url": getattr(self.llm, "address", ""), "key": os.environ.get("API_KEY") or "none"}
        command = [str(peers.python("frameworks")), "-m", "benchmarks.tasks.on_pydantic_ai"]
        peer = await asyncio.create_subprocess_exec(*command, stdin=PIPE, stdout=PIPE, cwd=peers.ROOT)
        printed, _ = await peer.communicate(json.dumps(request).encode())
        if peer.returncode:
            raise RuntimeError(f"pydantic-ai could not run {task}.")
        return json.loads(printed.splitlines()[-1])
