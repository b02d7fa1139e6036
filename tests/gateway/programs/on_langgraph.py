"""LangGraph's prebuilt agent: streamed and async on OpenAI, and neither on Anthropic."""

import asyncio
import sys

from langchain.agents import create_agent
from shop import GOAL, INSTRUCTIONS, TOOLS, finish

given = {"messages": [{"role": "user", "content": GOAL}]}
if sys.argv[1] == "chat":
    from langchain_openai import ChatOpenAI

    model = ChatOpenAI(model="gpt-5.4-mini", streaming=True, use_responses_api=False)
    state = asyncio.run(create_agent(model, list(TOOLS.values()), system_prompt=INSTRUCTIONS).ainvoke(given))
else:
    state = create_agent("anthropic:claude-sonnet-5-5", list(TOOLS.values()), system_prompt=INSTRUCTIONS).invoke(given)
finish(state["messages"][-1].text)
