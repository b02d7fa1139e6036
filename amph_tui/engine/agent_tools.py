"""Making a tool out of an agent."""

from __future__ import annotations

import copy
import inspect
import re
from collections.abc import Callable, Sequence
from typing import Annotated, Any

from pydantic import Field

from amph_tui.context.context import custom_fields
from amph_tui.engine.agent import AmphibiousAutoma
from amph_tui.engine.assembly import fresh_keywords
from amph_tui.engine.loop.agent_run import status_of
from amph_tui.formats.values import suggest
from amph_tui.tools.functions import FunctionToolSpec, as_spec
from amph_tui.tools.spec import ToolError, ToolOptions

Agent = AmphibiousAutoma[Any]

_GOAL = Field(description="The whole task. The agent sees nothing of this conversation.")


def agent_tool(
    agent: type[Agent] | Agent,
    /,
    *,
    name: str | None = None,
    description: str | None = None,
    inputs: Sequence[str] = (),
    needs_approval: bool = False,
    **keywords: Any,
) -> FunctionToolSpec:
    """A tool that runs an agent on the goal that the model gives it, and returns its answer.

    `inputs` names the fields of the agent's context that the model fills too. `keywords` are those of `arun`.
    """
    kind = agent if isinstance(agent, type) else type(agent)
    if not issubclass(kind, AmphibiousAutoma):
        raise TypeError(f"agent_tool takes a subclass of AmphibiousAutoma, or an instance of one, not {agent!r}.")
    if "goal" in keywords or "llm" in keywords:
        raise TypeError("The model gives an agent_tool its goal. For another model, pass an instance: Agent(llm=...).")

    async def run(**arguments: Any) -> Any:
        instance = agent() if isinstance(agent, type) else copy.copy(agent)
        answer = await instance.arun(**fresh_keywords(keywords) | arguments)
        if ran_out := status_of(instance).ran_out:
            so_far = "" if instance.final_answer is None else f" Its answer so far: {answer}"
            raise ToolError(f"{instance.name} did not finish. {ran_out}{so_far}")
        return answer

    _declare(run, kind, [inputs] if isinstance(inputs, str) else inputs, keywords)
    default_name = re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", kind.__name__).lower()
    spec = AgentToolSpec(run, name or default_name, description or inspect.cleandoc(kind.__doc__ or ""), needs_approval)
    spec.inner_tools = [as_spec(tool) for tool in keywords.get("tools") or ()]
    return spec


class AgentToolSpec(FunctionToolSpec):
    def __init__(self, run: Callable[..., Any], name: str, description: str, needs_approval: bool) -> None:
        # Running it again is safe, since the agent inside is replayed. Its own calls have time limits.
        options = ToolOptions(needs_approval=needs_approval, idempotent=True, timeout=None)
        super().__init__(run, name, description or "Hand a task to this agent, and get its answer.", options=options)
        self._own_description = description

    def fingerprinted(self) -> tuple[Any, ...]:
        """Our own wording is left out, so that it can change without stranding a stored run."""
        return self.tool_name, self._own_description, self.tool_parameters["properties"] | {"goal": {}}


def _declare(run: Callable[..., Any], kind: type[Agent], inputs: Sequence[str], keywords: dict[str, Any]) -> None:
    """Give the function the signature from which the tool's parameters are read."""
    context, keyword_only = kind.__context_class__, inspect.Parameter.KEYWORD_ONLY
    hints: dict[str, Any] = {"goal": Annotated[str, _GOAL]}
    parameters = [inspect.Parameter("goal", keyword_only)]
    for name in inputs:
        if name not in (known := custom_fields(context)):
            raise ValueError(f"inputs: {context.__name__} has no field {name!r}.{suggest(name, known)}")
        field = context.model_fields[name]
        hints[name] = Annotated[(field.annotation, *field.metadata, Field(description=field.description))]
        default = inspect.Parameter.empty if field.is_required() or field.default_factory else field.default
        parameters.append(inspect.Parameter(name, keyword_only, default=keywords.get(name, default)))
    run.__annotations__ = hints
    vars(run)["__signature__"] = inspect.Signature(parameters)
