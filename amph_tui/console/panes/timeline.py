"""The bar that moves the four panes through a run."""

from __future__ import annotations

import asyncio
import gc
from bisect import bisect_right
from typing import TYPE_CHECKING

from textual import events
from textual.content import Content
from textual.widget import Widget

from amph_tui.config.options import LaunchError
from amph_tui.console.feed import GC_FREEZE_EVENTS
from amph_tui.console.handle import RunHandle
from amph_tui.console.keys import bind
from amph_tui.console.widgets.text_box import whole_number
from amph_tui.formats.collector import collector_off
from amph_tui.formats.display import counted
from amph_tui.journal.errors import StoreError
from amph_tui.state.agent_tree import so_far, step_number, steps_in_order
from amph_tui.state.past_states import PastStates

if TYPE_CHECKING:
    from amph_tui.state.run_state import RunState


def steps_until(state: RunState, seq: int) -> int:
    """How many steps the run had, in all its histories, after the event `seq`."""
    return sum(bisect_right(history.steps, seq, key=lambda step: step.seq) for history in state.histories.values())


class Timeline(Widget, can_focus=True):
    """A position is a number of completed steps. One more than the total means the present."""

    DEFAULT_CSS = """
    Timeline { height: 1; padding: 0 1; background: $surface; text-wrap: nowrap; }
    Timeline:focus { background: $selection; }
    Timeline:focus:nocolor { text-style: reverse; }
    """
    ALLOW_SELECT = False
    BINDINGS = [
        bind("collapse", "move(-1)"),
        bind("expand", "move(1)"),
        bind("top"),
        bind("bottom"),
        bind("detail", "ask"),
        ("pageup", "leap(-1)"),
        ("pagedown", "leap(1)"),
    ]

    def __init__(self, run: RunHandle) -> None:
        super().__init__()
        self.run = run
        self._past_states = PastStates()
        self._reading = False
        self._wanted: int | None = None
        """Where to go once the journal has been read."""
        self._failures: list[int] = []
        self._scanned: dict[int, int] = {}
        self._track = range(0)
        self._drawn: object = None

    def on_mount(self) -> None:
        self.run.listen(self, self.draw)

    def open(self) -> None:
        """Take the focus, and go to the step that is selected in the history."""
        self.call_after_refresh(self.focus)
        self.read_journal()
        if (selected := self.run.selected_step) is not None:
            self.go(steps_until(self.run.state, self.run.shown.history.steps[selected].seq))

    def close(self) -> None:
        self.go(self.present)
        self.display = False

    @property
    def present(self) -> int:
        return self.run.state.steps + 1

    @property
    def position(self) -> int:
        if self._wanted is not None:
            return self._wanted
        return self.run.past.steps if self.run.past else self.present

    def go(self, position: int) -> None:
        position = max(0, position)
        self._wanted = None
        if position >= self.present:
            self.run.show(None)
        elif self._reading or not (self._past_states.knows(position) or self._past_states.seq >= self.run.state.seq):
            self._wanted = position
            self.read_journal()
        else:
            self.run.show(self._past_states.after(position))
        self.draw()

    def read_journal(self) -> None:
        """Read the run's events from the store. The screen does not keep them, which saves memory on a long run."""
        if not self._reading:
            self._reading = True
            self.run_worker(self._read())

    async def _read(self) -> None:
        client, run = self.run.app.client, self.run.state.run

        def extend() -> None:
            with collector_off():
                self._past_states.extend(events := client.store.events(run, self._past_states.seq))
                if len(events) >= GC_FREEZE_EVENTS:  # Otherwise a collection would scan them all and delay keys.
                    gc.freeze()

        try:
            await asyncio.to_thread(extend)
        except (LaunchError, StoreError) as error:
            self.run.app.notify(f"The run's past cannot be read. {error}", severity="error")
        else:
            if self._wanted is not None:
                self.run.show(self._past_states.after(self._wanted))
        self._reading, self._wanted = False, None
        self.draw()

    def draw(self) -> None:
        drawn = (self.position, self.present, len(self.run.state.edits), self._wanted)
        if self.display and drawn != self._drawn:
            self._drawn = drawn
            self.refresh()

    def render(self) -> Content:
        position, total, key = self.position, self.run.state.steps, self.run.app.key_name
        label = f"now, {counted(total, 'step')}" if position > total else f"after {position:,} of {total:,}"
        if is_nested := len(self.run.state.histories) > 1:
            label = f"after {so_far(self.run.past)}" if self.run.past else "now"
        label = ("reading…" if self._wanted is not None else label).ljust(2 * len(f"{total:,}") + 12 + 5 * is_nested)
        keys = [(f"{key('earlier')} {key('later')}", "move"), (key("timeline"), "hide")]
        if self.has_focus:
            keys = [(f"{key('earlier')} {key('later')}", "move"), (key("detail"), "go to")]
        hints = Content("").join(Content.assemble("  ", (k, "bold $primary"), (f" {say}", "$muted")) for k, say in keys)
        self._track = range(len(label), max(len(label) + 2, self.size.width - max(23, hints.cell_length)))
        here = self._cell(position)
        cells = [("━", "$accent") if cell < here else ("─", "$muted") for cell in range(len(self._track))]
        for at in self._failed_steps():
            cells[self._cell(at)] = ("✗", "$error")
        for edit in self.run.state.edits:
            cells[self._cell(steps_until(self.run.state, edit.event.seq) + 1)] = ("✎", "$operator")
        cells[here] = ("●", "bold $accent")
        return Content.assemble((label, "bold" if position <= total else ""), *cells, hints)

    def _cell(self, position: int) -> int:
        return round(min(position, self.present) * (len(self._track) - 1) / self.present)

    def _failed_steps(self) -> list[int]:
        state = self.run.state
        for number, history in state.histories.items():
            for step in history.steps[self._scanned.get(number, 0) :]:
                if step.failed:
                    self._failures.append(steps_until(state, step.seq))
            self._scanned[number] = len(history.steps)
        return self._failures

    def action_move(self, by: int) -> None:
        self.go(self.position + by)

    def action_leap(self, direction: int) -> None:
        self.action_move(direction * max(5, self.present // 20))

    def action_top(self) -> None:
        self.go(0)

    def action_bottom(self) -> None:
        self.go(self.present)

    def action_ask(self) -> None:
        from amph_tui.console.dialogs.ask import AskText

        async def submit(text: str) -> str | None:
            state, wanted = self.run.state, str(whole_number(text) or text.strip())
            steps = state.histories[0].steps
            found = (step for number, step in steps_in_order(state) if step_number(state, number, step.index) == wanted)
            if (step := next(found, None)) is None:
                return f"Give a step from 0 to {len(steps) - 1:,}." if steps else "The run has no steps yet."
            self.go(steps_until(state, step.seq))
            return None

        about = "The panes show the run just after that step."
        self.app.push_screen(AskText("Go to step", about, verb="go", submit=submit))

    def on_mouse_down(self, event: events.MouseDown) -> None:
        if event.x - self.gutter.left in self._track:
            self.capture_mouse()
            self._seek(event.x)

    def on_mouse_move(self, event: events.MouseMove) -> None:
        if self.app.mouse_captured is self:
            self._seek(event.x)

    def on_mouse_up(self) -> None:
        self.release_mouse()

    def _seek(self, x: int) -> None:
        position = round((x - self.gutter.left - self._track.start) * self.present / (len(self._track) - 1))
        if position != self.position:
            self.go(position)
