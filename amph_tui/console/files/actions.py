"""The keys for files. The coroutines wait for dialogs, so each must run in a Textual worker."""

from __future__ import annotations

import asyncio
import contextlib
from collections.abc import AsyncIterator, Callable, Sequence
from functools import partial

from amph_tui.config.options import LaunchError
from amph_tui.console.files.restore import ConfirmRestore
from amph_tui.console.handle import RunHandle
from amph_tui.console.messages import ShowText
from amph_tui.console.widgets.text_view import Block, heading
from amph_tui.formats.display import counted
from amph_tui.protocol import commands
from amph_tui.protocol.events import FilesChanged
from amph_tui.protocol.records import FileChange
from amph_tui.sessions.rewinding import RestorePreview, Rewinder
from amph_tui.state.agent_tree import top_step
from amph_tui.state.file_history import changes_of

_LISTED = 500


async def files(run: RunHandle) -> None:
    try:
        changed, diff = await asyncio.to_thread(Rewinder(run.shown).whole_run)
    except LaunchError as error:
        return run.app.notify(error.message, severity="warning")
    blocks = (
        [*_listed(changed), heading("Diff"), Block(diff, kind="diff")]
        if changed
        else "The files are as the run found them."
    )
    run.app.post_message(ShowText(f"What the run has changed · {counted(len(changed), 'file')}", blocks, "run.diff"))
    return None


async def show_with_diff(run: RunHandle, changes: list[FilesChanged], step: ShowText) -> None:
    assert not isinstance(step.blocks, str)
    rewinder, blocks = Rewinder(run.state), list(step.blocks)
    for changed in changes:
        blocks += [heading(f"{counted(changed.count, 'file')} changed"), *_listed(changed.files)]
        try:
            blocks.append(Block(await asyncio.to_thread(rewinder.diff, changed.before, changed.after), kind="diff"))
        except LaunchError as error:
            blocks.append(Block(error.message, "$muted"))
    run.app.post_message(ShowText(step.title, blocks, step.file))


async def rewind(run: RunHandle) -> None:
    if run.state.started:
        step = _chosen_step(run)
        await _ask_and_restore(run, lambda rewinder: rewinder.before_step(step))


async def undo_restore(run: RunHandle) -> bool:
    """Offer to undo the last restore, and return True, if that is the operator's latest change."""
    edits = [edit for edit in run.state.edits if not edit.undone]
    with contextlib.suppress(LaunchError):
        if (edits and edits[-1].is_about_a_restore) or (run.state.started and Rewinder(run.state).untold()):
            await _ask_and_restore(run, lambda rewinder: rewinder.before_restore(None))
            return True
    return False


@contextlib.asynccontextmanager
async def held_still(run: RunHandle) -> AsyncIterator[None]:
    """Keep the run from writing. It goes on afterwards, unless the model has been told of a restore meanwhile."""
    told, pauses = len(run.state.edits), run.live and not (run.state.paused or run.state.awaiting)
    if pauses:
        await run.ask(commands.Pause())
    try:
        if calls := run.running_calls:
            end = run.app.key_name("end_call")
            raise LaunchError(f"{calls[0].tool} is still running, and may write. Wait for it, or end it with {end}.")
        yield
    finally:
        if pauses and run.live and len(run.state.edits) == told:
            run.send(commands.Resume())


async def _ask_and_restore(run: RunHandle, look: Callable[[Rewinder], RestorePreview]) -> None:
    app = run.app
    try:
        async with held_still(run):
            if not run.live and (await asyncio.to_thread(app.client.info, run.state.run)).live:
                raise LaunchError("Another process has resumed this run. Open it again.")
            rewinder = Rewinder(run.state)
            undoable = [restore.number for restore in reversed(rewinder.restores())]
            if preview := await app.push_screen_wait(ConfirmRestore(rewinder, partial(look, rewinder), undoable)):
                await _restore(run, rewinder, preview)
    except LaunchError as error:
        app.notify(error.message, severity="error", timeout=15)


async def _restore(run: RunHandle, rewinder: Rewinder, preview: RestorePreview) -> None:
    if not preview.plan.changes:
        return
    app, known = run.app, set(preview.plan.left)
    restore = await asyncio.to_thread(rewinder.restore, preview)
    for note in rewinder.untold() if run.live else ():
        await run.ask(note)
    told = "The model is told." if run.live else "The model is told if the run goes on."
    resume = f", and {app.key_name('pause')} resumes" if run.live and run.state.paused else ""
    app.notify(
        f"Put back {counted(len(restore.files), 'file')}. {told} {app.key_name('undo')} undoes it{resume}.", timeout=10
    )
    if failed := [f"{label} ({why})" for label, why in preview.plan.left.items() if label not in known]:
        app.notify(f"Not put back: {', '.join(failed)}", severity="error", timeout=30)


def _chosen_step(run: RunHandle) -> int:
    """The selected step of the run's own history, or else the last that changed files."""
    shown, steps = run.shown, run.state.histories[0].steps
    if (selected := run.selected_step) is not None and selected < len(shown.history.steps):
        return top_step(shown, shown.context.history or 0, selected)
    if run.past or not run.state.file_changes:
        return len(shown.histories[0].steps)
    return next((step.index for step in reversed(steps) if changes_of(run.state, step)), len(steps))


def _listed(changes: Sequence[FileChange]) -> list[Block]:
    more = [Block(f"and {len(changes) - _LISTED:,} more", "$muted")] if changes[_LISTED:] else []
    return [*(Block(change.label, label=f"{change.kind:<9}") for change in changes[:_LISTED]), *more]
