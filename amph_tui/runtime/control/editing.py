"""The operator's edits: when they are applied, how they are previewed and undone, and what they make stale."""

from __future__ import annotations

import asyncio
import functools
from collections.abc import Callable

from amph_tui.formats.values import must_be
from amph_tui.protocol import commands as cmd
from amph_tui.protocol import events as ev
from amph_tui.protocol.paths import ModelPath, NotePath, parse_path
from amph_tui.protocol.prompts import make_delta, to_lines
from amph_tui.protocol.records import AppliedChange
from amph_tui.protocol.stored_names import PlaceKind
from amph_tui.runtime.control.approvals import Approvals
from amph_tui.runtime.control.breakpoints import Breakpoints
from amph_tui.runtime.control.command_queue import CommandQueue
from amph_tui.runtime.control.model_switch import ModelSwitch
from amph_tui.runtime.control.pausing import Pausing
from amph_tui.runtime.control.refusal import NotYet, RefusedError, echo
from amph_tui.runtime.failures import headline
from amph_tui.runtime.interface import LiveContext, detached_context
from amph_tui.runtime.live_contexts import EDITED, RETHINK, EditError, apply_all
from amph_tui.runtime.operation import Operation, Operations
from amph_tui.runtime.redacting import holds_redaction, refill, restore_event

MOST_NOTES = 2**31


