"""The tools in a request: the agent's own, one for each policy, and one for typed output."""

from __future__ import annotations

import functools
import hashlib
import re
from typing import Any, NamedTuple

from pydantic import BaseModel

from amph_tui.context.context import HISTORY
from amph_tui.engine.prompting.inputs import PromptInputs
from amph_tui.engine.prompting.tool_text import arguments_schema, output_schema
from amph_tui.models.base import ToolDefinition
from amph_tui.protocol.prompts import Section, tools_section
from amph_tui.tools.spec import ToolSpec

RESULT = "result"
WRAPPED = "value"
"""The one parameter of the tool for typed output, where that output is not an object."""
_VALID_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_-]{0,63}")


def _taking(**properties: dict[str, Any]) -> dict[str, Any]:
    return {"type": "object", "properties": properties, "required": [name for name in properties if name != "page"]}


_BUILT_IN = {
    "acquiring": ToolDefinition(
        "acquire",
        "Show numbered items in full before you decide. Ask for all that you need at once, with no other call.",
        _taking(
            field={"type": "string", "description": f"skills, {HISTORY} for earlier steps, or a field's name"},
            indexes={"type": "array", "items": {"type": "integer"}},
            page={"type": "integer"},
        ),
    ),
    "rehearsal": ToolDefinition(
        "rehearse",
        "Only while you are told to rehearse: predict what the calls you have in mind will do and change.",
        _taking(prediction={"type": "string"}),
    ),
    "reflection": ToolDefinition(
        "reflect",
        "Before you decide, assess whether what you know is enough and consistent. Make no other call with it.",
        _taking(assessment={"type": "string"}),
    ),
}


class Tools(NamedTuple):
    section: Section
    own: dict[str, str]
    """For each name that the model sees, the name of the agent's tool."""
    built_in: dict[str, str]
    """For each policy that has a tool, and for `RESULT`, the name that the model sees."""

    @property
    def names(self) -> list[str]:
        return [*self.own, *self.built_in.values()]

    @property
    def finish(self) -> str:
        """The name under which a model that is held to a schema gives its answer. It is never sent as a tool."""
        return _free_name("finish", self.own)


def tools_of(inputs: PromptInputs) -> Tools:
    """The list is the same whichever policies are open, since any change to it loses the provider's cache."""
    return _tools(tuple(inputs.tools), inputs.output_schema, "reflection" in inputs.rounds.enabled_policies)


@functools.lru_cache(maxsize=1024)
def sent_name(name: str) -> str:
    """A name that every provider accepts."""
    if _VALID_NAME.fullmatch(name):
        return name
    digest = hashlib.blake2s(name.encode(errors="replace"), digest_size=2).hexdigest()
    cleaned = re.sub(r"[^A-Za-z0-9_-]", "_", name)
    return f"{cleaned if _VALID_NAME.match(cleaned) else '_' + cleaned}"[:59] + f"_{digest}"


def is_wrapped(output: type[BaseModel]) -> bool:
    return "properties" not in output_schema(output)


def _free_name(name: str, own: dict[str, str]) -> str:
    while name in own:
        name += "_"
    return name


@functools.lru_cache(maxsize=16)
def _tools(specs: tuple[ToolSpec, ...], output: type[BaseModel] | None, reflects: bool) -> Tools:
    definitions = [ToolDefinition(sent_name(s.tool_name), s.tool_description, arguments_schema(s)) for s in specs]
    own = {sent_name(spec.tool_name): spec.tool_name for spec in specs}
    wanted = {"acquiring": not output, "rehearsal": True, "reflection": reflects}
    ours = {policy: tool for policy, tool in _BUILT_IN.items() if wanted[policy]}
    if output:
        schema = _taking(**{WRAPPED: output_schema(output)}) if is_wrapped(output) else output_schema(output)
        ours[RESULT] = ToolDefinition("give_result", "Give the result of your work.", schema)
    built_in = {}
    for purpose, tool in ours.items():
        name = built_in[purpose] = _free_name(tool.name, own)
        definitions.append(ToolDefinition(name, tool.description, tool.parameters))
    return Tools(tools_section(definitions), own, built_in)
