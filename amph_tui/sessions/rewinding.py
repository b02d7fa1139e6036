"""Putting a run's files back as they were before a step, or before an earlier restore."""

from __future__ import annotations

import contextlib
import itertools
import os
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from amph_tui.config.options import LaunchError
from amph_tui.formats.values import as_text
from amph_tui.protocol.commands import Note
from amph_tui.protocol.records import Area, FileChange
from amph_tui.rewind.folder_index import Limits
from amph_tui.rewind.git import CheckpointError
from amph_tui.rewind.restore_log import Restore, RestoreLog
from amph_tui.rewind.restoring import Plan, carry_out, make_plan
from amph_tui.sessions.checkpointing import checkpoints_of, taker_for
from amph_tui.state.file_history import Span, checkpoint_before, spans, writing_calls_from
from amph_tui.state.run_state import RunState
from amph_tui.state.views import CallView

_VERBS = {"added": "bring back", "changed": "put back", "deleted": "remove"}
_EDITS = ("write_file", "edit_file")
NO_CHECKPOINT = (
    "This run has no checkpoint. One is taken before the first call that may write, if git is installed, "
    "and unless the run began with --no-checkpoints or in an earlier release."
)


@dataclass
class RestorePreview:
    aim: str
    workspace: str
    plan: Plan
    outside: set[tuple[str, str]]
    """The files that were changed since by something other than the run's calls, such as the user."""
    also: dict[Area, list[str]]
    """The files that the target holds, and that have been ignored since."""
    first_call: str = ""
    """The first of the calls whose work is undone. A model may know no step by its number."""

    def lines(self) -> list[tuple[str, bool]]:
        """What would happen to each file, and whether that undoes a change from outside. Those come first."""
        changes = sorted(self.plan.changes, key=lambda change: change.key not in self.outside)
        return [(f"{_VERBS[change.kind]:<10}  {change.label}", change.key in self.outside) for change in changes]


