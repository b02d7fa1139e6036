"""The goals that come after the first, and the wait for one in a conversation."""

from __future__ import annotations

from collections import deque
from collections.abc import Sequence

from amph_tui.protocol import commands as cmd
from amph_tui.protocol import events as ev
from amph_tui.protocol.stored_names import PlaceKind
from amph_tui.runtime.control.pausing import Pausing
from amph_tui.runtime.control.refusal import echo
from amph_tui.runtime.operation import Operations
from amph_tui.runtime.redacting import restore_event


class FollowUps:
    def __init__(self, past: Sequence[ev.Event], operations: Operations, pausing: Pausing, *, converses: bool) -> None:
        self._operations, self._pausing, self._converses = operations, pausing, converses
        self.is_awaited = False
        self._goals: deque[str] = deque()
        """Those that have been accepted, and that the agent has not started on yet."""
        for event in past:
            if isinstance(event, ev.Accepted) and event.goal:
                self._goals.append(restore_event(event, operations.recorder.redactor).goal or event.goal)
            elif isinstance(event, ev.FollowedUp) and self._goals:
                self._goals.popleft()

    def accept(self, command: cmd.FollowUp) -> None:
        self._goals.append(command.goal)
        self._operations.recorder.record(ev.Accepted(command="follow_up", goal=command.goal, **echo(command)))

    def end_conversation(self) -> None:
        self._converses = False

    async def next_goal(self, answer: str | None, reason: str) -> str | None:
        def is_over() -> bool:
            return bool(self._goals) or not (self._converses and self._pausing.operator_is_present)

        with self._operations.at(PlaceKind.FOLLOW_UP, "goes on", takes_edits=True) as operation:
            if isinstance(recorded := await operation.recorded(optional=True), ev.FollowedUp):
                return recorded.goal
            if operation.live and not is_over():
                self._operations.sync()
                self._operations.recorder.record(ev.FollowUpAwaited(answer=answer, reason=reason))
                self.is_awaited = True
                try:
                    await self._pausing.wait_until(operation, is_over, lambda: "")
                finally:
                    self.is_awaited = False
            if not (operation.live and self._goals):
                return None
            return operation.record(ev.FollowedUp(goal=self._goals.popleft(), answer=answer)).goal
