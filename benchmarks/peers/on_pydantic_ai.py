"""The workload on pydantic-ai, which saves nothing."""

import os

from pydantic_ai import Agent, UsageLimits
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider

from benchmarks import workload


def main() -> None:
    model = OpenAIChatModel("ledger", provider=OpenAIProvider(base_url=os.environ[workload.SERVER], api_key="none"))
    agent = Agent(model, instructions=workload.INSTRUCTIONS, tools=[workload.look_up])
    agent.run_sync(workload.GOAL, usage_limits=UsageLimits(request_limit=None))


if __name__ == "__main__":
    main()
