"""The tools that every agent has, and the agent's own recorded effects."""

from __future__ import annotations

import functools
import inspect
import typing
from collections.abc import Callable
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any

from pydantic import TypeAdapter

from amph_tui.context.data import Skill
from amph_tui.context.skill_files import bundled_files, read_bundled
from amph_tui.tools.functions import FunctionToolSpec, tool
from amph_tui.tools.spec import ToolError, ToolOptions, ToolSpec
from amph_tui.tools.threads import call_off_loop

if TYPE_CHECKING:
    from amph_tui.engine.mind import Mind
    from amph_tui.engine.turn import Unit

current_mind: ContextVar[Mind | None] = ContextVar("mind", default=None)


@tool(read_only=True, timeout=None)
async def request_human(prompt: str) -> str:
    """Ask the person a question that only they can answer, and wait for the reply."""
    mind = current_mind.get()
    if mind is None:
        raise ToolError("request_human only works inside a run.")
    return await mind.agent.request_human(prompt)


request_human_tool = FunctionToolSpec.from_raw(request_human)


def built_in_tools(mind: Mind) -> Callable[[Unit], list[ToolSpec]]:
    @tool(read_only=True)
    def read_skill_file(skill: str, path: str) -> str:
        """Read a file that comes with a skill, once you have read the skill itself."""
        skills = mind.context.skills
        for index, found in enumerate(skills):
            if found.name == skill and index in skills._disclosed:
                return read_bundled(found, path)
        disclosed = ", ".join(skills[index].name for index in skills._disclosed) or "none"
        raise ToolError(f"Read the skill {skill!r} first. Skills read so far: {disclosed}.")

    reader = functools.cache(lambda: FunctionToolSpec.from_raw(read_skill_file))

    def offered(unit: Unit) -> list[ToolSpec]:
        skills = mind.context.skills
        has_files = any(files_of(skills[index]) for index in unit.skills if index in skills._disclosed)
        return [request_human_tool, reader()] if has_files else [request_human_tool]

    return offered


def files_of(skill: Skill) -> list[str]:
    folder = skill.metadata.get("folder")
    return _files_in(folder) if isinstance(folder, str) else []


@functools.lru_cache(maxsize=256)
def _files_in(folder: str) -> list[str]:
    return bundled_files(Skill(name="", metadata={"folder": folder}))


class OwnEffect(ToolSpec):
    """A piece of the agent's own code, recorded like a tool so that a replay need not run it.

    `default` is the result where the function returns None, as one does that changes its argument in place.
    """

    def __init__(
        self,
        name: str,
        function: Callable[..., Any],
        args: tuple[Any, ...],
        kwargs: dict[str, Any],
        *,
        idempotent: bool = False,
        default: Any = None,
    ) -> None:
        super().__init__(name, "", {}, ToolOptions(idempotent=idempotent, timeout=None))
        self._function = function
        self._call = functools.partial(call_off_loop, function, *args, **kwargs)
        self._default = default

    def validate(self, arguments: dict[str, Any]) -> dict[str, Any]:
        return arguments

    async def execute(self, arguments: dict[str, Any]) -> Any:
        result = await self._call()
        return self._default if result is None else result

    def rebuild(self, recorded: Any) -> Any:
        annotated = typing.get_type_hints(self._function) if inspect.isroutine(self._function) else {}
        hint = self._function if isinstance(self._function, type) else annotated.get("return", Any)
        if hint in (Any, type(None)) and self._default is not None:
            hint = type(self._default)
        return TypeAdapter(hint).validate_python(recorded, by_name=True)
