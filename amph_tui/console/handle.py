"""What a screen holds of the run: its state to read, and a way to send it commands."""

from __future__ import annotations

import asyncio
import uuid
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, cast

from textual.widget import Widget

if TYPE_CHECKING:
    from amph_tui.console.app import ConsoleApp
    from amph_tui.console.screens.run import RunScreen
    from amph_tui.protocol.commands import Command
    from amph_tui.protocol.events import Event
    from amph_tui.protocol.link import RunLink
    from amph_tui.state.run_state import RunState


class RunHandle:
    def __init__(self, screen: RunScreen) -> None:
        self.screen = screen
        self.begun = False
        """Whether there is anything to draw. The first frame comes before that, and before pydantic is imported."""
        self.past: RunState | None = None
        """An earlier state that the panes show instead."""
        self.ended = False
        """Whether the link has delivered its last event."""
        self._answers: dict[str | int, asyncio.Future[Event]] = {}
        self._listeners: list[tuple[Widget, Callable[[], object]]] = []

    @cached_property
    def state(self) -> RunState:
        """The run as it is now."""
        from amph_tui.state.run_state import RunState

        return RunState()

    @property
    def app(self) -> ConsoleApp:
        return cast("ConsoleApp", self.screen.app)

    @property
    def link(self) -> RunLink | None:
        """None while the run is being opened, or if it could not be."""
        return self.screen.feed.link

    @property
    def live(self) -> bool:
        """Whether commands reach the run."""
        return self.link is not None and self.link.live and not self.ended

    @property
    def why_not_live(self) -> str:
        key, status = self.app.key_name, self.screen.status
        if not self.state.started:
            return "The run has not begun."
        verb = "follows it up" if status == "finished" else "resumes it"
        carry_on = "" if status == "stopped" else f"{key('continue')} {verb}, "
        return f"Nothing is working on this run: {carry_on}{key('fork')} forks it."

    def needs_live(self) -> bool:
        """Like `live`, and tells the operator if it is not."""
        if not self.live:
            self.app.notify(self.why_not_live, severity="warning")
        return self.live

    @property
    def shown(self) -> RunState:
        return self.past or self.state

    @property
    def selected_step(self) -> int | None:
        """The index in `shown.history` under the history's cursor. None while that follows the newest entry."""
        return self.screen.history.selected_step

    def select_step(self, index: int) -> None:
        self.screen.history.select_step(index)

    def select_call(self, call: str) -> None:
        self.screen.tools.select_call(call)

    def show(self, past: RunState | None) -> None:
        """Show another state in the four panes. None goes back to the present."""
        self.past = past
        self.screen.draw()

    def send(self, command: Command) -> None:
        """Send and carry on. A refusal is shown as a notice."""
        if self.needs_live() and self.link:
            self.link.send(command)

    async def ask(self, command: Command) -> Event:
        """The event that answers a command, once `state` has it: a `CommandRefused` if it failed or the run ended.

        The answer can take as long as a tool does, so wait for it in a worker, not in a message handler.
        """
        if not (self.link and self.live):
            return _refused(self.why_not_live)
        name = uuid.uuid4().hex[:12]  # another console may be asking too
        answer = self._answers[name] = asyncio.Future["Event"]()
        self.link.send(command.model_copy(update={"id": name}))
        try:
            return await answer
        finally:
            del self._answers[name]

    async def refusal(self, command: Command) -> str | None:
        """Like `ask`, where all that matters is why it was refused."""
        answer = await self.ask(command)
        return _why_refused(answer)

    def listen(self, owner: Widget, changed: Callable[[], object]) -> None:
        """Call `changed` after each frame's events, for as long as `owner` is mounted."""
        self._listeners.append((owner, changed))

    def fold(self, events: Sequence[Event]) -> None:
        if not self.begun and self.screen.feed.skipped:
            self.state = self.screen.feed.skipped
        self.begun = True
        for event in events:
            self.state.apply(event)
            if event.id is not None and (answer := self._answers.get(event.id)) and not answer.done():
                answer.set_result(event)
            elif event.id is None and event.time >= self.screen.opened_at and (reason := _why_refused(event)):
                self.app.notify(reason, severity="warning")

    def end(self) -> None:
        self.begun = self.ended = True
        for answer in self._answers.values():
            if not answer.done():
                answer.set_result(_refused("The run ended before it could answer."))

    def tell_listeners(self) -> None:
        self._listeners = [(owner, changed) for owner, changed in self._listeners if owner.is_attached]
        for _, changed in list(self._listeners):
            changed()


def _refused(reason: str) -> Event:
    from amph_tui.protocol.events import CommandRefused

    return CommandRefused(reason=reason)


def _why_refused(event: Event) -> str | None:
    return getattr(event, "reason", None) if event.type == "command_refused" else None
