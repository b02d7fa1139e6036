"""The OpenAI Agents SDK: on its default protocol, or streamed on Chat."""

import asyncio
import sys

from agents import Agent, Runner, function_tool, set_default_openai_api
from shop import GOAL, INSTRUCTIONS, TOOLS, finish

agent = Agent(
    "Desk", instructions=INSTRUCTIONS, tools=[function_tool(each) for each in TOOLS.values()], model="gpt-5.6"
)


async def streamed():
    set_default_openai_api("chat_completions")
    agent.model = "gpt-5.4-mini"
    result = Runner.run_streamed(agent, GOAL)
    async for _ in result.stream_events():
        pass
    return result


finish((asyncio.run(streamed()) if sys.argv[1] == "chat" else Runner.run_sync(agent, GOAL)).final_output)
