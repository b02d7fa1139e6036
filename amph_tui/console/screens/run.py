"""The run screen. It reduces the run's events into a state, and has the panes draw that state."""

from __future__ import annotations

import asyncio
import gc
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from textual import events, getters, on
from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical
from textual.message import Message
from textual.screen import Screen
from textual.timer import Timer
from textual.widget import AwaitMount, Widget

from amph_tui.config.options import ConsentNeededError
from amph_tui.console.actions import KEY_IDS, perform
from amph_tui.console.alerts import Alerts
from amph_tui.console.base_app import BaseApp
from amph_tui.console.feed import Feed
from amph_tui.console.frames import FRAME_SECONDS, Frames
from amph_tui.console.handle import RunHandle
from amph_tui.console.keys import KEYS, bind
from amph_tui.console.messages import ShowRun
from amph_tui.console.panes.banner import Banner
from amph_tui.console.panes.card import Card
from amph_tui.console.panes.goal import GoalPane
from amph_tui.console.panes.guide import Guide
from amph_tui.console.panes.history import HistoryPane
from amph_tui.console.panes.input_line import InputLine
from amph_tui.console.panes.key_hints import typing_keys, useful_keys
from amph_tui.console.panes.latest_prompt import LatestPrompt
from amph_tui.console.panes.outcome import RunOutcome
from amph_tui.console.panes.pane import Pane
from amph_tui.console.panes.skills import SkillsPane
from amph_tui.console.panes.status_bar import StatusBar
from amph_tui.console.panes.tools import ToolLog
from amph_tui.console.watching import watch_files
from amph_tui.console.widgets.hints import Hints

if TYPE_CHECKING:
    from amph_tui.console.panes.timeline import Timeline
    from amph_tui.protocol.events import Event
    from amph_tui.protocol.link import RunLink
    from amph_tui.state.views import CallView

_VERDICTS = ("approve", "always", "all_edits", "modify", "reject")


