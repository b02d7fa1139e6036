"""The seam between an agent's code and the world. It puts the parts of the runtime together, and runs the agent.

`SeamProtocol` in `interface.py` documents the methods that the engine uses.
"""

from __future__ import annotations

import asyncio
import contextvars
import tempfile
from collections.abc import Awaitable, Callable, Coroutine, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any, TypeVar

from amph_tui.models.base import Model, caller
from amph_tui.models.reply_styles import ReplyStyle
from amph_tui.protocol import events as ev
from amph_tui.protocol.commands import Command
from amph_tui.protocol.records import CallKind
from amph_tui.protocol.stored_names import FORMAT, PlaceKind
from amph_tui.runtime.config import EventListener, RunConfig, Services
from amph_tui.runtime.control.approvals import Approvals
from amph_tui.runtime.control.breakpoints import Breakpoints
from amph_tui.runtime.control.cancelling import Cancelling
from amph_tui.runtime.control.command_queue import HANG_UP, CommandQueue
from amph_tui.runtime.control.command_router import CommandRouter
from amph_tui.runtime.control.earlier_calls import EarlierCalls
from amph_tui.runtime.control.editing import Editing
from amph_tui.runtime.control.follow_ups import FollowUps
from amph_tui.runtime.control.grants import Grants
from amph_tui.runtime.control.model_switch import ModelSwitch
from amph_tui.runtime.control.pausing import Pausing
from amph_tui.runtime.control.proposals import Proposals
from amph_tui.runtime.control.questions import Questions
from amph_tui.runtime.control.rules import Rules
from amph_tui.runtime.exchanges import Exchange, ModelCall
from amph_tui.runtime.failures import StoppedError, describe
from amph_tui.runtime.file_watch import FileWatch
from amph_tui.runtime.inputs import RecordedInputs
from amph_tui.runtime.interface import LiveContext, active_seam, detached_context
from amph_tui.runtime.lifecycle import Lifecycle
from amph_tui.runtime.live_contexts import LiveContexts
from amph_tui.runtime.model_calls import ModelCalls
from amph_tui.runtime.offered_tools import OfferedTools
from amph_tui.runtime.operation import Operations
from amph_tui.runtime.pending_calls import CallGroup, PendingCall
from amph_tui.runtime.recorder import Recorder
from amph_tui.runtime.replay.matching import Replay, describe_event
from amph_tui.runtime.replay.places import Lane, current_lane, current_tape, lane, name_tasks_on_creation
from amph_tui.runtime.tool_calls import ToolCalls
from amph_tui.state.run_state import RunState
from amph_tui.tools.spec import ToolSpec, gate

E = TypeVar("E", bound=ev.Event)
T = TypeVar("T")


