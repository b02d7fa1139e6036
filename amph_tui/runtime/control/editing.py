"""The operator's edits: when they land, how they are previewed and undone, and what they make stale."""

from __future__ import annotations

import asyncio
from typing import TYPE_CHECKING

from amph_tui.protocol import commands as cmd
from amph_tui.protocol import events as ev
from amph_tui.protocol.prompts import make_delta, to_lines
from amph_tui.runtime.control.refusal import NotYet, RefusedError, echo
from amph_tui.runtime.failures import headline
from amph_tui.runtime.mirror import Edited, EditError, Subject
from amph_tui.runtime.operation import Spot

if TYPE_CHECKING:
    from amph_tui.runtime.seam import Seam

EDITED = "The operator changed the context."
RETHINK = "The operator asked the model to think again."


class Editing:
    def __init__(self, seam: Seam) -> None:
        self._seam = seam
        self.revision = 0
        """Goes up whenever decisions made so far become stale."""
        self.notes = dict(seam.state.notes)
        self.applying = False
        self.previewing: asyncio.Task[None] | None = None
        self._stale_because = ""

    def carry_out(self, command: cmd.Edit | cmd.Note | cmd.Undo | cmd.Rethink) -> None:
        subject, undoes = self._seam.subjects.get(self._seam.state.active) or self._seam.subjects.get(0), None
        if subject is None:
            raise NotYet
        spot = self._boundary(subject)  # first, so that an undo waits behind the edit that it is for
        if isinstance(command, cmd.Rethink):
            return self._rethink(command, spot)
        if isinstance(command, cmd.Note):
            subject = self._seam.subjects[0]
            changes = [cmd.Change(field=f"run.notes.{max(self.notes, default=-1) + 1}", value=command.text)]
        elif isinstance(command, cmd.Undo):
            subject, changes, undoes = self._last_edit()
        else:
            changes = command.all_changes
        spot = self._boundary(subject)
        if isinstance(command, cmd.Edit) and command.dry_run:
            self._edit(subject, changes).revert()
            context = self._seam.detached_context()
            self.previewing = asyncio.create_task(self._preview(subject, changes, command), context=context)
            return None
        self._seam.sync()
        applied = self._edit(subject, changes).changes
        self._make_stale(EDITED)
        edited = ev.ContextEdited(context=subject.number, phase=subject.phase, changes=applied, undoes=undoes)
        spot.record(edited.model_copy(update=echo(command)))
        self.applying = True
        try:
            self._seam.record(*subject.differences(self._seam.state))
        finally:
            self.applying = False
        if any(change.field == "run.model" for change in applied):
            self._seam.models.drop_thinking()
        return None

    def replay(self, event: ev.ContextEdited | ev.Accepted) -> None:
        if isinstance(event, ev.Accepted):
            return self._make_stale(RETHINK)
        self._make_stale(EDITED)
        # Notes and the choice of model belong to the run, and are read from its state.
        changes = [
            cmd.Change(field=change.field, value=change.value, scope=change.scope)
            for change in event.changes
            if not change.field.startswith("run.")
        ]
        try:
            if subject := self._seam.subjects.get(event.context):
                subject.edit(changes)
        except EditError as error:
            self._seam.replay.mismatch(f"An edit in the recorded run does not fit today's code: {error}")

    def dropped_since(self, revision: int | None) -> ev.DecisionDropped | None:
        return None if revision in (None, self.revision) else ev.DecisionDropped(reason=self._stale_because)

    async def still_stands(self, revision: int) -> bool:
        """Wait out a pause with a decision in hand, and say whether nothing has made it stale."""
        with self._seam.at("commit", "acts", takes_edits=True) as spot:
            if await spot.recorded(optional=True):
                return False
            if not spot.live:
                return True
            await self.wait_while_fresh(spot, revision)
            if dropped := self.dropped_since(revision):
                spot.record(dropped)
            return dropped is None

    async def wait_while_fresh(self, spot: Spot, revision: int | None) -> None:
        await self._seam.operator.admit(spot, unless=lambda: self.dropped_since(revision) is not None)

    def _make_stale(self, because: str) -> None:
        self.revision += 1
        self._stale_because = because

    def _rethink(self, command: cmd.Rethink, spot: Spot) -> None:
        seam = self._seam
        if seam.verdicts.awaits_replay():
            raise NotYet
        in_hand = seam.state.stage == "think" or (seam.state.decision is not None and not seam.state.open_calls)
        if not seam.verdicts.drop_held() and not in_hand:
            raise RefusedError("The model has no decision in hand to drop.")
        self._make_stale(RETHINK)
        seam.models.drop_thinking()
        spot.record(ev.Accepted(command="rethink", **echo(command)))

    def _boundary(self, subject: Subject) -> Spot:
        """An open place that a replay will come by, so that it makes the edit at the same point."""
        for spot in self._seam.spots:
            if spot.takes_edits and spot.live and spot.tape == subject.tape:
                return spot
        raise NotYet

    def _edit(self, subject: Subject, changes: list[cmd.Change]) -> Edited:
        try:
            return subject.edit(changes)
        except EditError as error:
            raise RefusedError(str(error), error.field) from None

    def _last_edit(self) -> tuple[Subject, list[cmd.Change], int]:
        seam = self._seam
        for edit in reversed(seam.state.edits):
            event, subject = edit.event, seam.subjects.get(edit.event.context)
            if edit.undone or event.undoes is not None or subject is None:
                continue
            in_its_phase = event.phase == subject.phase or all(change.scope == "run" for change in event.changes)
            if in_its_phase and edit.history == seam.histories.of(subject.context.cognitive_history):
                back = [cmd.Change(field=c.field, value=c.previous, scope=c.scope) for c in reversed(event.changes)]
                return subject, back, event.seq
        raise RefusedError("There is no edit to undo here. One that belonged to a phase has ended with it.")

    async def _preview(self, subject: Subject, changes: list[cmd.Change], command: cmd.Edit) -> None:
        seam = self._seam
        try:
            before = await subject.next_prompt()
            edited = subject.edit(changes)
            try:
                after = await subject.next_prompt()
            finally:
                edited.revert()
            base = seam.state.lines(seam.state.last_think)
            answer: ev.Event = ev.EditPreviewed(
                base=seam.state.last_think,
                delta_before=make_delta(base, to_lines(before)),
                delta=make_delta(base, to_lines(after)),
                tokens_before=sum(section.tokens for section in before),
                tokens=sum(section.tokens for section in after),
                **echo(command),
            )
        except Exception as error:
            answer = RefusedError(f"The prompt cannot be built: {headline(error)}").answering(command)
        self.previewing = None
        seam.record(answer)
        seam.operator.pump()
        seam.operator.wake()
