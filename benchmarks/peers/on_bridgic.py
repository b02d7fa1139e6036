"""The workload on bridgic-amphibious, which saves nothing."""

import asyncio
import os

from bridgic.amphibious import AmphibiousAutoma, CognitiveContext, CognitiveWorker, think_unit
from bridgic.core.agentic.tool_specs import FunctionToolSpec
from bridgic.llms.openai import OpenAIConfiguration, OpenAILlm

from benchmarks import workload


class Auditor(AmphibiousAutoma[CognitiveContext]):  # type: ignore[misc]
    audit = think_unit(CognitiveWorker.inline(workload.INSTRUCTIONS), max_attempts=workload.STEP_LIMIT)

    async def on_agent(self, ctx: CognitiveContext) -> None:
        await self.audit


def look_up(record: int) -> str:
    """Read one record of the ledger."""
    return workload.look_up(int(record))  # the framework passes every argument as text


async def main() -> None:
    llm = OpenAILlm("none", os.environ[workload.SERVER], OpenAIConfiguration(model="ledger"), timeout=120)
    await Auditor(llm=llm).arun(goal=workload.GOAL, tools=[FunctionToolSpec.from_raw(look_up)])


if __name__ == "__main__":
    asyncio.run(main())
