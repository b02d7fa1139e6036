"""The run screen: a worker turns the run's events into messages, and the panes draw the state they fold into."""

from __future__ import annotations

import asyncio
import gc
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical
from textual.message import Message
from textual.screen import Screen
from textual.timer import Timer
from textual.widget import Widget

from amph_tui.config.options import ConsentNeededError
from amph_tui.console.actions import MODULE_OF, perform
from amph_tui.console.feed import Feed
from amph_tui.console.handle import RunHandle
from amph_tui.console.keys import bind
from amph_tui.console.panes.card import Card
from amph_tui.console.panes.goal import GoalPane
from amph_tui.console.panes.history import HistoryPane
from amph_tui.console.panes.outcome import Outcome
from amph_tui.console.panes.pane import Pane
from amph_tui.console.panes.skills import SkillsPane
from amph_tui.console.panes.status import Banner, StatusBar
from amph_tui.console.panes.tools import ToolLog
from amph_tui.console.panes.window import LatestPrompt
from amph_tui.console.widgets.hints import Hint, Hints

if TYPE_CHECKING:
    from amph_tui.protocol.events import Event
    from amph_tui.protocol.link import RunLink

FRAME_SECONDS = 1 / 30
SLOWEST_FRAME_SECONDS = 0.5
SETTLING_EVENTS = 3000
REST_PER_WORK = 5
"""The screen shares an interpreter with the run, so it draws less often when drawing costs more."""

_UNBOUND = ("open_card", "answer", "runs")


