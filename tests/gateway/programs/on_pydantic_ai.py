"""A pydantic-ai agent, with each provider's default protocol."""

import sys

from pydantic_ai import Agent
from shop import GOAL, INSTRUCTIONS, TOOLS, finish

model = {"responses": "openai:gpt-5.6", "messages": "anthropic:claude-sonnet-5-5"}[sys.argv[1]]
finish(Agent(model, instructions=INSTRUCTIONS, tools=list(TOOLS.values())).run_sync(GOAL).output)
