"""Drive the real console, on the real engine, with a clock that stands still."""

import asyncio
import contextlib
import threading
from pathlib import Path

import pytest
from textual import events

from amph_tui.client import RunClient
from amph_tui.config.folders import data_folder
from amph_tui.console.app import ConsoleApp
from amph_tui.protocol import events as ev
from amph_tui.protocol.controls import Controls

EPOCH = 1_800_000_000.0
SIZES = [(80, 24), (140, 40)]
both_sizes = pytest.mark.parametrize("size", SIZES, ids=["80x24", "140x40"])


class Clock:
    def __init__(self):
        self.now = EPOCH

    def __call__(self):
        return self.now


def with_fixed_times(event):
    """A copy of the event with a fixed time and duration, so that it is the same in every test run."""
    fixed = {"time": EPOCH}
    if isinstance(event, ev.ToolFinished | ev.ModelReplied):
        fixed["seconds"] = 0.012
    return event.model_copy(update=fixed)


class AgentLink:
    """A real agent on the real engine, with no store. `setup` and `keywords` go to `make_seam` and `arun`."""

    owned = True

    def __init__(self, agent, *, paused=False, controls=None, setup=None, **keywords):
        from tests.rig import make_seam

        self.run, self.live, self.events = "run-1", True, []
        self.agent, self._keywords = agent, keywords
        given = {"attended": True, "pause_on_budget": True, "controls": controls or Controls()} | (setup or {})
        self.seam = make_seam(run=self.run, listeners=[self._record], paused=paused, **given)

    def _record(self, event):
        self.events.append(event)
        self._deliver([with_fixed_times(event)])

    def follow(self, deliver):
        from amph_tui.engine.running import run_agent

        self._deliver = deliver
        try:
            asyncio.run(run_agent(self.agent, self.seam, **self._keywords))
        finally:
            self.live = False

    def send(self, command):
        self.seam.send(command)

    def close(self):
        self.seam.interrupt()


class FakeLink:
    """Hand-made events, for states that are hard to reach. `answer(command)` may return events in reply."""

    def __init__(self, events=(), *, live=True, owned=True, answer=None):
        self.run, self.live, self.owned = "run-1", live, owned
        self.sent, self.events = [], []
        self._answer, self._closed = answer, False
        self._changed = threading.Condition()
        self.emit(*events)

    def emit(self, *events):
        with self._changed:
            for event in events:
                self.events.append(
                    with_fixed_times(event).model_copy(update={"run": self.run, "seq": len(self.events) + 1})
                )
            self._changed.notify_all()

    def follow(self, deliver):
        done = 0
        while True:
            with self._changed:
                self._changed.wait_for(lambda done=done: len(self.events) > done or self._closed or not self.live)
                new_events = self.events[done:]
            deliver(new_events)
            done += len(new_events)
            if self._closed or not self.live or isinstance(new_events[-1], ev.RunFinished):
                self.live = False
                return

    def send(self, command):
        self.sent.append(command)
        replies = self._answer(command) if self._answer else None
        self.emit(*(event.model_copy(update={"id": command.id}) for event in replies or ()))

    def close(self):
        with self._changed:
            self._closed = True
            self._changed.notify_all()


def make_app(link=None, *, client=None, project=None, first_launch=False, **options):
    """`link` is a link, a function that opens one, or None for the launcher."""
    if not first_launch:
        (data_folder() / "runs").mkdir(parents=True, exist_ok=True)
    first = link if link is None or callable(link) else lambda: link
    return ConsoleApp(client or RunClient(project or Path.home()), first, clock=Clock(), **options)


class Operator:
    """A person at the console."""

    def __init__(self, pilot):
        self.pilot, self.app = pilot, pilot.app

    @property
    def run(self):
        return self.app.run_screen.run

    @property
    def state(self):
        return self.run.state

    @property
    def text(self):
        """What the terminal shows."""
        return "\n".join(strip.text for strip in self.app.screen._compositor.render_strips())

    @property
    def notices(self):
        return [notice.message for notice in self.app._notifications]

    async def until(self, condition):
        """Wait for `condition()`, and for the screen to have caught up."""
        try:
            async with asyncio.timeout(30):
                while not condition():
                    assert not self.app.return_code, "The console crashed."
                    await self.pilot.pause(0.005)
        except TimeoutError:
            raise AssertionError(f"It never happened. The screen:\n{self.text}") from None
        if self.app.run_screen and self.app.run_screen.frames.due:
            self.app.run_screen.frames.draw_now()
        await self.pilot.pause(0)
        await self.pilot.pause()

    async def sees(self, text):
        await self.until(lambda: text in self.text)

    async def reaches(self, status):
        """Wait until the state has this status. If the status is an ending, wait for the link to end too."""
        going = status in ("starting", "running", "paused", "waiting")
        await self.until(lambda: self.app.run_screen and self.state.status == status and (going or self.run.ended))

    async def press(self, *keys):
        """Advance the clock a second before each key, so that a verdict is never ignored as too soon."""
        for key in keys:
            self.app.clock.now += 1
            await self.type([key])

    async def type(self, text):
        await self.pilot.press(*text)
        while not self.app.keyboard.idle:
            await asyncio.sleep(0.001)

    def burst(self, *keys):
        """Keys that arrive all at once, as over ssh."""
        self.app.clock.now += 1
        for key in keys:
            self.app.post_message(events.Key(key, key if len(key) == 1 else {"space": " "}.get(key)))

    async def replace(self, text):
        """Put text in the focused box, in place of what it holds."""
        self.app.focused.text = text
        await self.pilot.pause()


@contextlib.asynccontextmanager
async def console(link=None, *, size=(140, 40), **options):
    app = make_app(link, **options)
    try:
        async with app.run_test(size=size) as pilot:
            yield Operator(pilot)
    finally:
        await asyncio.to_thread(app.close_run)


def snapshot(snap_compare, link, size, script, **options):
    """Compare the screen with its stored picture, after `await script(operator)`."""
    app = make_app(link, **options)

    async def run_before(pilot):
        await script(Operator(pilot))
        app.clock.now = EPOCH
        if app.run_screen:
            app.run_screen.draw()
        await pilot.pause()

    try:
        return snap_compare(app, terminal_size=size, run_before=run_before)
    finally:
        app.close_run()