class RunScreen(Screen[None]):
    CSS_PATH = "run.tcss"
    AUTO_FOCUS = "#history"
    BINDINGS = [
        *(bind(action, f"perform('{action}')") for action in MODULE_OF if action not in _UNBOUND),
        *(bind(f"pane_{pane}", f"go_to('{pane}')") for pane in ("goal", "history", "skills", "tools")),
        bind("approve"),
        bind("next_call", "turn_card(1)"),
        bind("previous_call", "turn_card(-1)"),
        bind("maximize", "zoom"),
        bind("cancel", "back"),
    ]

    @dataclass
    class EventsArrived(Message, bubble=False):
        events: list[Event]
        folded: asyncio.Event = field(default_factory=asyncio.Event)

    def __init__(self, opener: Callable[[], RunLink], opened_at: float) -> None:
        super().__init__()
        self.opener, self.opened_at = opener, opened_at
        self.feed, self.run, self.prompt = Feed(opener), RunHandle(self), LatestPrompt()
        self.goal, self.history = GoalPane(self.run, id="goal"), HistoryPane(self.run, id="history")
        self.skills, self.tools = SkillsPane(self.run, id="skills"), ToolLog(self.run, id="tools")
        self.panes, self.card = Horizontal(id="panes"), Card(self.run)
        self.pause_asked = False
        self.warnings_read = 0
        self.outcome: Outcome | None = None
        self._bar, self._banner, self._hints = (
            StatusBar(self.run),
            Banner(self.run),
            Hints(["help", "quit"], keep=2, id="keys"),
        )
        self._zoomed: Widget | None = None
        self._tick: Timer | None = None
        self.frame_due: Timer | None = None
        self._frame_at = self._cpu_at_frame = 0.0
        self._unsettled = 0
        self._rung_for: set[str] = set()
        self._questions_shown: set[str] = set()

    def compose(self) -> ComposeResult:
        yield self._bar
        yield Vertical(id="timeline-slot")
        with self.panes:
            yield Vertical(self.goal, self.history, id="left")
            yield Vertical(self.skills, self.tools, id="right")
        yield from (self.card, self._banner, self._hints)

    def on_mount(self) -> None:
        self.call_after_refresh(lambda: self.run_worker(self._follow(), name="run"))

    def on_unmount(self) -> None:
        self.feed.close()
        self.run.end()
        gc.unfreeze()

    async def _follow(self) -> None:
        """One batch is on its way at a time, so a key never waits behind more than a frame of events."""
        self.feed.start()
        while (events := await self.feed.take()) is not None:
            self.post_message(message := self.EventsArrived(events))
            await message.folded.wait()
            await asyncio.sleep(0 if self.feed.catching_up else FRAME_SECONDS)
        if isinstance(self.feed.error, ConsentNeededError):
            from amph_tui.console.screens.consent import ask_consent

            if await ask_consent(self.run.app, self.feed.error.consent):
                self.run.app.show_run(self.opener)
                return
        self.run.end()
        self.outcome = Outcome(self.run, self.feed.error)
        self._zoom(None)
        await self.mount(self.outcome, before=self._banner)
        if self.history.following and self.tools.following:
            self.outcome.focus()
        self._next_frame()
        if self.run.link and not self.run.link.owned and self.run.state.steps and not self.feed.was_live:
            self.action_perform("timeline")

    def on_run_screen_events_arrived(self, message: EventsArrived) -> None:
        self.run.fold(message.events)
        self.pause_asked = self.pause_asked and not any(event.type == "paused" for event in message.events)
        message.folded.set()
        self._spare_the_collector(len(message.events))
        rest = min(SLOWEST_FRAME_SECONDS, REST_PER_WORK * (time.thread_time() - self._cpu_at_frame))
        wait = self._frame_at + (SLOWEST_FRAME_SECONDS if self.feed.catching_up else rest) - time.monotonic()
        if wait <= 0 or (self.status != "running" and not self.feed.catching_up):
            self._next_frame()
        elif self.frame_due is None:
            self.frame_due = self.set_timer(wait, self._next_frame)

    def _spare_the_collector(self, events: int) -> None:
        """A full collection walks all of a long run's state while keys wait, so what has settled is set aside."""
        self._unsettled += events
        if self._unsettled >= SETTLING_EVENTS:
            if not self.feed.catching_up:
                gc.collect()
            gc.freeze()
            self._unsettled = 0

    def _next_frame(self) -> None:
        if self.frame_due:
            self.frame_due.stop()
        self.frame_due, self._frame_at, self._cpu_at_frame = None, time.monotonic(), time.thread_time()
        if not (self._tick and self._behind_a_dialog):
            self.draw()
        self.run.tell_listeners()

    def _each_second(self) -> None:
        if not (self._behind_a_dialog and time.monotonic() - self.run.app.last_key_at < 1):
            self.draw()

    @property
    def _behind_a_dialog(self) -> bool:
        """Any change there paints the whole terminal, so a busy run is drawn once a second, and not between keys."""
        return not self.is_active and self.status == "running"

    def _compositor_refresh(self) -> None:
        super()._compositor_refresh()
        if not self.is_active:  # Textual leaves this set, and would paint the whole terminal after every message
            self._repaint_required = False

    def on_screen_resume(self) -> None:
        self.refresh()
        self.draw()

    def on_resize(self) -> None:
        self.draw()

    @property
    def status(self) -> str:
        run, state = self.run, self.run.state
        if run.ended:
            return "failed" if self.feed.error else state.finished.status if state.finished else "crashed"
        if state.finished and run.link and run.link.owned and state.finished.time < self.opened_at:
            return "starting"  # a resume, whose past ends as the last process left it
        return "pausing" if self.pause_asked and state.status == "running" else state.status

    @property
    def ticking(self) -> bool:
        """Whether time passes on the screen. While it does not, no timer runs."""
        state = self.run.state
        busy = state.retry is not None or any(call.state == "running" for call in state.open_calls.values())
        return self.run.live and not state.finished and (busy or state.status == "running")

    def draw(self) -> None:
        if not self.run.begun:
            return
        had_card, card_had_focus = self.card.display, self.card.view.has_focus
        for pane in (self.goal, self.history, self.skills, self.tools):
            pane.rebuild()
        for part in (self._bar, self._banner, self.card):
            part.draw()
        if self.card.display and not had_card and self.history.following and self.tools.following:
            self.set_focus(self.card.view)
        elif card_had_focus and not self.card.display:
            self.set_focus(self._zoomed or self.history)
        if self.outcome:
            if self.run.past and self.outcome.has_focus:
                self._zoom(None)
                self.set_focus(self.history)
            self.outcome.display = self.run.past is None
        self._hints.show([*self._useful_keys(), "help", "quit"])
        if not self.feed.catching_up:
            self._call_for_attention()
        if self.ticking and self._tick is None:
            self._tick = self.set_interval(1, self._each_second)
        elif self._tick and not self.ticking:
            self._tick.stop()
            self._tick = None

    def _useful_keys(self) -> list[Hint]:
        state, status = self.run.state, self.status
        if self.run.past:
            return ["earlier", "later", "fork", "prompt", ("cancel", "back to the present")]
        if not self.run.ended:
            pause = ("pause", "resume" if state.paused or self.pause_asked else "pause")
            note = ("note", "answer" if state.questions else "note")
            return [pause, "step", "edit", note, "rehearsal", "prompt", "breakpoints", "search", "maximize", "palette"]
        if not state.started:
            return ["launcher"]
        carry_on = {"finished": "follow up", "failed": "retry", "stopped": ""}.get(status, "resume")
        first: list[Hint] = [("continue", carry_on)] if carry_on else []
        if status == "failed" and state.model:
            first.append(("model", "change model"))
        return [*first, "fork", "timeline", "prompt", "launcher", "search", "diff", "maximize", "palette"]

    def _call_for_attention(self) -> None:
        state, app = self.run.state, self.run.app
        questions = list(state.questions) if self.run.live and self.status in ("waiting", "parked") else []
        waiting = {f"{call.call} {call.state}" for call in self.card.held} | set(questions)
        if waiting - self._rung_for:
            app.bell()
        self._rung_for = waiting
        agent = state.started.agent if state.started else ""
        app.set_terminal_title(f"● {agent} waits for you" if waiting else f"{agent} {self.status}")
        if questions and questions[0] not in self._questions_shown and self.is_active and not self.run.past:
            self._questions_shown.add(questions[0])
            self.action_perform("answer")

    def action_perform(self, action: str) -> None:
        perform(self.app, action, self.run)

    def action_approve(self) -> None:
        if call := self.card.ready():
            self.run_worker(self.card.approve(call))

    def action_turn_card(self, by: int) -> None:
        self.card.turn(by)

    def action_go_to(self, pane: str) -> None:
        target = self.query_one(f"#{pane}")
        if self._zoomed:
            self._zoom(target)
        target.focus()

    def action_zoom(self) -> None:
        if self.card.view.has_focus and not self._zoomed:
            self.action_perform("open_card")
        else:
            self._zoom(None if self._zoomed or not isinstance(self.focused, Pane | Outcome) else self.focused)

    def _zoom(self, target: Widget | None) -> None:
        """Unlike Textual's own maximising, this leaves the status bar and a held call's card in view."""
        self._zoomed = target
        for widget in [self.panes, *self.panes.query("Vertical, Pane")]:
            widget.display = target is None or widget in target.ancestors_with_self
        for widget in self.query("Pane, Outcome"):
            widget.set_class(widget is target, "-zoomed")

    def action_back(self) -> None:
        if self._zoomed:
            self._zoom(None)
        elif self.run.past:
            self.run.show(None)
        else:
            self.history.action_bottom()
            self.tools.action_bottom()