class Seam:
    def __init__(self, config: RunConfig, services: Services, past: Sequence[ev.Event] = ()) -> None:
        self.error: BaseException | None = None
        """What the agent's code raised, if that ended the run."""
        self._config, self._services = config, services
        self._origin = dict(config.origin)
        self._early_warnings: list[str] = []
        self.offered_tools = OfferedTools(self.decide_or_replay, self.redact)
        self._resumes = bool(past)
        self._is_new_fork = bool(past) and isinstance(past[-1], ev.RunForked)
        self._needs_stable_places = bool(services.append or past)

        # Each part is given only the parts above it.
        self._lifecycle = lifecycle = Lifecycle()
        self._recorder = recorder = Recorder(config, services, past, lifecycle)
        self._replay = replay = Replay(config, past, recorder, lifecycle)
        self._contexts = contexts = LiveContexts(recorder, replay)
        self._operations = operations = Operations(lifecycle, recorder, replay, contexts, self._on_live)
        self._commands = commands = CommandQueue(lifecycle, recorder, lambda item: self._router.carry_out(item))
        self._pausing = pausing = Pausing(config, services.shared_budget_spent, operations, commands)
        breakpoints = Breakpoints(past, recorder.state, pausing, starts_paused=config.paused)
        self._grants = grants = Grants(operations, pausing, breakpoints)
        self._rules = rules = Rules(recorder, services.project_rules)
        self._proposals = proposals = Proposals(operations)
        earlier = EarlierCalls(past, operations, proposals, pausing)
        self._approvals = approvals = Approvals(
            config, services.approver, operations, pausing, breakpoints, rules, proposals, earlier
        )
        self._questions = questions = Questions(operations, pausing, attended=config.attended)
        self._model_switch = switch = ModelSwitch(services.make_model)
        self._editing = editing = Editing(operations, commands, pausing, breakpoints, approvals, switch)
        self._follow_ups = follow_ups = FollowUps(past, operations, pausing, converses=config.converses)
        cancelling, files = (
            Cancelling(recorder),
            FileWatch(recorder, services.checkpointer, warns=config.works_on_files),
        )
        self._router = CommandRouter(
            operations, commands, pausing, grants, approvals, questions, editing, follow_ups, cancelling
        )
        self._models = ModelCalls(config, operations, pausing, switch)
        self._tools = ToolCalls(operations, pausing, approvals, rules, earlier, cancelling, files)
        self.inputs = RecordedInputs(config, past, recorder, replay, contexts.rebuild)
        recorder.watchers.append(breakpoints.watch)

    # For the operator, from any thread.

    def send(self, command: Command) -> None:
        self._commands.post(command)

    def refuse(self, reason: str, command_id: str | int | None = None) -> None:
        """Answer a command that could not even be parsed."""
        self._commands.post(ev.CommandRefused(reason=reason, id=command_id))

    def hang_up(self) -> None:
        """No more commands will come, so the run parks when it needs a person."""
        self._commands.post(HANG_UP)

    def interrupt(self) -> None:
        self._commands.post(ev.RunFinished(status="interrupted"))

    # For whoever launches the run, before it begins or on its event loop.

    def warn(self, text: str) -> None:
        if self._lifecycle.loop:
            self._recorder.record(ev.Warned(text=text))
        else:
            self._early_warnings.append(text)

    def extend_origin(self, **facts: Any) -> None:
        """Add to the record of how the run was launched what was not known when it was configured."""
        self._origin.update(facts)

    def add_listener(self, listener: EventListener) -> None:
        self._recorder.listeners = [*self._recorder.listeners, listener]

    async def run(self, started: ev.RunStarted, body: Callable[[], Awaitable[ev.RunFinished]]) -> ev.RunFinished:
        """Run `body` with everything that it does passing through this seam. What it raises is kept in `error`."""
        loop = self._lifecycle.start()
        if self._needs_stable_places:
            name_tasks_on_creation(loop)
        bindings: list[tuple[contextvars.ContextVar[Any], Any]]
        bindings = [(active_seam, self), (lane, Lane()), (gate, self._tools), (caller, self._models)]
        tokens = [variable.set(value) for variable, value in bindings]
        try:
            self._begin(started)
            finished = await body()
            self.raise_if_halted()
            context = self._contexts.get(0)
            fields = context.checked_fields() if context and self._config.checking else {}
            self._replay.compare_end(finished.answer, fields)
            if self._config.checking:  # running out of attempts as the recorded run did is a match too
                finished = ev.RunFinished(status="finished", answer=finished.answer)
            elif (score := self._services.score) and not self.state.scored:
                self.sync()
                self._recorder.record(await loop.create_task(score(self.state, finished), context=detached_context()))
        except (Exception, SystemExit, asyncio.CancelledError) as error:
            finished = self._ending_for(error)
        finally:
            for token in reversed(tokens):
                token.var.reset(token)
        return await self._close(finished)

    # For the engine.

    @property
    def state(self) -> RunState:
        return self._recorder.state

    @property
    def attended(self) -> bool:
        return self._config.attended

    @property
    def halting(self) -> bool:
        return self._lifecycle.ending is not None

    @property
    def closed(self) -> bool:
        return self._lifecycle.closed

    @property
    def revision(self) -> int:
        return self._contexts.revision

    def notes(self, before: int | None = None) -> list[str]:
        notes = self._editing.notes if before is None else self._editing.notes_before(before)
        return [text for _, text in sorted(notes.items())]

    @property
    def chosen_model(self) -> Model | None:
        return self._model_switch.model

    @property
    def tokens_used(self) -> int:
        return self._models.tokens

    def style_of(self, model: Model) -> ReplyStyle:
        return self._models.style_of(model)

    def folder(self) -> Path:
        if "folder" not in self._origin:
            self._origin["folder"] = tempfile.mkdtemp(prefix="amph-run-")
        return Path(self._origin["folder"])

    def workspace(self) -> Path:
        return self._services.workspace()

    def redact(self, text: str) -> str:
        return self._recorder.redactor.redact(text)

    async def on_its_loop(self, work: Coroutine[Any, Any, T]) -> T:
        return await self._lifecycle.on_its_loop(work)

    def attach(self, context: LiveContext) -> AbstractContextManager[None]:
        return self._contexts.attach(context, current_tape() if context.number else "")

    @contextmanager
    def listening(self, listener: EventListener) -> Iterator[None]:
        self.add_listener(listener)
        try:
            yield
        finally:
            self._recorder.listeners = [other for other in self._recorder.listeners if other is not listener]

    def keep_secret(self, secrets: Iterable[str]) -> None:
        self._recorder.redactor.add(secrets)

    def begin_unit(self) -> int:
        return current_lane().begin_unit()

    def begin_cycle(self, unit: int, cycle: int) -> None:
        current_lane().begin_cycle(unit, cycle)

    async def record_or_replay(self, kind: PlaceKind, make: Callable[[], E], *, same: tuple[str, ...] = ()) -> E:
        today = make()
        with self._operations.at(kind, describe_event(today)) as operation:
            recorded = await operation.recorded(optional=ev.is_unwinding(today))
            if recorded is None:  # the event is made again, since the state may have moved on during the wait
                return operation.record(make()) if operation.live else today
            if not isinstance(recorded, type(today)) or any(getattr(recorded, f) != getattr(today, f) for f in same):
                self._replay.diverged(describe_event(recorded), describe_event(today))
            return recorded

    async def decide_or_replay(self, kind: PlaceKind, decide: Callable[[], E | None]) -> E | None:
        with self._operations.at(kind, "goes on") as operation:
            recorded: Any = await operation.recorded(optional=True)
            if recorded is None and operation.live and (decided := decide()):
                return operation.record(decided)
            return recorded  # type: ignore[no-any-return]

    def sync(self) -> None:
        self._operations.sync()

    def flush(self) -> None:
        self._recorder.flush()

    async def wait_until_ready(self) -> None:
        await self._pausing.wait_until_ready()

    def dropped_since(self, revision: int) -> ev.DecisionDropped | None:
        return self._contexts.dropped_since(revision)

    async def is_still_current(self, revision: int) -> bool:
        return await self._editing.is_still_current(revision)

    async def more_attempts(self, unit: str) -> int:
        return await self._grants.more_attempts(unit)

    def pause(self, reason: str) -> None:
        self._pausing.pause(
            ev.Paused(cause="breakpoint", reason=reason), self.state.context_at(f"{current_lane().name}/")
        )

    def raise_if_halted(self) -> None:
        self._lifecycle.raise_if_halted()

    async def next_follow_up(self, answer: str | None, reason: str) -> str | None:
        return await self._follow_ups.next_goal(answer, reason)

    async def surroundings(self) -> dict[str, str]:
        if not ((survey := self._services.survey) or self.state.surroundings):
            return {}
        read = await self.decide_or_replay(
            PlaceKind.SURVEY, lambda: ev.SurroundingsRead(sections=survey()) if survey else None
        )
        return read.sections if read else {}

    async def take_offered_tools(self, held: Iterable[ToolSpec]) -> list[ToolSpec] | None:
        return await self.offered_tools.updated(held)

    async def ask_model(self, call: ModelCall) -> Exchange:
        return await self._models.ask(call)

    async def ask_person(self, prompt: str, timeout: float | None, fallback: Callable[[], Awaitable[str]]) -> str:
        return await self.on_its_loop(self._questions.ask(prompt, timeout, fallback))

    async def observe(self, hooks: Callable[[], Awaitable[None]]) -> None:
        await self._tools.observe(hooks)

    async def convert_arguments(self, calls: Sequence[PendingCall]) -> None:
        await self._proposals.convert(calls)

    async def get_verdicts(self, group: CallGroup) -> bool:
        return await self._approvals.get_verdicts(group)

    def running(self, group: CallGroup) -> AbstractContextManager[None]:
        return self._tools.running(group)

    async def invoke(
        self, spec: ToolSpec, arguments: dict[str, Any], kind: CallKind = "tool", exact_text: str | None = None
    ) -> Any:
        return await self._tools.invoke(spec, arguments, kind, exact_text)

    # The run's beginning and end.

    def _begin(self, started: ev.RunStarted) -> None:
        config, record = self._config, self._recorder.record
        if self._resumes:
            if not (config.model_is_chosen or config.checking):
                self._model_switch.restore(self.state)
            chosen = self.chosen_model
            record(ev.RunResumed(model=chosen.name if chosen else started.model, origin=self._origin, version=FORMAT))
        else:
            started.origin, started.version = self._origin, FORMAT
            record(started)
        if config.controls is not None and config.controls != self.state.controls:
            record(ev.ControlsChanged(controls=config.controls))
        self._rules.record_project_rules()
        record(*(ev.Warned(text=text) for text in self._early_warnings))
        self._commands.process()
        self.raise_if_halted()

    def _on_live(self) -> None:
        if self._resumes:  # also later, when the replay of a call's own tape ends
            self._contexts.require_whole()
            self._replay.report()
        if not self._replay.is_live:
            self._replay.is_live = True
            self.inputs.record_changes()
            self.sync()
            if self._config.paused:
                self._pausing.pause(ev.Paused(cause="fork" if self._is_new_fork else "operator"))
        self._commands.process()
        self.raise_if_halted()

    def _ending_for(self, error: BaseException) -> ev.RunFinished:
        if ending := self._lifecycle.ending:
            self._lifecycle.uncancel()
            return ending
        self.error = error
        if isinstance(error, asyncio.CancelledError):
            return ev.RunFinished(status="interrupted")
        reason, frames = describe(error)
        replay = self._replay
        replaying = replay.tapes[""].head is not None
        if self._config.checking and not replaying and replay.ending and replay.ending.reason == reason:
            return ev.RunFinished(status="finished")
        if isinstance(error, StoppedError):
            return ev.RunFinished(status="stopped", reason=reason)
        return (
            replay.failure(reason, frames)
            if replaying
            else ev.RunFinished(status="failed", reason=reason, detail=frames)
        )

    async def _close(self, finished: ev.RunFinished) -> ev.RunFinished:
        self.sync()
        self._lifecycle.ending = finished
        self._lifecycle.changed.set()
        if leftovers := [each.work for each in self._operations.open if each.work and each.work.cancel()]:
            await asyncio.wait(leftovers, timeout=2)
        for clean_up in self._tools.clean_ups:
            clean_up()
        self._commands.refuse_the_rest(finished)
        self._recorder.record(finished)
        self._lifecycle.closed = True
        if error := self._recorder.error:
            if finished.status == "finished":
                finished = ev.RunFinished(status="failed", answer=finished.answer)
            finished.reason = finished.reason or f"The end of the run could not be recorded: {error}"
            self._recorder.show(finished)
            return finished
        return finished if self._config.checking else self.state.finished or finished
