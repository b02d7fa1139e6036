"""Where each framework runs a tool. Each function takes the module that has just been imported."""

from __future__ import annotations

import contextlib
import functools
import inspect
import os
import traceback
from typing import Any

from .calls import GATEWAY, Call, tell, tell_no_tool_ran, tell_output_function_ran

LANGCHAIN, PYDANTIC_AI, AGENTS_SDK = "LangChain", "pydantic-ai", "the OpenAI Agents SDK"


def patch_langchain(module: Any) -> None:
    tool = getattr(module, "BaseTool", None)
    if not _fits(LANGCHAIN, tool, run={"tool_input", "tool_call_id"}, arun={"tool_input", "tool_call_id"}):
        return
    run, arun = module.BaseTool.run, module.BaseTool.arun

    def begin(tool: Any, given: Any, options: dict[str, Any]) -> Call:
        call = Call(LANGCHAIN, options.get("tool_call_id"), tool.name, given)
        call.came_before_the_tool = _came_before_the_tool
        return call

    def end(call: Call, value: Any) -> Any:
        update = getattr(value, "update", None)  # of LangGraph's `Command`, which holds the message
        found = (
            [*update["messages"], value]
            if isinstance(update, dict) and isinstance(update.get("messages"), list)
            else [value]
        )
        if message := next((each for each in found if hasattr(each, "tool_call_id")), None):
            return call.returned(value, message.content, message.status == "error")
        return call.returned(value, value)

    @functools.wraps(run)
    def hooked_run(self: Any, tool_input: Any, *more: Any, **options: Any) -> Any:
        if (call := begin(self, tool_input, options)).is_recorded:
            return call.recorded()
        with call:
            value = run(self, tool_input, *more, **options)
        return end(call, value)

    @functools.wraps(arun)
    async def hooked_arun(self: Any, tool_input: Any, *more: Any, **options: Any) -> Any:
        if (call := begin(self, tool_input, options)).is_recorded:
            return call.recorded()
        with call:
            value = await arun(self, tool_input, *more, **options)
        return end(call, value)

    module.BaseTool.run, module.BaseTool.arun = hooked_run, hooked_arun


def patch_pydantic_ai(module: Any) -> None:
    """An agent's toolsets are all inside one that combines them, MCP servers included."""
    if not _fits(PYDANTIC_AI, getattr(module, "CombinedToolset", None), call_tool={"name", "tool_args", "ctx"}):
        return
    call_tool = module.CombinedToolset.call_tool

    @functools.wraps(call_tool)
    async def hooked(self: Any, name: str, tool_args: Any, ctx: Any, *more: Any, **options: Any) -> Any:
        if (call := Call(PYDANTIC_AI, ctx.tool_call_id, name, tool_args)).is_recorded:
            return call.recorded()
        with call:
            value = await call_tool(self, name, tool_args, ctx, *more, **options)
        return call.returned(value, getattr(value, "return_value", value))

    module.CombinedToolset.call_tool = hooked


def patch_pydantic_ai_manager(module: Any) -> None:
    """This only spares the operator questions about calls that run no tool, so it may be left out."""
    manager: Any = getattr(module, "ToolManager", None)
    if _lacking(
        manager, validate_tool_call={"call"}, validate_output_tool_call={"call"}, execute_output_tool_call={"validated"}
    ):
        return
    execute_output = manager.execute_output_tool_call

    def noting_refusals(validate: Any) -> Any:
        @functools.wraps(validate)
        async def hooked(self: Any, call: Any, *more: Any, **options: Any) -> Any:
            validated = await validate(self, call, *more, **options)
            if not getattr(validated, "args_valid", True):
                tell_no_tool_ran(PYDANTIC_AI, call.tool_call_id, failed=True)
            return validated

        return hooked

    @functools.wraps(execute_output)
    async def hooked_output(self: Any, validated: Any, *more: Any, **options: Any) -> Any:
        tell_no_tool_ran(PYDANTIC_AI, validated.call.tool_call_id, failed=True)  # unless it now succeeds
        value = await execute_output(self, validated, *more, **options)
        processor = getattr(validated.tool.toolset, "processors", {}).get(validated.call.tool_name)
        is_a_function = any(
            type(each).__name__ == "FunctionSchema" for each in getattr(processor, "__dict__", {}).values()
        )
        report = tell_output_function_ran if is_a_function else tell_no_tool_ran
        report(PYDANTIC_AI, validated.call.tool_call_id, "Taken as the agent's answer.")
        return value

    manager.validate_tool_call = noting_refusals(manager.validate_tool_call)
    manager.validate_output_tool_call = noting_refusals(manager.validate_output_tool_call)
    manager.execute_output_tool_call = hooked_output


def patch_agents_sdk(module: Any) -> None:
    if not hasattr(module, "FunctionTool"):  # the program has a package of its own by this name
        return
    if not _fits(AGENTS_SDK, module, _invoke_function_tool_with_metadata={"function_tool", "context"}):
        return
    invoke = module._invoke_function_tool_with_metadata

    @functools.wraps(invoke)
    async def hooked(**given: Any) -> Any:
        if (call := Call(AGENTS_SDK, given["context"].tool_call_id, given["function_tool"].name)).is_recorded:
            return call.recorded()
        with call:
            value = await invoke(**given)
        return call.returned(value, value.output, value.is_sdk_generated_error)

    module._invoke_function_tool_with_metadata = hooked


def patch_agents_sdk_handoffs(module: Any) -> None:
    """Like the one for pydantic-ai's manager, this may be left out."""
    if _lacking(module, execute_handoffs={"run_handoffs"}):
        return
    execute = module.execute_handoffs

    @functools.wraps(execute)
    async def hooked(**given: Any) -> Any:
        for handoff in given["run_handoffs"]:
            tell_no_tool_ran(AGENTS_SDK, handoff.tool_call.call_id)
        return await execute(**given)

    module.execute_handoffs = hooked


def patch_dotenv(module: Any) -> None:
    """`load_dotenv(override=True)` would lead the program around the gateway, which has read that file itself."""
    if _lacking(getattr(module, "DotEnv", None), set_as_environment_variables=set()):
        return
    load = module.DotEnv.set_as_environment_variables

    @functools.wraps(load)
    def hooked(self: Any) -> Any:
        ours = {name: value for name, value in os.environ.items() if value.startswith(GATEWAY)}
        try:
            return load(self)
        finally:
            os.environ.update(ours)

    module.DotEnv.set_as_environment_variables = hooked


def _fits(framework: str, owner: Any, **functions: set[str]) -> bool:
    lacking = _lacking(owner, **functions)
    with contextlib.suppress(OSError):  # the program's first request fails too, and says more
        tell("misfit" if lacking else "loaded", framework=framework, reason=f"{lacking} is not as expected")
    return not lacking


def _lacking(owner: Any, **functions: set[str]) -> str | None:
    """The first of these functions that is missing, or lacks one of its parameters."""
    for name, parameters in functions.items():
        function = getattr(owner, name, None)
        if not callable(function) or not parameters <= set(inspect.signature(function).parameters):
            return name
    return None


def _came_before_the_tool(error: BaseException) -> bool:
    return any(frame.name == "_parse_input" for frame in traceback.extract_tb(error.__traceback__))
