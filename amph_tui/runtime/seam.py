"""The one way between an agent's code and the world. It gates, records and replays what passes."""

from __future__ import annotations

import asyncio
import contextvars
from collections.abc import Awaitable, Callable, Coroutine, Mapping, Sequence
from typing import Any, NoReturn, TypeVar

from amph_tui.models.base import Model, caller
from amph_tui.protocol import events as ev
from amph_tui.protocol.commands import Command
from amph_tui.protocol.storage import LeaseLostError
from amph_tui.runtime.config import EventListener, RunConfig, Services
from amph_tui.runtime.control.breakpoints import Breakpoints
from amph_tui.runtime.control.editing import Editing
from amph_tui.runtime.control.operator import HANG_UP, Operator
from amph_tui.runtime.control.questions import Questions
from amph_tui.runtime.control.verdicts import Verdicts
from amph_tui.runtime.failures import RunError, describe
from amph_tui.runtime.mirror import HistoryNumbers, Subject
from amph_tui.runtime.model_calls import ModelCalls
from amph_tui.runtime.operation import Spot
from amph_tui.runtime.recorder import Recorder
from amph_tui.runtime.replay.matching import Replay, doing_of
from amph_tui.runtime.replay.places import Lane, current_lane, lane, name_tasks_at_birth
from amph_tui.runtime.replay.tape import load_tapes
from amph_tui.runtime.tool_calls import ToolCalls
from amph_tui.runtime.wiring import Wiring
from amph_tui.tools.spec import ToolSpec, gate

E = TypeVar("E", bound=ev.Event)
T = TypeVar("T")

_current: contextvars.ContextVar[Seam | None] = contextvars.ContextVar("seam", default=None)


def current_seam() -> Seam | None:
    seam = _current.get()
    return seam if seam and not seam.closed else None


class StoppedError(RunError):
    """A person's verdict has ended the run."""


