"""What only a run of an eval has: a copy of the workspace, and commands that need no operator."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Sequence
from pathlib import Path

from amph_tui.config.folders import files_folder, workspace_copy
from amph_tui.config.options import RunOptions
from amph_tui.protocol import events as ev
from amph_tui.protocol.commands import Answer, Edit
from amph_tui.protocol.stored_names import TRIAL_EDIT
from amph_tui.protocol.trials import Trial
from amph_tui.sessions.local_run import LocalRun
from amph_tui.sessions.origin import Origin
from amph_tui.sessions.rewinding import Rewinder
from amph_tui.sessions.workspace_copy import WorkspaceCopy


def take_trial(origin: Origin, options: RunOptions) -> None:
    """This comes before the agent is loaded, because its file may make tools for the workspace."""
    if options.trial:
        origin.trial = Trial.model_validate(options.trial)
    if options.workspace:
        origin.workspace = origin.relative(options.workspace)


def copy_for(run: str, origin: Origin) -> WorkspaceCopy | None:
    return WorkspaceCopy(run, origin.workspace_path) if origin.trial else None


def relocating_tools(run: str, origin: Origin) -> contextlib.AbstractContextManager[None]:
    return copy.relocating_tools() if (copy := copy_for(run, origin)) else contextlib.nullcontext()


def copy_for_fork(copy: WorkspaceCopy, parent: Rewinder, at: int, past: Sequence[ev.Event]) -> None:
    """Give a fork the files as they were before its step, as far as its parent's checkpoints tell."""
    run, source = past[-1].run, Path(os.path.realpath(workspace_copy(parent.run)))
    source = source if source.is_dir() else copy.original
    # The parent may have had a checkpoint only for its own folder, and a workspace too large to copy.
    if parent.changed_the_workspace or source != copy.original:
        copy.folder(source, lambda draft: parent.restore_into(at, source, draft, files_folder(run)))
    else:
        parent.restore_into(at, source, None, files_folder(run))
    for event in past:
        if isinstance(event, ev.SurroundingsRead):  # They name the workspace, and the model may use that path.
            event.sections = {name: text.replace(str(source), str(copy.path)) for name, text in event.sections.items()}


def stand_in_for_operator(link: LocalRun, trial: Trial) -> None:
    if trial.changes and not any(edit.event.id == TRIAL_EDIT for edit in link.seam.state.edits):
        link.send(Edit(changes=trial.changes, context=0, id=TRIAL_EDIT, who="experiment"))

    def answer(event: ev.Event) -> None:
        if isinstance(event, ev.HumanAsked) and trial.case.human_reply is not None:
            link.send(Answer(question=event.question, text=trial.case.human_reply, who="case"))

    link.seam.add_listener(answer)
