"""What the panes and dialogs share of the run in view: its state, the selection, and a way to send it commands."""

from __future__ import annotations

import asyncio
import uuid
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from textual.screen import ModalScreen
from textual.widget import Widget

from amph_tui.config.folders import workspace_copy
from amph_tui.config.options import GoalNeededError
from amph_tui.console.base_app import BaseApp
from amph_tui.console.feed import Feed

if TYPE_CHECKING:
    from amph_tui.protocol.commands import Command
    from amph_tui.protocol.events import Event
    from amph_tui.protocol.link import RunLink
    from amph_tui.state.run_state import RunState
    from amph_tui.state.views import CallView


class RunHandle:
    def __init__(self, app: BaseApp, feed: Feed, on_change: Callable[[], object]) -> None:
        """`on_change` is called when the operator, rather than an event, changes what should be on screen."""
        self.app, self.feed, self._on_change = app, feed, on_change
        self.opened_at = app.clock()
        self.begun = False
        """Whether there is a state to draw. The first frame is painted earlier, before pydantic is imported."""
        self.past: RunState | None = None
        """An earlier state that the panes show instead of the present one."""
        self.ended = False
        """Whether the link has delivered its last event."""
        self.detached = False
        """Whether the operator has left the run going in the background."""
        self.pause_requested = False
        """Whether a pause has been sent that the run has not reached yet."""
        self.warnings_read = 0
        self.output_size = self.output_read = 0
        self.edited_sources: list[str] = []
        """The agent's files that have changed since the run loaded them."""
        self.selected_step: int | None = None
        """The index in `shown.history` under the history's cursor. None while that follows the newest entry."""
        self._viewed_before_pause: int | None = None
        self._answers: dict[str | int, asyncio.Future[Event]] = {}
        self._listeners: list[tuple[Widget, Callable[[], object]]] = []

    @cached_property
    def state(self) -> RunState:
        """The run as it is now."""
        from amph_tui.state.run_state import RunState

        return RunState(viewed=0)

    @property
    def link(self) -> RunLink | None:
        """None while the run is being opened, or if it could not be."""
        return self.feed.link

    @property
    def live(self) -> bool:
        """Whether commands reach the run."""
        return self.link is not None and self.link.live and not self.ended

    @property
    def opening(self) -> GoalNeededError | None:
        """Set if there is no run yet, because the agent waits for its first goal."""
        return self.feed.error if isinstance(self.feed.error, GoalNeededError) else None

    @property
    def converses(self) -> bool:
        """Whether the run goes on with what is typed in the input line."""
        is_ours = self.live and self.link is not None and self.link.owned
        return is_ours and bool(self.state.origin.get("conversation"))

    @property
    def workspace(self) -> Path:
        if self.opening:
            return self.opening.workspace
        origin = self.state.origin
        if origin.get("trial"):
            return workspace_copy(self.state.run)
        return Path(str(origin.get("project") or self.app.client.project), str(origin.get("workspace", ".")))

    @property
    def has_new_output(self) -> bool:
        return self.output_size > self.output_read

    @property
    def running_calls(self) -> list[CallView]:
        return [call for call in self.state.open_calls.values() if call.state == "running"] if self.live else []

    @property
    def status(self) -> str:
        """The state's status, corrected by what only this console knows."""
        state = self.state
        if self.ended and self.opening:
            return "waiting"
        if self.ended:
            return "failed" if self.feed.error else state.finished.status if state.finished else "crashed"
        if state.finished and self.link and self.link.owned and state.finished.time < self.opened_at:
            return "starting"  # The run is being resumed, and this ending is from the previous process.
        return "pausing" if self.pause_requested and state.status == "running" else state.status

    @property
    def ticking(self) -> bool:
        """Whether a clock on the screen is counting. While none is, no timer runs."""
        state = self.state
        busy = state.retry is not None or any(call.state == "running" for call in state.open_calls.values())
        return self.live and not state.finished and (busy or state.status == "running")

    @property
    def held(self) -> list[CallView]:
        """The held calls that the operator can decide now."""
        finished = self.state.finished
        return self.state.held if self.live and not self.past and (not finished or finished.status == "parked") else []

    @property
    def why_not_live(self) -> str:
        key, status = self.app.key_name, self.status
        if not self.state.started:
            return "The run has not begun."
        verb = "follows it up" if status == "finished" else "resumes it"
        continue_hint = "" if status == "stopped" else f"{key('continue')} {verb}, "
        return f"Nothing is working on this run: {continue_hint}{key('fork')} forks it."

    def needs_live(self) -> bool:
        """Return `live`, and tell the operator why if it is False."""
        if not self.live:
            self.app.notify(self.why_not_live, severity="warning")
        return self.live

    @property
    def shown(self) -> RunState:
        return self.past or self.state

    def show(self, past: RunState | None) -> None:
        """Show an earlier state in the panes. None goes back to the present."""
        self.past = past
        if past:
            past.viewed = self.state.viewed
        self._on_change()

    def view(self, context: int) -> None:
        """Have the panes, the editor and the inspector turn to another agent."""
        self.state.viewed, self._viewed_before_pause = context, None
        self.show(self.past)

    def set_pause_requested(self, asked: bool) -> None:
        self.pause_requested = asked
        self._on_change()

    def send(self, command: Command) -> None:
        """Send a command without waiting. A refusal is shown as a notice."""
        if self.needs_live() and self.link:
            self.link.send(command)

    async def ask(self, command: Command) -> Event:
        """Send a command, and return the event that answers it once `state` includes that event.

        The answer is a `CommandRefused` if the command failed or the run ended. It can take as long as a tool does, so
        await it in a Textual worker and not in a message handler.
        """
        if not (self.link and self.live):
            return _refused(self.why_not_live)
        name = command.id or uuid.uuid4().hex[:12]  # It is random, since another console may be sending commands too.
        answer = self._answers[name] = asyncio.Future["Event"]()
        self.link.send(command.model_copy(update={"id": name}))
        try:
            return await answer
        finally:
            del self._answers[name]

    async def refusal(self, command: Command) -> str | None:
        """Send a command and wait. Return the reason if it is refused, and otherwise None."""
        answer = await self.ask(command)
        return _why_refused(answer)

    def listen(self, owner: Widget, changed: Callable[[], object]) -> None:
        """Call `changed` after each frame's events, for as long as `owner` is mounted."""
        self._listeners.append((owner, changed))

    def reduce(self, events: Sequence[Event]) -> None:
        if not self.begun and self.feed.initial_state:
            self.state = self.feed.initial_state
            self.state.viewed = 0
        self.begun = True
        for event in events:
            self.state.apply(event)
            if event.type == "paused":
                self.pause_requested = False
            if event.type in ("paused", "resumed", "run_resumed"):
                self._follow_pause()
            if event.id is not None and (answer := self._answers.get(event.id)) and not answer.done():
                answer.set_result(event)
            elif event.id is None and event.time >= self.opened_at and (reason := _why_refused(event)):
                self.app.notify(reason, severity="warning")

    def _follow_pause(self) -> None:
        """Turn to the agent that a pause is about, and back once the run goes on. An open dialog keeps its agent."""
        state, before = self.state, self._viewed_before_pause
        if isinstance(self.app.screen, ModalScreen):
            return
        if state.paused and state.paused.context is not None:
            self._viewed_before_pause = state.viewed if before is None else before
            state.viewed = state.paused.context
        elif not state.paused and before is not None:
            state.viewed, self._viewed_before_pause = before, None

    def end(self) -> None:
        self.begun = self.ended = True
        for answer in self._answers.values():
            if not answer.done():
                answer.set_result(_refused("The run ended before it could answer."))

    def call_listeners(self) -> None:
        self._listeners = [(owner, changed) for owner, changed in self._listeners if owner.is_attached]
        for _, changed in list(self._listeners):
            changed()


def _refused(reason: str) -> Event:
    from amph_tui.protocol.events import CommandRefused

    return CommandRefused(reason=reason)


def _why_refused(event: Event) -> str | None:
    return getattr(event, "reason", None) if event.type == "command_refused" else None
