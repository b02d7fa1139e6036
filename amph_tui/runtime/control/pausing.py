"""Pausing, stepping and budgets, and every other wait for a person."""

from __future__ import annotations

import asyncio
from collections.abc import Callable

from amph_tui.protocol import commands as cmd
from amph_tui.protocol import events as ev
from amph_tui.protocol.stored_names import PlaceKind
from amph_tui.runtime.config import RunConfig
from amph_tui.runtime.control.command_queue import CommandQueue
from amph_tui.runtime.control.refusal import echo
from amph_tui.runtime.operation import Operation, Operations
from amph_tui.runtime.permit import Permit


class Pausing:
    def __init__(
        self,
        config: RunConfig,
        shared_budget_spent: Callable[[], str | None],
        operations: Operations,
        commands: CommandQueue,
    ) -> None:
        self.paused = False
        self.operator_is_present = config.attended
        self.before_first_wait = config.paused
        """True until a run that starts paused first waits. `resume` and `step` are deferred until then."""
        self.may_cut_off: Callable[[str, int], bool] = lambda call, context: False
        """Whether the run may end with a call still running, while the agent with that number waits for a person."""
        self._config, self._shared_budget_spent = config, shared_budget_spent
        self._operations, self._commands = operations, commands
        self._lifecycle, self._recorder = operations.lifecycle, operations.recorder
        self._pauses = 0
        self._steps_allowed = 0
        self._reason = ""
        self._budget_spent: str | None = None

    def pause(self, event: ev.Paused, context: int | None = None) -> None:
        """`context` is the agent that caused the pause, if one did."""
        state = self._recorder.state
        event.context = context if state.open_contexts else None
        if event.context:
            event.reason = f"In {state.title_of(event.context)}: {event.reason}"
        self.paused, self._steps_allowed, self._reason = True, 0, event.reason
        self._pauses += 1
        self._recorder.record(event)

    def resume(self, command: cmd.Resume) -> None:
        self.paused, self._steps_allowed = False, 0
        self._recorder.record(ev.Resumed(**echo(command)))

    def step(self, command: cmd.StepOnce) -> None:
        if not self.paused:
            self.pause(ev.Paused())
        self._steps_allowed += 1
        self._recorder.record(ev.Accepted(command="step", **echo(command)))

    async def wait_until(self, operation: Operation, done: Callable[[], bool], needs: Callable[[], str]) -> None:
        """Wait for a person. If none is left, or the budget is spent, let running work finish and then end the run.

        `needs` gives the reason with which the run parks.
        """
        commands, lifecycle = self._commands, self._lifecycle
        commands.process()
        if done() and not commands.preview:
            return lifecycle.raise_if_halted()
        if self.before_first_wait:
            self.before_first_wait = False
            commands.process()
        enclosing = self._operations.around(operation)
        for outer in enclosing:
            outer.waiting += 1
        try:
            while not lifecycle.ending and (commands.preview or not done()):
                lifecycle.changed.clear()
                if (self.operator_is_present and not self._budget_spent) or commands.preview:
                    await lifecycle.changed.wait()
                    continue
                await asyncio.sleep(0.05)
                if not done() and not any(self._holds_up(other, operation) for other in self._operations.open):
                    if self._budget_spent:
                        lifecycle.halt(ev.RunFinished(status="exhausted", limit="budget", reason=self._budget_spent))
                    lifecycle.halt(ev.RunFinished(status="parked", reason=needs()))
        finally:
            for outer in enclosing:
                outer.waiting, outer.waited = outer.waiting - 1, True
        return lifecycle.raise_if_halted()

    def _holds_up(self, other: Operation, waiting: Operation) -> bool:
        """Whether the run must let this operation's work finish before it ends."""
        if not other.work or other.waiting:
            return False
        call = other.about.get("call")
        return not (call and self.may_cut_off(call, waiting.context))

    async def admit(
        self,
        operation: Operation,
        permit: Permit | None = None,
        *,
        budgeted: bool = False,
        unless: Callable[[], bool] = lambda: False,
    ) -> None:
        """Wait while the run is paused. A `step` command lets it through, and a `permit` consumes that command."""

        def may_pass() -> bool:
            if budgeted and not self.paused and not self._within_budget():
                return False
            return not self.paused or self._steps_allowed > 0 or (permit is not None and permit.pauses == self._pauses)

        await self.wait_until(operation, lambda: unless() or may_pass(), lambda: self._reason or "The run is paused.")
        if permit is not None and permit.pauses != self._pauses and not unless():
            permit.pauses = self._pauses
            self._steps_allowed = max(0, self._steps_allowed - 1)

    async def wait_until_ready(self) -> None:
        with self._operations.at(PlaceKind.READY, "goes on", takes_edits=True) as operation:
            await operation.recorded(optional=True)
            if operation.live:
                self._operations.sync()
                await self.admit(operation, budgeted=True)

    async def wait_for_journal(self, operation: Operation) -> None:
        """Hold an effect back until everything that led to it is in the journal. A failed write pauses the run."""
        while not self._lifecycle.ending and not self._recorder.write() and not self._lifecycle.ending:
            await self._pause_unrecorded(operation, f"The journal cannot be written: {self._recorder.error}")
        self._lifecycle.raise_if_halted()

    async def _pause_unrecorded(self, operation: Operation, reason: str) -> None:
        self.paused, self._steps_allowed = True, 0
        self._recorder.show(ev.Paused(cause="journal", reason=reason))
        await self.wait_until(operation, lambda: not self.paused, lambda: reason)

    def _within_budget(self) -> bool:
        state = self._recorder.state
        reason = state.controls.budget_spent(state.steps, state.spending.tokens, state.spending.cost)
        reason = reason or self._shared_budget_spent()
        pauses = self._config.pause_on_budget and self.operator_is_present
        self._budget_spent = None if pauses else reason
        if reason and pauses:
            self.pause(ev.Paused(cause="budget", reason=reason))
        return reason is None
