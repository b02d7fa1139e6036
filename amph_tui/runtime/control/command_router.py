"""Routing each of the operator's commands to the part of the runtime that carries it out."""

from __future__ import annotations

from dataclasses import dataclass

from pydantic import ValidationError

from amph_tui.formats.values import explain
from amph_tui.protocol import commands as cmd
from amph_tui.protocol import events as ev
from amph_tui.protocol.controls import Controls
from amph_tui.runtime.control.approvals import Approvals
from amph_tui.runtime.control.cancelling import Cancelling
from amph_tui.runtime.control.command_queue import CommandQueue, HangUp, QueueItem
from amph_tui.runtime.control.editing import Editing
from amph_tui.runtime.control.follow_ups import FollowUps
from amph_tui.runtime.control.grants import Grants
from amph_tui.runtime.control.pausing import Pausing
from amph_tui.runtime.control.questions import Questions
from amph_tui.runtime.control.refusal import NotYet, RefusedError, echo
from amph_tui.runtime.operation import Operations


@dataclass
class CommandRouter:
    operations: Operations
    commands: CommandQueue
    pausing: Pausing
    grants: Grants
    approvals: Approvals
    questions: Questions
    editing: Editing
    follow_ups: FollowUps
    cancelling: Cancelling

    def carry_out(self, item: QueueItem) -> None:
        """Raises `NotYet` or `RefusedError` if that cannot be done."""
        lifecycle, record = self.operations.lifecycle, self.operations.recorder.record
        if isinstance(item, ev.RunFinished) and self.follow_ups.is_awaited:
            return self.follow_ups.end_conversation()  # nothing is interrupted, so the run finishes
        if isinstance(item, ev.RunFinished):
            return lifecycle.begin_halt(item)
        if isinstance(item, cmd.Stop) and not lifecycle.ending:
            stopped = ev.RunFinished(status="stopped", reason="Stopped by the operator.", **echo(item))
            return lifecycle.begin_halt(stopped)
        if not self.operations.replay.is_live or lifecycle.ending or self.commands.preview:
            raise NotYet
        if self.pausing.before_first_wait and isinstance(item, cmd.Pause | cmd.Resume | cmd.StepOnce | cmd.Grant):
            raise NotYet
        state = self.operations.recorder.state
        match item:
            case HangUp():
                self.pausing.operator_is_present = False
            case ev.CommandRefused():
                record(item)
            case cmd.Pause():
                self.pausing.pause(ev.Paused(**echo(item)))
            case cmd.Resume():
                self.pausing.resume(item)
            case cmd.StepOnce():
                self.pausing.step(item)
            case cmd.Configure(hold_replies=True) if not state.is_wrapped:
                raise RefusedError("Only a wrapped program's replies can be held. Use rehearse.")
            case cmd.Configure():
                record(ev.ControlsChanged(controls=self._configured(item), **echo(item)))
            case cmd.Grant():
                self.grants.grant(item)
            case cmd.FollowUp() if state.is_wrapped:
                raise RefusedError("A wrapped program chooses its own goals. Send it a line with the command input.")
            case cmd.Cancel() if state.is_wrapped:
                raise RefusedError("A wrapped program runs its own tools, so a call cannot be cancelled from here.")
            case cmd.Input() if not state.is_wrapped:
                raise RefusedError("Only a wrapped program takes input. Send a note or a follow-up.")
            case cmd.Input() if state.input_ended and item.id is not None:
                raise RefusedError("The program's input has been closed.")
            case cmd.Input() if not state.input_ended:
                record(ev.InputSent(text=item.text, end=item.end, **echo(item)))
            case cmd.FollowUp():
                self.follow_ups.accept(item)
            case cmd.Cancel():
                self.cancelling.cancel(item)
            case cmd.Edit() | cmd.Note() | cmd.Undo() | cmd.Rethink():
                self.editing.carry_out(item)
            case cmd.Approve() | cmd.Reject():
                self.approvals.take_verdict(item)
            case cmd.AddRule() | cmd.RemoveRule():
                self.approvals.change_rules(item)
            case cmd.Answer():
                self.questions.answer(item)
        return None

    def _configured(self, command: cmd.Configure) -> Controls:
        named = command.model_dump(include=command.model_fields_set - {"type", "id", "who"})
        if named.get("breakpoints", ()) is None:
            named["breakpoints"] = ()
        try:
            return Controls(**dict(self.operations.recorder.state.controls) | named)
        except ValidationError as error:
            raise RefusedError(explain(error)) from None
