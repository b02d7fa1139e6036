"""Everything that the engine may ask of the seam, and everything that the seam asks of a context."""

from __future__ import annotations

import contextvars
from collections.abc import Awaitable, Callable, Coroutine, Iterable, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, Protocol, TypeVar

from amph_tui.models.base import Model, caller
from amph_tui.models.reply_styles import ReplyStyle
from amph_tui.protocol import events as ev
from amph_tui.protocol.commands import Change
from amph_tui.protocol.prompts import Section
from amph_tui.protocol.records import AppliedChange, CallKind
from amph_tui.protocol.stored_names import PlaceKind
from amph_tui.runtime.config import EventListener
from amph_tui.runtime.exchanges import Exchange, ModelCall
from amph_tui.runtime.pending_calls import CallGroup, PendingCall
from amph_tui.state.run_state import RunState
from amph_tui.tools.spec import ToolSpec, gate

E = TypeVar("E", bound=ev.Event)
T = TypeVar("T")


class Rebuild(Protocol):
    def __call__(self, source: str, form: Any, shown: Any, by_annotation: Callable[[Any], Any] | None = None) -> Any:
        """The value of a typed form whose JSON is `shown`. `source` names it, in case it cannot be made again."""


class LiveContext(Protocol):
    """What an agent knows, as far as the seam needs it: to record it, restore it and let the operator edit it."""

    @property
    def number(self) -> int: ...

    @property
    def history(self) -> int:
        """The number of the history that it has now."""

    @property
    def phase(self) -> int | None: ...

    def differences(self, state: RunState, *, for_replay: bool = False) -> Iterable[ev.Event]:
        """The events that would make `state` show this context as it is now.

        With `for_replay` they hold enough to repeat the changes exactly, since their cause will not run again.
        """

    def new_answer(self) -> ev.ContextChanged | None:
        """The final answer, if it has changed since the last call."""

    def restore(self, event: ev.Event, rebuild: Rebuild) -> None:
        """Repeat a recorded change whose cause, such as a tool, is not run again in a replay."""

    def lost_fields(self) -> list[str]:
        """The fields in which `restore` had to put a placeholder that is still there."""

    def drop_placeholders(self) -> None:
        """Give each field that is nothing but a placeholder the value that it had before."""

    def checked_fields(self) -> dict[str, Any]:
        """The fields whose final values `check` compares, in JSON form."""

    def checkpoint(self) -> Callable[[], None]:
        """Returns a function that undoes the changes applied from now on."""

    def apply(self, change: Change) -> AppliedChange:
        """Make one change of an edit. Any exception refuses the whole edit."""

    async def next_prompt(self) -> list[Section]: ...


class SeamProtocol(Protocol):
    """The seam as the engine sees it. `Seam` implements it."""

    # What the run is like now.

    @property
    def state(self) -> RunState: ...

    @property
    def attended(self) -> bool:
        """Whether an operator sends commands."""

    @property
    def halting(self) -> bool:
        """Whether the run is ending. Every operation is then cancelled."""

    @property
    def revision(self) -> int:
        """Increases with each edit or rethink, which makes the decisions so far stale."""

    def notes(self, before: int | None = None) -> list[str]:
        """The operator's notes: now, or at the `seq` of an event that is being replayed."""

    @property
    def chosen_model(self) -> Model | None:
        """The model that the operator switched to, which takes precedence over the agent's."""

    @property
    def tokens_used(self) -> int: ...

    def style_of(self, model: Model) -> ReplyStyle: ...

    def folder(self) -> Path:
        """The folder that belongs to this run."""

    def workspace(self) -> Path: ...
    def redact(self, text: str) -> str: ...

    # Joining the run.

    async def on_its_loop(self, work: Coroutine[Any, Any, T]) -> T:
        """Run `work` on the run's event loop. User code may call from a sync tool's thread, or after the run."""

    def attach(self, context: LiveContext) -> AbstractContextManager[None]: ...

    def listening(self, listener: EventListener) -> AbstractContextManager[None]: ...

    def keep_secret(self, secrets: Iterable[str]) -> None: ...

    # Recording and replaying.

    def begin_unit(self) -> int:
        """Count a new unit in the current task's places, and return its number."""

    def begin_cycle(self, unit: int, cycle: int) -> None: ...

    async def record_or_replay(self, kind: PlaceKind, make: Callable[[], E], *, same: tuple[str, ...] = ()) -> E:
        """Record an event at this place. A replay returns the recorded one, which must match in the fields `same`."""

    async def decide_or_replay(self, kind: PlaceKind, decide: Callable[[], E | None]) -> E | None:
        """Record what `decide` returns, if anything. A replay returns what was recorded, and does not call it."""

    def sync(self) -> None:
        """Record what the code has changed in the attached contexts."""

    def flush(self) -> None:
        """Write and show the buffered events now, before code that may block."""

    # Waiting for the operator.

    async def wait_until_ready(self) -> None:
        """The boundary before an agent thinks or a workflow acts, where a pause holds it and edits are applied."""

    def dropped_since(self, revision: int) -> ev.DecisionDropped | None: ...

    async def is_still_current(self, revision: int) -> bool:
        """Wait out a pause, and say whether a decision made at `revision` is still current."""

    async def more_attempts(self, unit: str) -> int:
        """How many more attempts the operator grants at an `attempts` breakpoint."""

    def pause(self, reason: str) -> None: ...

    def raise_if_halted(self) -> None: ...

    async def next_follow_up(self, answer: str | None, reason: str) -> str | None:
        """The next goal. A conversation waits for it, and shows this answer, or the reason why there is none."""

    async def surroundings(self) -> dict[str, str]:
        """What to tell the agent about where it works, as it was when the run began."""

    async def take_offered_tools(self, held: Iterable[ToolSpec]) -> list[ToolSpec] | None:
        """What a context's tools become, if an MCP server has added, changed or removed any."""

    # Effects.

    async def ask_model(self, call: ModelCall) -> Exchange: ...

    async def ask_person(self, prompt: str, timeout: float | None, fallback: Callable[[], Awaitable[str]]) -> str:
        """The operator answers, or `fallback` does where there is none."""

    async def observe(self, hooks: Callable[[], Awaitable[None]]) -> None:
        """Run the observation hooks. A replay makes their changes to the context without running them."""

    async def convert_arguments(self, calls: Sequence[PendingCall]) -> None:
        """Give the calls their validated arguments, in JSON form. `get_verdicts` does so for any that are left."""

    async def get_verdicts(self, group: CallGroup) -> bool:
        """Get a verdict for every call. False if the decision behind the calls was dropped instead."""

    def running(self, group: CallGroup) -> AbstractContextManager[None]:
        """Inside this block, `spec.arun` runs the group's calls under their verdicts, without a second approval."""

    async def invoke(
        self, spec: ToolSpec, arguments: dict[str, Any], kind: CallKind = "tool", exact_text: str | None = None
    ) -> Any:
        """Gate and run one call from the agent's own code. Returns its result, or raises its error."""

    @property
    def closed(self) -> bool: ...


active_seam: contextvars.ContextVar[SeamProtocol | None] = contextvars.ContextVar("seam", default=None)


def current_seam() -> SeamProtocol | None:
    seam = active_seam.get()
    return seam if seam and not seam.closed else None


def detached_context() -> contextvars.Context:
    """A copy of the current context variables, in which nothing passes through a seam."""
    context = contextvars.copy_context()
    variable: contextvars.ContextVar[Any]
    for variable in (active_seam, gate, caller):
        context.run(variable.set, None)
    return context