class Rewinder:
    """Its methods block, and they raise `LaunchError`."""

    def __init__(self, state: RunState) -> None:
        self.checkpoints = checkpoints_of(state.run)
        self._log, self._spans = RestoreLog(self.checkpoints.folder), spans(state)
        self._changed = [file for changed in state.file_changes.values() for file in changed.files]
        self._lists_all = all(changed.count == len(changed.files) for changed in state.file_changes.values())
        self._told = {edit.event.id for edit in state.edits}
        self._state, self.run = state, state.run

    @property
    def changed_the_workspace(self) -> bool:
        return not self._lists_all or any(file.area == "workspace" for file in self._changed)

    def restores(self) -> list[Restore]:
        with _explained():
            return self._log.read()

    def untold(self) -> list[Note]:
        """The notes that tell the model of the restores which it does not know of."""
        step = len(self._state.histories[0].steps)
        return [Note(text=r.note(step), id=r.note_id) for r in self.restores() if r.note_id not in self._told]

    def diff(self, old: str, new: str, only: list[FileChange] | None = None) -> str:
        with _explained():
            return self.checkpoints.diff(old, new, only)

    def whole_run(self) -> tuple[list[FileChange], str]:
        """What the run's calls have changed in all, less what was put back, with its diff."""
        if not (timeline := self._timeline()):
            raise LaunchError(NO_CHECKPOINT)
        first, last, touched = timeline[0].before, timeline[-1].after, {file.key for file in self._changed}
        with _explained():
            files = [
                file for file in self.checkpoints.changes(first, last) if file.key in touched or not self._lists_all
            ]
        return files, self.diff(first, last, files)

    def before_step(self, step: int) -> RestorePreview:
        if not 0 <= step <= (steps := len(self._state.histories[0].steps)):
            raise LaunchError(f"The files can be put back to before step 0 to {steps}, not {step}.")
        if (target := checkpoint_before(self._state, step)) is None:
            raise LaunchError(NO_CHECKPOINT)
        preview, undone = self._preview(f"before step {step}", target), writing_calls_from(self._state, step)
        for path in self._ignored_among(undone, target):
            preview.plan.leave("workspace", path, "the agent wrote it, but it is ignored")
        if undone:
            preview.first_call = f"{undone[0].tool}({as_text(undone[0].arguments)[:100]})"
        return preview

    def before_restore(self, number: int | None) -> RestorePreview:
        """By default the latest. If that followed restores which were cut off, the first of those."""
        if not (restores := self.restores()):
            raise LaunchError("This run's files have not been restored, so there is nothing to undo.")
        if number is None:
            cut_off = itertools.takewhile(lambda restore: restore.after is None, reversed(restores[:-1]))
            number = len(restores) - len(list(cut_off))
        if not 1 <= number <= len(restores):
            raise LaunchError(f"There is no restore {number}; they run from 1 to {len(restores)}.")
        return self._preview(f"before restore {number}", restores[number - 1].before)

    def restore(self, preview: RestorePreview) -> Restore:
        """Afterwards, `preview.plan.left` also has the files that could not be written."""
        plan = preview.plan
        with _explained(), self.checkpoints.store(preview.workspace).writing():
            now = self._take(preview.workspace, preview.also)
            plan.leave_out(self.checkpoints.changes(plan.now, now), "it has changed since the preview")
            aim = preview.aim + f", and so before your call {preview.first_call}" * bool(preview.first_call)
            restore = Restore(len(self._log.read()) + 1, time.time(), aim, now, plan.target, files=_named(plan))
            self._log.write(restore)
            carry_out(self.checkpoints, plan)
            restore.files, restore.after = _named(plan), self._take(preview.workspace, preview.also)
            self._log.write(restore)
        return restore

    def hand_down(self, fork: str) -> None:
        """Give a fork this run's checkpoints, which then outlast this run."""
        checkpoints_of(fork).copy_from(self.checkpoints, [name for span in self._spans for name in span[1:]])

    def restore_for_fork(self, fork: str, step: int) -> RestorePreview:
        """Restore the workspace and the fork's own folder. Either run can undo it, and both models are told."""
        theirs = Rewinder(replace(self._state, run=fork))
        preview = theirs.before_step(step)
        if preview.plan.changes:
            restore = theirs.restore(preview)
            with _explained():
                self.checkpoints.copy_from(theirs.checkpoints, [restore.before, restore.after or restore.before])
                self._log.write(replace(restore, number=len(self._log.read()) + 1))
        return preview

    def restore_into(self, step: int, workspace: Path, its_copy: Path | None, run_folder: Path) -> None:
        """Put back, in copies of the workspace and of the run's folder, the files as they were before a step."""
        if not self._changed:
            return
        preview = self.before_step(step)
        roots: dict[Area, Path] = {"run_folder": Path(os.path.realpath(run_folder))}
        if its_copy and (covered := Path(preview.workspace)).is_relative_to(workspace):
            roots["workspace"] = its_copy / covered.relative_to(workspace)
        preview.plan.entries = {area: entries for area, entries in preview.plan.entries.items() if area in roots}
        with _explained():
            carry_out(self.checkpoints, preview.plan, roots)

    def _timeline(self) -> list[Span]:
        restores = (Span(each.time, each.before, each.after or each.before) for each in self.restores())
        return sorted([*self._spans, *restores])

    def _preview(self, aim: str, target: str) -> RestorePreview:
        with _explained():
            workspace = self.checkpoints.load(target).workspace
            plan = make_plan(self.checkpoints, self._take(workspace, {}), target)
            if also := plan.ignored_now:
                plan = make_plan(self.checkpoints, self._take(workspace, also), target)
            timeline = self._timeline()
            # What happened before the files were last as the target has them makes no difference now.
            start = max((at for at, span in enumerate(timeline) if target in span[1:]), default=len(timeline) - 1)
            ends = [span.after for span in timeline[start:]]
            gaps = zip(ends, [*(span.before for span in timeline[start + 1 :]), plan.now], strict=True)
            outside: set[tuple[str, str]] = {
                change.key for gap in set(gaps) for change in self.checkpoints.changes(*gap)
            }
        return RestorePreview(aim, workspace, plan, outside, also)

    def _ignored_among(self, calls: list[CallView], checkpoint: str) -> list[str]:
        """The ignored files that the file tools wrote. What a command did to one is not known."""
        with _explained():
            then = self.checkpoints.load(checkpoint)
            root, seen = Path(then.workspace), {file.path for file in self._changed}
            edits = (call for call in calls if call.tool in _EDITS and call.outcome and call.outcome.success)
            files = {Path(os.path.realpath(root / str(call.arguments.get("path")))) for call in edits}
            unseen = {file.relative_to(root).as_posix() for file in files if file.is_relative_to(root)} - seen
            return sorted(self.checkpoints.ignored(then, "workspace", list(unseen)))

    def _take(self, workspace: str, also: dict[Area, list[str]]) -> str:
        with contextlib.closing(taker_for(self._state.run, Path(workspace), Limits())) as taker:
            return taker.take(also)


def _named(plan: Plan) -> list[str]:
    return [change.label + " (removed)" * (change.kind == "deleted") for change in plan.changes]


@contextlib.contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except CheckpointError as error:
        raise LaunchError(f"The run's checkpoints cannot be used: {error}.") from None
