"""Giving more attempts to a unit that has used all of its own."""

from __future__ import annotations

from amph_tui.protocol import commands as cmd
from amph_tui.protocol import events as ev
from amph_tui.protocol.stored_names import PlaceKind
from amph_tui.runtime.control.breakpoints import Breakpoints
from amph_tui.runtime.control.pausing import Pausing
from amph_tui.runtime.control.refusal import RefusedError, echo
from amph_tui.runtime.operation import Operations


class Grants:
    def __init__(self, operations: Operations, pausing: Pausing, breakpoints: Breakpoints) -> None:
        self._operations, self._pausing, self._breakpoints = operations, pausing, breakpoints
        self._unit_is_waiting = False
        self._granted: cmd.Grant | None = None

    async def more_attempts(self, unit: str) -> int:
        with self._operations.at(PlaceKind.GRANT, "ends the unit", takes_edits=True) as operation:
            if isinstance(recorded := await operation.recorded(optional=True), ev.AttemptsGranted):
                return recorded.attempts
            what = f"{unit} is out of attempts"
            if not operation.live or not self._breakpoints.check("attempts", unit, what, operation.context):
                return 0
            self._unit_is_waiting = True
            try:
                await self._pausing.admit(operation)
            finally:
                self._unit_is_waiting = False
            granted, self._granted = self._granted, None
            if granted is None:
                return 0
            operation.record(ev.AttemptsGranted(attempts=granted.attempts, **echo(granted)))
            return granted.attempts

    def grant(self, command: cmd.Grant) -> None:
        if not self._unit_is_waiting:
            raise RefusedError("No unit is waiting for more attempts. Set the breakpoint `attempts` to catch one.")
        self._granted = command
        self._pausing.resume(cmd.Resume())
