"""The operator's commands, and the waiting that they end."""

from __future__ import annotations

import asyncio
import contextlib
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Final

from pydantic import ValidationError

from amph_tui.formats.values import explain
from amph_tui.protocol import commands as cmd
from amph_tui.protocol import events as ev
from amph_tui.protocol.controls import Controls
from amph_tui.protocol.storage import POSTED
from amph_tui.runtime.control.refusal import NotYet, RefusedError, echo
from amph_tui.runtime.operation import Spot

if TYPE_CHECKING:
    from amph_tui.runtime.seam import Seam

HANG_UP: Final = "hang up"
Posted = cmd.Command | ev.CommandRefused | ev.RunFinished | str


@dataclass
class Permit:
    """Leave for one model call or one batch of tool calls. It lapses at the next pause."""

    pauses: int | None = None


class Operator:
    def __init__(self, seam: Seam) -> None:
        self._seam = seam
        self._posted: deque[Posted] = deque()
        self._put_off: list[Posted] = []
        self._changed = asyncio.Event()
        self._pauses = 0
        self._steps = 0
        self._why = ""
        self._granted: cmd.Grant | None = None
        self._awaiting_grant = False
        self._budget_spent: str | None = None
        self._on_its_way = seam.wiring.paused
        """A run that starts paused has not yet come to where it waits, which is where a `resume` or `step` is meant."""
        self.paused = False
        self.present = seam.wiring.attended
        self.follow_ups = _follow_ups_due(seam.wiring.past)

    def post(self, item: Posted) -> None:
        self._posted.append(item)
        if loop := self._seam.loop:
            with contextlib.suppress(RuntimeError):  # the loop has closed
                loop.call_soon_threadsafe(self.pump)

    def pump(self) -> None:
        """Carry out the commands that can be carried out now, in order."""
        if self._seam.ending or not (self._posted or self._put_off):
            return
        due, self._put_off = self._put_off, []
        while self._posted:
            due.append(self._posted.popleft())
        for item in due:
            try:
                self._carry_out(item)
            except NotYet:
                self._put_off.append(item)
            except RefusedError as refusal:
                self._seam.record(refusal.answering(item))  # type: ignore[arg-type]
        if len(self._put_off) < len(due):
            self.wake()

    def wake(self) -> None:
        self._changed.set()

    def refuse_what_is_left(self, ending: ev.RunFinished) -> None:
        # A command from the store waits there for the next process, unless it would only wake a run to park again.
        kept = {"interrupted": [*self._put_off, *self._posted], "parked": list(self._posted)}.get(ending.status, [])
        for item in [*self._put_off, *self._posted]:
            if isinstance(item, ev.CommandRefused):
                self._seam.record(item)
            elif isinstance(item, cmd.Command) and not (item in kept and str(item.id).startswith(POSTED)):
                self._seam.record(RefusedError("The run ended before this could take effect.").answering(item))

    def _carry_out(self, item: Posted) -> None:
        seam = self._seam
        if isinstance(item, ev.RunFinished):
            return seam.begin_halt(item)
        if isinstance(item, cmd.Stop) and not seam.ending:
            return seam.begin_halt(ev.RunFinished(status="stopped", reason="Stopped by the operator.", **echo(item)))
        if not seam.is_live or seam.ending or seam.editing.previewing:
            raise NotYet
        if self._on_its_way and isinstance(item, cmd.Pause | cmd.Resume | cmd.StepOnce | cmd.Grant):
            raise NotYet
        match item:
            case str():
                self.present = False
            case ev.CommandRefused():
                seam.record(item)
            case cmd.Pause():
                self.pause("operator", **echo(item))
            case cmd.Resume():
                self._resume(item)
            case cmd.StepOnce():
                if not self.paused:
                    self.pause("operator")
                self._steps += 1
                seam.record(ev.Accepted(command="step", **echo(item)))
            case cmd.Configure():
                self._configure(item)
            case cmd.Grant():
                if not self._awaiting_grant:
                    raise RefusedError(
                        "No unit is waiting for more attempts. Set the breakpoint `attempts` to catch one."
                    )
                self._granted = item
                self._resume(cmd.Resume())
            case cmd.FollowUp():
                self.follow_ups.append(item.goal)
                seam.record(ev.Accepted(command="follow_up", goal=item.goal, **echo(item)))
            case cmd.Edit() | cmd.Note() | cmd.Undo() | cmd.Rethink():
                seam.editing.carry_out(item)
            case cmd.Approve() | cmd.Reject() | cmd.AddRule() | cmd.RemoveRule():
                seam.verdicts.carry_out(item)
            case cmd.Answer():
                seam.questions.answer(item)
        return None

    def _resume(self, command: cmd.Resume) -> None:
        self.paused, self._steps = False, 0
        self._seam.record(ev.Resumed(**echo(command)))

    def _configure(self, command: cmd.Configure) -> None:
        named = command.model_dump(include=command.model_fields_set - {"type", "id", "who"})
        if named.get("breakpoints", ()) is None:
            named["breakpoints"] = ()
        try:
            controls = Controls(**dict(self._seam.state.controls) | named)
        except ValidationError as error:
            raise RefusedError(explain(error)) from None
        self._seam.record(ev.ControlsChanged(controls=controls, **echo(command)))

    def pause(self, cause: Any, reason: str = "", **echoed: Any) -> None:
        self.paused, self._steps, self._why = True, 0, reason
        self._pauses += 1
        self._seam.record(ev.Paused(cause=cause, reason=reason, **echoed))

    async def until(self, spot: Spot, done: Callable[[], bool], needs: Callable[[], str]) -> None:
        """Wait for a person. With nobody left, or no budget, let the work in flight end, and then end the run."""
        seam = self._seam
        self.pump()
        if done() and not seam.editing.previewing:
            return seam.raise_if_halted()
        if self._on_its_way:
            self._on_its_way = False
            self.pump()
        outer = _enclosing(spot)
        for each in outer:
            each.waiting += 1
        try:
            while not seam.ending and (seam.editing.previewing or not done()):
                self._changed.clear()
                if (self.present and not self._budget_spent) or seam.editing.previewing:
                    await self._changed.wait()
                    continue
                await asyncio.sleep(0.05)
                if not done() and not any(other.work and not other.waiting for other in seam.spots):
                    spent = self._budget_spent
                    seam.halt(ev.RunFinished(status="exhausted" if spent else "parked", reason=spent or needs()))
        finally:
            for each in outer:
                each.waiting, each.waited = each.waiting - 1, True
        return seam.raise_if_halted()

    async def admit(
        self,
        spot: Spot,
        permit: Permit | None = None,
        *,
        budgeted: bool = False,
        unless: Callable[[], bool] = lambda: False,
    ) -> None:
        """Wait while the run is paused. With a permit this uses up one `step`; without, it only needs one to be due."""

        def may_pass() -> bool:
            if budgeted and not self.paused and not self._within_budget():
                return False
            return not self.paused or self._steps > 0 or (permit is not None and permit.pauses == self._pauses)

        await self.until(spot, lambda: unless() or may_pass(), lambda: self._why or "The run is paused.")
        if permit is not None and permit.pauses != self._pauses and not unless():
            permit.pauses = self._pauses
            self._steps = max(0, self._steps - 1)

    def _within_budget(self) -> bool:
        seam, spent = self._seam, self._seam.state.spending
        reason = seam.state.controls.budget_spent(seam.state.steps, spent.tokens, spent.cost)
        reason = reason or seam.wiring.shared_budget_spent()
        pauses = seam.wiring.pause_on_budget and self.present
        self._budget_spent = None if pauses else reason
        if reason and pauses:
            self.pause("budget", reason)
        return reason is None

    async def wait_for_journal(self, spot: Spot, reason: str) -> None:
        self.paused, self._steps = True, 0
        self._seam.recorder.show(ev.Paused(cause="journal", reason=reason))
        await self.until(spot, lambda: not self.paused, lambda: reason)

    async def more_attempts(self, unit: str) -> int:
        """At an `attempts` breakpoint, how many the operator grants."""
        with self._seam.at("grant", "ends the unit", takes_edits=True) as spot:
            if isinstance(recorded := await spot.recorded(optional=True), ev.AttemptsGranted):
                return recorded.attempts
            if not spot.live or not self._seam.breakpoints.meet("attempts", unit, f"{unit} is out of attempts"):
                return 0
            self._awaiting_grant = True
            try:
                await self.admit(spot)
            finally:
                self._awaiting_grant = False
            granted, self._granted = self._granted, None
            return (
                spot.record(ev.AttemptsGranted(attempts=granted.attempts, **echo(granted))).attempts if granted else 0
            )

    async def ready(self) -> None:
        """The boundary before an agent thinks or a workflow acts, where a pause holds it and edits land."""
        with self._seam.at("ready", "goes on", takes_edits=True) as spot:
            await spot.recorded(optional=True)
            if spot.live:
                self._seam.sync()
                await self.admit(spot, budgeted=True)


def _follow_ups_due(past: Sequence[ev.Event]) -> deque[str]:
    due: deque[str] = deque()
    for event in past:
        if isinstance(event, ev.Accepted) and event.goal:
            due.append(event.goal)
        elif isinstance(event, ev.FollowedUp) and due:
            due.popleft()
    return due


def _enclosing(spot: Spot) -> list[Spot]:
    return [spot.inside, *_enclosing(spot.inside)] if spot.inside else []
