"""A wrapped program's tool calls. To the seam, running one means handing it over and waiting for its result."""

from __future__ import annotations

import asyncio
import json
from collections.abc import Iterable
from typing import Any

from amph_tui.gateway.wire.base import partial_arguments
from amph_tui.models.base import NativeCall, ToolDefinition
from amph_tui.runtime.pending_calls import Outcome, PendingCall
from amph_tui.tools.spec import HookedCall, ToolError, ToolOptions, ToolSpec, current_call

_COMMANDS, _PATHS = ("command", "cmd", "commands"), ("path", "file_path", "filepath", "filename", "file", "directory")


class ProgramTool(ToolSpec):
    """Only its definition is known. Arguments with the usual names count as commands and paths in rules."""

    stops_when_cancelled = False

    def __init__(
        self,
        definition: ToolDefinition,
        given: Iterable[str] = (),
        *,
        needs_approval: bool = False,
        idempotent: bool = False,
    ) -> None:
        """`given` are the names of a call's arguments. A provider's built-in tool declares none."""
        names = [*given, *(definition.parameters.get("properties") or ())]
        options = ToolOptions(
            needs_approval,
            idempotent=idempotent,
            timeout=None,
            command_argument=next((name for name in names if name in _COMMANDS), None),
            path_arguments=tuple(name for name in _PATHS if name in names),
        )
        super().__init__(definition.name, definition.description, definition.parameters, options)

    def validate(self, arguments: dict[str, Any]) -> dict[str, Any]:
        from amph_tui.toolkits.mcp.arguments import ArgumentChecker

        return ArgumentChecker(self.tool_parameters).checked(arguments, self.tool_parameters.get("properties") or ())

    async def execute(self, arguments: dict[str, Any]) -> Any:
        """Nothing is run for a reply that is only text."""
        current_call().hooked = HookedCall(framework="", outcome="no_tool")
        return "Passed on to the program."


class ProgramCall(ProgramTool):
    """One call, which is its own spec, since its result arrives from outside."""

    def __init__(self, native: NativeCall, definition: ToolDefinition, *, needs_approval: bool) -> None:
        self.native = native
        self.is_readable, self.written = _read(native.arguments)
        super().__init__(definition, self.written, needs_approval=needs_approval)
        self.pending = PendingCall(native.name, self.written, self)
        loop = asyncio.get_running_loop()
        self.started: asyncio.Future[None] = loop.create_future()
        """Done once the call's start is in the journal."""
        self.hooked: HookedCall | None = None
        self.has_failed = False
        """By the hook's report, since OpenAI's protocols do not mark a result as an error."""
        self.is_in_hook = False
        """Whether the hook has said that the tool is running."""
        self._outcome: asyncio.Future[Outcome] = loop.create_future()

    @property
    def is_running(self) -> bool:
        return self.started.done() and not self._outcome.done()

    @property
    def reaches_the_program(self) -> bool:
        """In a replay, so does a call that reached it before, unless it was cut off and is not to be repeated."""
        return self.pending.started and (self.pending.outcome is None or self.pending.outcome.kind == "ended")

    @property
    def approved(self) -> NativeCall:
        if self.pending.proposed is None:
            return self.native
        return self.native.model_copy(update={"arguments": json.dumps(self.pending.arguments, ensure_ascii=False)})

    def validate(self, arguments: dict[str, Any]) -> dict[str, Any]:
        """The model's own mistakes are the program's to deal with. Only an operator's changes are checked."""
        return arguments if arguments == self.written else super().validate(arguments)

    async def execute(self, arguments: dict[str, Any]) -> Any:
        self.started.set_result(None)
        outcome = await self._outcome
        current_call().hooked = self.hooked
        if outcome.error is not None:
            raise ToolError(outcome.error)
        return outcome.value

    def end(self, result: Any, *, failed: bool = False) -> None:
        if self.is_running:
            self._outcome.set_result(Outcome(error=str(result)) if failed else Outcome(result))


def _read(arguments: str) -> tuple[bool, dict[str, Any]]:
    try:
        read = json.loads(arguments.strip() or "{}")
    except (ValueError, RecursionError):
        read = None
    return (True, read) if isinstance(read, dict) else (False, partial_arguments(arguments))