class Seam:
    def __init__(self, config: RunConfig, services: Services, past: Sequence[ev.Event] = ()) -> None:
        own = {"past": past, "origin": dict(config.origin), "listeners": list(services.listeners), "warnings": []}
        self.wiring = Wiring(**vars(config) | vars(services) | own)  # type: ignore[arg-type]
        self.recorder = Recorder(self.wiring)
        self.state = self.recorder.state
        self.tapes = load_tapes(self.wiring.past)
        self.replay = Replay(self)
        self.operator = Operator(self)
        self.breakpoints = Breakpoints(self)
        self.editing = Editing(self)
        self.verdicts = Verdicts(self)
        self.models = ModelCalls(self)
        self.tools = ToolCalls(self)
        self.questions = Questions(self)
        self.histories = HistoryNumbers(self.state)
        self.subjects: dict[int, Subject] = {}
        self.spots: list[Spot] = []
        self.loop: asyncio.AbstractEventLoop | None = None
        self.is_live = False
        self.closed = False
        self.ending: ev.RunFinished | None = None
        """Set once the run is being halted. From then on, every operation is cancelled."""
        self.error: BaseException | None = None
        self._flush_is_due = False
        self._resumes = bool(self.wiring.past)
        self._fresh_fork = self._resumes and isinstance(self.wiring.past[-1], ev.RunForked)
        self._task: asyncio.Task[Any] | None = None

    # For the operator, from any thread.

    def send(self, command: Command) -> None:
        self.operator.post(command)

    def refuse(self, reason: str, command_id: str | int | None = None) -> None:
        self.operator.post(ev.CommandRefused(reason=reason, id=command_id))

    def hang_up(self) -> None:
        """No more commands will come, so the run parks when it needs a person."""
        self.operator.post(HANG_UP)

    def interrupt(self) -> None:
        self.operator.post(ev.RunFinished(status="interrupted"))

    def warn(self, text: str) -> None:
        if self.loop:
            self.record(ev.Warned(text=text))
        else:
            self.wiring.warnings = [*self.wiring.warnings, text]

    def offer_tools(self, tools: Mapping[str, ToolSpec]) -> None:
        self.wiring.late_tools.update(tools)

    @property
    def offered_tools(self) -> list[str]:
        return list(self.wiring.late_tools)

    def extend_origin(self, **facts: Any) -> None:
        self.wiring.origin.update(facts)

    def add_listener(self, listener: EventListener) -> None:
        self.wiring.listeners = [*self.wiring.listeners, listener]

    # For the engine.

    async def run(self, started: ev.RunStarted, body: Callable[[], Awaitable[ev.RunFinished]]) -> ev.RunFinished:
        """Run `body` with everything it does passing through this seam. What it raises is kept in `error`."""
        self.loop, self._task = asyncio.get_running_loop(), asyncio.current_task()
        if self.wiring.append or self._resumes:
            name_tasks_at_birth(self.loop)
        bindings: list[tuple[contextvars.ContextVar[Any], Any]]
        bindings = [(_current, self), (lane, Lane()), (gate, self.tools), (caller, self.models)]
        tokens = [variable.set(value) for variable, value in bindings]
        try:
            self._begin(started)
            finished = await body()
            self.raise_if_halted()
            self.replay.compare_end(finished.answer)
            if self.wiring.checking:  # running out of attempts as the recorded run did is a match too
                finished = ev.RunFinished(status="finished", answer=finished.answer)
        except (Exception, SystemExit, asyncio.CancelledError) as error:
            finished = self._ended_by(error)
        finally:
            for token in reversed(tokens):
                token.var.reset(token)
        return await self._close(finished)

    def at(self, kind: str, doing: str, *, takes_edits: bool = False, of_code: bool = False) -> Spot:
        here = current_lane()
        return Spot(self, here.next_place(kind), doing, here.inside, takes_edits=takes_edits, of_code=of_code)

    async def on_its_loop(self, work: Coroutine[Any, Any, T]) -> T:
        """The way in for the user's code, which may be in a sync tool's thread, or have outlived the run."""
        if self.closed or self.loop is None:
            work.close()
            raise RunError("The run that started this task has ended, so it cannot use a tool or a model any more.")
        if asyncio.get_running_loop() is self.loop:
            return await work
        return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(work, self.loop))

    async def tell(self, kind: str, make: Callable[[], E], *, same: tuple[str, ...] = ()) -> E:
        """Record an event at this place, or meet the recorded one, which must agree in the fields `same`."""
        today = make()
        with self.at(kind, doing_of(today)) as spot:
            recorded = await spot.recorded(optional=ev.is_unwinding(today))
            if recorded is None:
                return spot.record(make()) if spot.live else today
            if not isinstance(recorded, type(today)) or any(getattr(recorded, f) != getattr(today, f) for f in same):
                self.replay.diverged(doing_of(recorded), doing_of(today))
            return recorded

    async def maybe(self, kind: str, decide: Callable[[], E | None]) -> E | None:
        """Let `decide` say whether something happens here. In a replay the journal says, and it is not asked."""
        with self.at(kind, "goes on") as spot:
            recorded: Any = await spot.recorded(optional=True)
            if recorded is None and spot.live and (decided := decide()):
                return spot.record(decided)
            return recorded  # type: ignore[no-any-return]

    def record(self, *events: ev.Event) -> None:
        if self.closed or self.wiring.checking or isinstance(self.recorder.fault, LeaseLostError):
            return
        self.recorder.record(events)
        if self.recorder.waiting and self.loop and not self._flush_is_due:
            self._flush_is_due = True
            self.loop.call_soon(self._flush_when_idle)
        if not self._lost_the_lease() and self.state.controls.breakpoints:
            for event in events:
                self.breakpoints.watch(event)

    def flush(self) -> None:
        """Write and show the events that wait for a next one, which may be long in coming."""
        if self.recorder.waiting and not self.recorder.fault:
            self.recorder.flush()
            self._lost_the_lease()

    def _flush_when_idle(self) -> None:
        self._flush_is_due = False
        self.flush()

    def _lost_the_lease(self) -> bool:
        if lost := isinstance(self.recorder.fault, LeaseLostError):
            self.begin_halt(ev.RunFinished(status="interrupted", reason=str(self.recorder.fault)))
        return lost

    def sync(self, *, while_halting: bool = False) -> None:
        """Record whatever the code has changed in its contexts since the last look."""
        if not self.is_live or (self.ending and not while_halting):
            return
        for subject in list(self.subjects.values()):
            if self.tapes[subject.tape].head is not None:
                continue
            cause = next((s for s in self.spots if s.of_code and s.work and s.tape == subject.tape), None)
            changes = list(subject.differences(self.state))
            if (answered := subject.new_answer()) and cause:
                changes.append(answered)
            if changes:
                for change in changes:
                    change.place = cause.place if cause else None
                self.record(*changes)

    def restore(self, event: ev.Event) -> None:
        for subject in self.subjects.values():
            if (history := getattr(event, "history", None)) is not None:
                if self.histories.of(subject.context.cognitive_history) == history:
                    subject.restore(event)
            elif getattr(event, "context", None) == subject.number:
                subject.restore(event)

    def go_live(self) -> None:
        if not self.is_live:
            self.is_live = True
            if self._fresh_fork and (differences := self.replay.fork_differences()):
                self.record(differences)
            self.sync()
            if self.wiring.paused:
                self.operator.pause("fork" if self._fresh_fork else "operator")
        self.operator.pump()
        self.raise_if_halted()

    async def recorded_before_effect(self, spot: Spot) -> None:
        """Hold an effect back until everything that led to it is in the journal."""
        while not self.ending and not self.recorder.flush() and not self._lost_the_lease():
            await self.operator.wait_for_journal(spot, f"The journal cannot be written: {self.recorder.fault}")
        self.raise_if_halted()

    def begin_halt(self, ending: ev.RunFinished) -> None:
        if self.ending is None:
            self.ending = ending
            self.operator.wake()
            if self._task and self._task is not asyncio.current_task():
                self._task.cancel()

    def halt(self, ending: ev.RunFinished) -> NoReturn:
        """End the run by cancelling it, which the agent's own `except Exception` does not catch."""
        self.begin_halt(ending)
        raise asyncio.CancelledError

    def raise_if_halted(self) -> None:
        if self.ending:
            raise asyncio.CancelledError

    def detached_context(self) -> contextvars.Context:
        """A copy of the current context from which nothing passes through this seam."""
        context = contextvars.copy_context()
        variable: contextvars.ContextVar[Any]
        for variable in (_current, gate, caller):
            context.run(variable.set, None)
        return context

    def _begin(self, started: ev.RunStarted) -> None:
        wiring = self.wiring
        wiring.past = ()
        if self._resumes:
            chosen: Model | None = self.models.chosen_earlier()
            self.record(ev.RunResumed(model=chosen.name if chosen else started.model, origin=wiring.origin))
        else:
            started.origin = wiring.origin
            self.record(started)
        if wiring.controls is not None and wiring.controls != self.state.controls:
            self.record(ev.ControlsChanged(controls=wiring.controls))
        self.verdicts.announce_rules()
        self.record(*(ev.Warned(text=text) for text in wiring.warnings))
        self.operator.pump()
        self.raise_if_halted()

    def _ended_by(self, error: BaseException) -> ev.RunFinished:
        if self.ending:
            while self._task and self._task.cancelling():
                self._task.uncancel()
            return self.ending
        self.error = error
        if isinstance(error, asyncio.CancelledError):
            return ev.RunFinished(status="interrupted")
        reason, frames = describe(error)
        replaying = self.tapes[""].head is not None
        if self.wiring.checking and not replaying and self.replay.ending and self.replay.ending.reason == reason:
            return ev.RunFinished(status="finished")
        if isinstance(error, StoppedError):
            return ev.RunFinished(status="stopped", reason=reason)
        return ev.RunFinished(
            status="failed", reason=reason, detail=frames, fork_at=self.replay.steps if replaying else None
        )

    async def _close(self, finished: ev.RunFinished) -> ev.RunFinished:
        self.sync()
        self.ending = finished
        self.operator.wake()
        if strays := [spot.work for spot in self.spots if spot.work and spot.work.cancel()]:
            await asyncio.wait(strays, timeout=2)
        self.operator.refuse_what_is_left(finished)
        self.record(finished)
        self.closed = True
        if fault := self.recorder.fault:
            if finished.status == "finished":
                finished = ev.RunFinished(status="failed", answer=finished.answer)
            finished.reason = finished.reason or f"The end of the run could not be recorded: {fault}"
            self.recorder.show(finished)
            return finished
        return finished if self.wiring.checking else self.state.finished or finished