class RunScreen(Screen[None]):
    CSS_PATH = "run.tcss"
    AUTO_FOCUS = "#history"
    BINDINGS = [
        *(bind(key_id, f"perform('{key_id}')") for key_id in KEY_IDS),
        *(bind(key_id, f"go_to('{key_id.removeprefix('pane_')}')") for key_id in KEYS if key_id.startswith("pane_")),
        *(bind(key_id, f"decide('{key_id}')") for key_id in _VERDICTS),
        bind("decide_all"),
        bind("agents"),
        bind("parent_agent"),
        bind("next_lesson", "turn_lesson(1)"),
        bind("previous_lesson", "turn_lesson(-1)"),
        bind("timeline"),
        bind("earlier", "move_timeline(-1)"),
        bind("later", "move_timeline(1)"),
        bind("next_call", "cycle_card(1)"),
        bind("previous_call", "cycle_card(-1)"),
        bind("maximize", "zoom"),
        bind("cancel", "back"),
    ]

    app = getters.app(BaseApp)

    @dataclass
    class EventsArrived(Message, bubble=False):
        events: list[Event]
        reduced: asyncio.Event = field(default_factory=asyncio.Event)

    def __init__(self, opener: Callable[[], RunLink], *, converses: bool = False, guided: bool = False) -> None:
        super().__init__()
        self._feed = Feed(opener)
        self.run = run = RunHandle(self.app, self._feed, self.draw)
        prompt = LatestPrompt()
        self._columns = Horizontal(id="panes")
        self.goal = GoalPane(run, prompt, lambda: self._columns.size.height, id="goal")
        self.history = HistoryPane(run, prompt, id="history")
        self.skills, self.tools = SkillsPane(run, id="skills"), ToolLog(run, id="tools")
        self._left: list[Pane] = [self.goal, self.history]
        self._right: list[Pane] = [self.skills, self.tools]
        self.card = Card(run)
        self.outcome: RunOutcome | None = None
        self._answered: Event | None = None
        self.line = InputLine(run)
        self.line.display = converses
        self._returns_to_line = False
        self._timeline: Timeline | None = None
        self._bar, self._banner = StatusBar(run), Banner(run)
        self._guide = Guide(run, is_shown=guided)
        self._hints = Hints(["help", "quit"], keep=2, id="keys")
        self._zoomed: Widget | None = None
        self._tick: Timer | None = None
        self.frames = Frames(self, self._draw_frame)
        self._alerts = Alerts(run)

    def compose(self) -> ComposeResult:
        yield self._bar
        yield Vertical(id="timeline-slot")
        with self._columns:
            yield Vertical(*self._left, id="left")
            yield Vertical(*self._right, id="right")
        yield from (self.card, self._banner, self._guide, self.line, self._hints)

    def on_mount(self) -> None:
        if self.line.display:
            self.set_focus(self.line.box)
        self.call_after_refresh(lambda: self.run_worker(self._follow(), name="run"))
        self.run_worker(watch_files(self.run, self.frames.draw_now))

    def on_unmount(self) -> None:
        self._feed.close()
        self.run.end()
        gc.unfreeze()

    async def _follow(self) -> None:
        """Post one list of events at a time, so that a key never waits behind more than one frame's events."""
        self._feed.start()
        while (arrived := await self._feed.take()) is not None:
            self.post_message(message := self.EventsArrived(arrived))
            await message.reduced.wait()
            await asyncio.sleep(0 if self._feed.catching_up else FRAME_SECONDS)
        if isinstance(self._feed.error, ConsentNeededError):
            from amph_tui.console.dialogs.consent import ask_consent

            if await ask_consent(self.app, self._feed.error.consent):
                self.post_message(ShowRun(self._feed.opener, converses=self.line.display))
                return
        self.run.end()
        if not self.is_attached:  # the console is quitting
            return
        if not self.run.opening:
            self._zoom(None)
            await self._show_outcome(outcome := RunOutcome(self.run, self._feed.error))
            if self.line.box.has_focus or (self.history.following and self.tools.following):
                self.set_focus(outcome)
        self.frames.draw_now()
        if self.run.link and not self.run.link.owned and self.run.state.steps and not self._feed.was_live:
            self.action_timeline()

    def _show_outcome(self, outcome: RunOutcome | None) -> AwaitMount:
        if self.outcome:
            if self._zoomed is self.outcome:
                self._zoom(None)
            self.outcome.remove()
        self.outcome = outcome
        return self.mount(*filter(None, [outcome]), before=self._banner)

    def on_run_screen_events_arrived(self, message: EventsArrived) -> None:
        self.run.reduce(message.events)
        message.reduced.set()
        is_running = self.run.status == "running"
        self.frames.after_events(len(message.events), is_running=is_running, catching_up=self._feed.catching_up)

    def _draw_frame(self) -> None:
        if not (self._tick and self._behind_a_dialog):
            self.draw()
        self.run.call_listeners()

    def _each_second(self) -> None:
        if not (self._behind_a_dialog and time.monotonic() - self.app.last_key_at < 1):
            self.draw()

    @property
    def _behind_a_dialog(self) -> bool:
        """A change behind a dialog repaints the whole terminal, so draw only once a second, and not during typing."""
        return not self.is_active and self.run.status == "running"

    def _compositor_refresh(self) -> None:
        super()._compositor_refresh()
        if not self.is_active:  # Textual leaves this set, and would repaint the terminal after every message.
            self._repaint_required = False

    def on_screen_resume(self) -> None:
        self.refresh()
        self.draw()

    def on_resize(self) -> None:
        self.draw()

    @property
    def busy(self) -> bool:
        return self.app.has_running_action

    def draw(self) -> None:
        if not self.run.begun:
            return
        had_card, card_had_focus = self.card.display, self.card.view.has_focus
        for pane in (*self._left, *self._right):
            pane.rebuild()
        self._guide.draw()
        self.card.is_put_aside = self._guide.pane is not None  # On a small screen it would hide what the caption means.
        for pane in (*self._left, *self._right):
            pane.set_class(pane.id == self._guide.pane, "-pointed-at")
        for part in (self._bar, self._banner, self.card):
            part.draw()
        if self._timeline:
            self._timeline.draw()
        self._draw_conversation()
        if self.card.display and not had_card and self.history.following and self.tools.following:
            if not self._is_typing:  # The next letter would be taken for a verdict.
                self._go_to_card()
        elif card_had_focus and not self.card.display:
            self.set_focus(
                self.line.box if self._returns_to_line and self.line.display else self._zoomed or self.history
            )
        if self.outcome:
            if self.run.past and self.outcome.has_focus:
                self._zoom(None)
                self.set_focus(self.history)
            self.outcome.display = self.run.past is None
        self._show_hints()
        if not self._feed.catching_up:
            self._alerts.update()
            if self.is_active and not self.run.past and self._alerts.take_question() and not self._is_typing:
                self.action_perform("answer")
        if self.run.ticking and self._tick is None:
            self._tick = self.set_interval(1, self._each_second)
        elif self._tick and not self.run.ticking:
            self._tick.stop()
            self._tick = None

    def _draw_conversation(self) -> None:
        run, was_shown = self.run, self.line.display
        if run.status == "starting" or self._feed.catching_up:
            return
        self.line.display = run.converses or run.opening is not None
        if self.line.display:
            self.line.draw()
        elif self.line.box.has_focus:
            self.set_focus(self.history)
        awaiting = run.state.awaiting if run.live else None
        is_new_answer = awaiting is not None and awaiting is not self._answered
        if awaiting is not self._answered and not run.ended:
            self._show_outcome(RunOutcome(run, None) if awaiting else None)
        self._answered = awaiting
        is_following = self.history.following and self.tools.following and not self._zoomed
        if self.line.display and is_following and (is_new_answer or not was_shown) and not run.held:
            self.set_focus(self.line.box)

    @property
    def _is_typing(self) -> bool:
        return self.line.box.has_focus and bool(self.line.box.text)

    def _go_to_card(self) -> None:
        self._returns_to_line = self.line.box.has_focus
        self.set_focus(self.card.view)

    def on_input_line_left(self, message: InputLine.Left) -> None:
        if self.card.display and not (message.has_sent and self._is_typing):
            self._go_to_card()
        elif not message.has_sent:
            self.set_focus(self._zoomed or self.history)

    def action_page_answer(self, by: int) -> None:
        if self.outcome:
            self.outcome.scroll_relative(y=by * max(1, self.outcome.size.height - 1), animate=False)

    @on(events.DescendantFocus)
    def _show_hints(self) -> None:
        # While letters are verdicts, a line that seems to take them would be a trap.
        self.line.set_class(self.card.display and not self.line.box.has_focus, "-away")
        if self.line.box.has_focus:
            self._hints.show(typing_keys(self.run))
        elif self.run.begun:
            self._hints.show([*useful_keys(self.run), "help", "quit"])

    def action_perform(self, key_id: str) -> None:
        if key_id in ("note", "continue") and self.line.display and not self.run.state.questions:
            self.set_focus(self.line.box)
            return
        if key_id in ("edit", "prompt") and self.card.call and self.card.view.has_focus:
            self.show_agent(self.card.call.context)
        perform(self.run, key_id)

    def show_agent(self, context: int) -> None:
        if context != self.run.shown.focus:
            self.run.view(context)

    def show_call(self, call: str) -> None:
        if not self.tools.select_call(call):
            self.show_agent(0)
            self.tools.select_call(call)

    def action_agents(self) -> None:
        from amph_tui.console.dialogs.agents import AgentTree

        if len(self.run.shown.contexts) > 1:
            self.app.push_screen(AgentTree(self.run))
        else:
            self.app.notify("No sub-agent has run.", timeout=3)

    def action_parent_agent(self) -> None:
        self.show_agent(self.run.shown.context.parent or 0)

    def decide(self, call: CallView, key_id: str) -> None:
        """Act on a key that was pressed on the full-screen card, unless the card has moved on to another call."""
        if self.card.call is not call:
            return
        if key_id in _VERDICTS:
            self.action_decide(key_id)
        else:
            self.action_perform(key_id)

    def action_decide(self, verdict: str) -> None:
        if (call := self.card.ready()) is None:
            return
        if verdict == "approve":
            self.run_worker(self.card.approve(call))
        else:
            from amph_tui.console.steering.verdicts import VERDICTS

            VERDICTS[verdict](self.run, call)

    def action_decide_all(self) -> None:
        from amph_tui.console.steering.verdicts import decide_all

        calls = [call for call in self.run.held if call.state == "held"]  # This leaves out unknown outcomes.
        if calls and self.card.ready():
            self.app.run_action_worker(decide_all(self.run, calls))

    @on(Card.Opened)
    def _open_card(self) -> None:
        from amph_tui.console.dialogs.full_card import FullCard

        if self.card.call:
            self.app.push_screen(FullCard(self.run, self.card.call))

    def action_timeline(self) -> None:
        if not self.run.state.started:
            return
        if self._timeline and self._timeline.display:
            self._timeline.close()
            if self._timeline.has_focus:
                self.history.focus()
        elif self._timeline or self._feed.was_live or not self.run.state.steps:
            self._show_timeline().open()
        else:  # A stored run has just been opened, so its journal is not read until the operator looks back.
            self._show_timeline()

    def action_move_timeline(self, by: int) -> None:
        if self.run.state.started:
            self._show_timeline().action_move(by)

    def _show_timeline(self) -> Timeline:
        if self._timeline is None:
            from amph_tui.console.panes.timeline import Timeline

            self._timeline = Timeline(self.run)
            self.query_one("#timeline-slot").mount(self._timeline)
        self._timeline.display = True
        return self._timeline

    def action_turn_lesson(self, by: int) -> None:
        self._guide.turn(by)
        self.draw()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "turn_lesson" or self._guide.display

    def action_cycle_card(self, by: int) -> None:
        self.card.cycle(by)

    def action_go_to(self, pane: str) -> None:
        target = self.query_one(f"#{pane}")
        if self._zoomed:
            self._zoom(target)
        target.focus()

    def action_zoom(self) -> None:
        if self.card.view.has_focus and not self._zoomed:
            self._open_card()
        else:
            self._zoom(None if self._zoomed or not isinstance(self.focused, Pane | RunOutcome) else self.focused)

    def _zoom(self, target: Widget | None) -> None:
        """Unlike Textual's own maximising, this leaves the status bar and a held call's card in view."""
        self._zoomed = target
        for widget in [self._columns, *self._columns.query("Vertical, Pane")]:
            widget.display = target is None or widget in target.ancestors_with_self
        for widget in self.query("Pane, RunOutcome"):
            widget.set_class(widget is target, "-zoomed")

    def action_back(self) -> None:
        if self._zoomed:
            self._zoom(None)
        elif self.run.past:
            self.run.show(None)
        elif self.history.following and self.tools.following:
            self.action_parent_agent()
        else:
            self.history.action_bottom()
            self.tools.action_bottom()
