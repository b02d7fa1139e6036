"""A task, run by bridgic-amphibious in the peers' interpreter. The request comes on standard input as JSON."""

import asyncio
import json
import sys
import time
from typing import Any

from bridgic.amphibious import AmphibiousAutoma, CognitiveContext, CognitiveWorker, think_unit
from bridgic.core.agentic.tool_specs import FunctionToolSpec
from bridgic.llms.openai import OpenAIConfiguration, OpenAILlm

from benchmarks.tasks.catalog import TASKS
from benchmarks.tasks.task import INSTRUCTIONS, MAX_CYCLES, MAX_TOKENS


class Solver(AmphibiousAutoma[CognitiveContext]):  # type: ignore[misc]
    main = think_unit(CognitiveWorker.inline(INSTRUCTIONS), max_attempts=MAX_CYCLES)

    async def on_agent(self, ctx: CognitiveContext) -> None:
        await self.main

    async def human_input(self, data: dict[str, Any]) -> str:
        return "Nobody is here to answer."


async def main() -> None:
    request = json.load(sys.stdin)
    task = TASKS[request["task"]]
    sampling = OpenAIConfiguration(model=request["model"], temperature=0, max_tokens=MAX_TOKENS)
    agent = Solver(llm=OpenAILlm(request["key"], request["base_url"], sampling, timeout=3600))
    began = time.monotonic()
    try:
        await agent.arun(goal=task.goal, tools=[FunctionToolSpec.from_raw(function) for function in task.tools])
        fault = task.fault(agent.final_answer)
    except Exception as error:
        fault = f"raised {type(error).__name__}: {str(error)[:200]!r}"
    print(json.dumps({"fault": fault, "seconds": time.monotonic() - began}))


if __name__ == "__main__":
    asyncio.run(main())
