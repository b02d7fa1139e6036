"""A task, run by pydantic-ai in the peers' interpreter. The request comes on standard input as JSON."""

import functools
import json
import sys
from collections.abc import Callable
from typing import Any

from pydantic_ai import Agent, AgentRunError, Tool, ToolFailed, UsageLimits, messages
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider

from benchmarks.tasks.catalog import find_task
from benchmarks.tasks.task import INSTRUCTIONS, MAX_CYCLES, MAX_TOKENS, SchemaTool, Task, effects, look_up

_REQUESTS_A_CYCLE = 3
"""A cycle of ours may also read a skill, and ask again after a faulty reply."""


def as_tool(function: Callable[..., Any]) -> Any:
    if isinstance(function, SchemaTool):
        return Tool.from_schema(function, function.name, function.description, function.parameters, sequential=True)

    @functools.wraps(function)
    def showing_errors(*arguments: Any, **keywords: Any) -> Any:
        try:
            return function(*arguments, **keywords)
        except Exception as error:  # any other exception would end the run
            raise ToolFailed(str(error)) from error

    return Tool(showing_errors, sequential=True, max_retries=MAX_CYCLES)


def earlier_messages(task: Task) -> list[Any]:
    history = [messages.ModelRequest([messages.UserPromptPart("Go on.")])] if task.earlier else []
    for number, (function, arguments) in enumerate(task.earlier):
        name, call = function.__name__, f"call{number}"
        history.append(messages.ModelResponse([messages.ToolCallPart(name, arguments, call)]))
        history.append(messages.ModelRequest([messages.ToolReturnPart(name, function(**arguments), call)]))
    effects.clear()
    return history


def solve(task: Task, model: Any) -> str:
    def read_skill(name: str) -> Any:
        """Read a skill, before work that it covers."""
        return look_up({skill: content for skill, _, content in task.skills}, name)

    listed = [f"Skill {name}: {about}" for name, about, _ in task.skills]
    tools = [as_tool(function) for function in (*task.tools, *([read_skill] if listed else []))]
    agent = Agent(model, instructions="\n".join([INSTRUCTIONS, *listed]), tools=tools)
    sampling = {"temperature": 0, "max_tokens": MAX_TOKENS, "timeout": 1200}
    limits, history = UsageLimits(request_limit=MAX_CYCLES * _REQUESTS_A_CYCLE), earlier_messages(task)
    return str(agent.run_sync(task.goal, message_history=history, model_settings=sampling, usage_limits=limits).output)


def main() -> None:
    request = json.load(sys.stdin)
    provider = OpenAIProvider(base_url=request["base_url"], api_key=request["key"])
    answer = None
    try:
        answer = solve(find_task(request["task"]), OpenAIChatModel(request["model"], provider=provider))
    except AgentRunError as raised:
        if getattr(raised, "status_code", None) in (401, 404) or "Connection" in str(raised):
            raise  # a fault of the set-up says nothing about the task
    print(json.dumps({"answer": answer, "effects": repr(effects)}))


if __name__ == "__main__":
    main()