class Editing:
    def __init__(
        self,
        operations: Operations,
        commands: CommandQueue,
        pausing: Pausing,
        breakpoints: Breakpoints,
        approvals: Approvals,
        switch: ModelSwitch,
    ) -> None:
        self._operations, self._commands, self._pausing = operations, commands, pausing
        self._breakpoints, self._approvals, self._switch = breakpoints, approvals, switch
        self._contexts, self._recorder = operations.contexts, operations.recorder
        self._state = operations.recorder.state
        self._past_notes = [
            (edit.event.seq, path.number, change.value)
            for edit in self._state.edits
            for change in restore_event(edit.event, self._recorder.redactor).changes
            if isinstance(path := parse_path(change.field), NotePath)
        ]
        self.notes = self.notes_before(self._state.seq + 1)

    def notes_before(self, seq: int) -> dict[int, str]:
        """The notes as they were at an event that an earlier process recorded."""
        written = {number: text for at, number, text in self._past_notes if at < seq}
        return {number: text for number, text in written.items() if text is not None}

    def carry_out(self, command: cmd.Edit | cmd.Note | cmd.Undo | cmd.Rethink) -> None:
        context = self._target(command.context if isinstance(command, cmd.Edit) else None)
        boundary = self._boundary(context)  # checked first, so that an undo waits behind the edit that it is for
        match command:
            case cmd.Rethink():
                self._rethink(command, boundary)
            case cmd.Note():
                note = cmd.Change(field=str(NotePath(max(self.notes, default=-1) + 1)), value=command.text)
                self._edit(self._contexts.get(0) or context, [note], command)
            case cmd.Undo():
                self._undo(command)
            case cmd.Edit(dry_run=True):
                self._apply_or_refuse(context, command.all_changes)[1]()
                self._commands.preview = asyncio.create_task(
                    self._preview(context, command), context=detached_context()
                )
            case cmd.Edit():
                self._edit(context, command.all_changes, command)

    async def is_still_current(self, revision: int) -> bool:
        dropped = functools.partial(self._contexts.dropped_since, revision)
        with self._operations.at(PlaceKind.COMMIT, "acts", takes_edits=True) as operation:
            if await operation.recorded(optional=True):
                return False
            if not operation.live:
                return True
            await self._pausing.admit(operation, unless=lambda: dropped() is not None)
            if event := dropped():
                operation.record(event)
            return event is None

    def _target(self, number: int | None) -> LiveContext:
        state = self._state
        if number is not None and number not in state.contexts:
            raise RefusedError(f"There is no context {number}. They run from 0 to {len(state.contexts) - 1}.")
        if number and number not in state.open_contexts:
            raise RefusedError(f"{state.title_of(number)} has ended, so it can no longer be edited.")
        context = self._contexts.get(state.focus if number is None else number)
        if context := context or (self._contexts.get(0) if number is None else None):
            return context
        raise NotYet

    def _boundary(self, context: LiveContext) -> Operation:
        """An open operation that a replay will pass through, so that it applies the edit at the same point."""
        for operation in self._operations.open:
            if operation.takes_edits and operation.live and operation.tape == self._contexts.tape_of(context):
                return operation
        raise NotYet

    def _edit(
        self, context: LiveContext, changes: list[cmd.Change], command: cmd.Command, undoes: int | None = None
    ) -> None:
        boundary = self._boundary(context)
        self._operations.sync()
        applied, _ = self._apply_or_refuse(context, changes)
        self._contexts.make_stale(EDITED)
        edited = ev.ContextEdited(context=context.number, phase=context.phase, changes=applied, undoes=undoes)
        boundary.record(edited.model_copy(update=echo(command)))
        with self._breakpoints.ignoring_fields():
            self._recorder.record(*context.differences(self._state))
        self._switch.cancel_replies(and_preparations=any(parse_path(c.field) == ModelPath() for c in applied))

    def _undo(self, command: cmd.Undo) -> None:
        for edit in reversed(self._state.edits):
            event, context = edit.event, self._contexts.get(edit.event.context)
            if edit.undone or event.undoes is not None or context is None:
                continue
            in_its_phase = event.phase == context.phase or all(change.scope == "run" for change in event.changes)
            if in_its_phase and edit.history == context.history:
                changes = restore_event(event, self._recorder.redactor).changes
                back = [cmd.Change(field=c.field, value=c.previous, scope=c.scope) for c in reversed(changes)]
                return self._edit(context, back, command, undoes=event.seq)
        raise RefusedError("There is no edit to undo here. One that belonged to a phase has ended with it.")

    def _rethink(self, command: cmd.Rethink, boundary: Operation) -> None:
        state = self._state
        if self._approvals.awaits_replay():
            raise NotYet
        at_the_gate = {call.context for call in state.open_calls.values()}
        at_work = ((number, state.contexts[number]) for number in (0, *state.open_contexts))
        has_a_decision = any(it.stage == "think" or (it.decision and n not in at_the_gate) for n, it in at_work)
        if not self._approvals.drop_held() and not has_a_decision:
            raise RefusedError("The model has no decision in hand to drop.")
        self._contexts.make_stale(RETHINK)
        self._switch.cancel_replies(and_preparations=True)
        boundary.record(ev.Accepted(command="rethink", **echo(command)))

    def _apply_or_refuse(
        self, context: LiveContext, changes: list[cmd.Change]
    ) -> tuple[list[AppliedChange], Callable[[], None]]:
        """Apply all the changes or none. Returns them as applied, and a function that reverts them."""
        revert_context, switch = context.checkpoint(), self._switch
        saved = dict(self.notes), switch.model, switch.choice

        def revert() -> None:
            revert_context()
            self.notes, switch.model, switch.choice = dict(saved[0]), saved[1], saved[2]

        apply = functools.partial(self._apply, context)
        try:
            applied = apply_all(changes, apply, revert)
            if any(holds_redaction(change.value) for change in changes):  # the editor shows a secret redacted
                revert()
                applied = apply_all(list(map(self._refilled, changes, applied)), apply, revert)
            return applied, revert
        except EditError as error:
            raise RefusedError(str(error), error.field) from None

    def _refilled(self, change: cmd.Change, applied: AppliedChange) -> cmd.Change:
        try:
            return change.model_copy(update={"value": refill(change.value, applied.previous, self._recorder.redactor)})
        except ValueError as error:
            raise EditError(change.field, str(error)) from None

    def _apply(self, context: LiveContext, change: cmd.Change) -> AppliedChange:
        previous: object
        match parse_path(change.field):
            case NotePath(number):
                if number >= MOST_NOTES:
                    raise ValueError(f"there is no note {number}; they run from 0 to {MOST_NOTES - 1}")
                previous, value = self.notes.pop(number, None), change.value
                if value is not None:
                    self.notes[number] = must_be(str, value)
            case ModelPath():
                previous = self._switch.choice
                self._switch.switch(change.value)
                value = self._switch.choice
            case _:
                return context.apply(change)
        return AppliedChange(field=change.field, value=value, previous=previous, scope="run")

    async def _preview(self, context: LiveContext, command: cmd.Edit) -> None:
        try:
            before = await context.next_prompt()
            _, revert = self._apply_or_refuse(context, command.all_changes)
            try:
                after = await context.next_prompt()
            finally:
                revert()
            last_think = self._state.contexts[context.number].last_think
            base = self._state.lines(last_think)
            answer: ev.Event = ev.EditPreviewed(
                base=last_think,
                delta_before=make_delta(base, to_lines(before)),
                delta=make_delta(base, to_lines(after)),
                tokens_before=sum(section.tokens for section in before),
                tokens=sum(section.tokens for section in after),
                **echo(command),
            )
        except Exception as error:
            answer = RefusedError(f"The prompt cannot be built: {headline(error)}").answering(command)
        self._commands.preview = None
        self._recorder.record(answer)
        self._commands.process()
        self._operations.lifecycle.changed.set()
