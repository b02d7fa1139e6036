"""What the operator does with a stored run: open, resume, fork, compare and delete it.

The coroutines wait for dialogs, so each must run in a Textual worker.
"""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable
from typing import TYPE_CHECKING

from textual.screen import ModalScreen

from amph_tui.config.options import LaunchError, RunOptions
from amph_tui.console.base_app import BaseApp
from amph_tui.console.dialogs.choose import Choice, Choose
from amph_tui.console.dialogs.consent import describe_code, open_link
from amph_tui.console.handle import RunHandle
from amph_tui.console.messages import ShowEval, ShowRun
from amph_tui.console.steering.lifecycle import leave
from amph_tui.console.widgets.text_view import Block
from amph_tui.formats.attachments import as_typed
from amph_tui.formats.display import counted
from amph_tui.journal.errors import StoreError

if TYPE_CHECKING:
    from amph_tui.journal.listing import RunInfo


async def fork(run: RunHandle) -> None:
    from amph_tui.console.runs.fork import Fork

    async def ask() -> None:
        code = await describe_code(run.app, run.state.run)
        if not isinstance(run.app.screen, ModalScreen) and not run.feed.closed:  # The operator may have moved on.
            run.app.push_screen(Fork(run, code))

    if run.state.started:
        await report_errors(run.app, ask())


async def diff(run: RunHandle) -> None:
    if run.state.started:
        await report_errors(run.app, compare_run(run.app, run.state.run))


async def export(run: RunHandle) -> None:
    from amph_tui.console.dialogs.viewer import save_bytes
    from amph_tui.journal.transfer import export_as

    choices = [
        Choice("html", "h", "A web page", "one file for a colleague; it needs no network"),
        Choice("md", "m", "Markdown", "to read"),
        Choice("jsonl", "j", "JSON Lines", "complete, for import and check"),
    ]
    app, name = run.app, run.state.run
    if run.state.started and (form := await app.push_screen_wait(Choose(f"Export {name}", "", choices))):
        save_bytes(app, lambda: b"".join(export_as(form, app.client.store.events(name))), f"run-{name}.{form}")


async def experiment(run: RunHandle) -> None:
    from amph_tui.console.runs.experiment import ExperimentDialog

    if run.state.started:
        run.app.push_screen(ExperimentDialog(run))


def save_case(run: RunHandle) -> None:
    from amph_tui.console.runs.save_case import SaveCase

    if run.state.started:
        run.app.push_screen(SaveCase(run))


async def report(run: RunHandle) -> None:
    async def show() -> None:
        info = await asyncio.to_thread(run.app.client.info, run.state.run)
        if info.batch and info.in_eval:
            run.app.post_message(ShowEval(info.batch))
        else:
            run.app.notify(f"This run is not part of an eval. {run.app.key_name('runs')} lists the evals.")

    if run.state.started:
        await report_errors(run.app, show())


def show_diff(app: BaseApp, a: str, b: str, *, alone: bool = False) -> None:
    """With `alone`, closing the comparison ends the program."""
    from amph_tui.console.runs.diff import DiffScreen

    app.push_screen(DiffScreen(a, b), lambda _: app.exit() if alone else None)


async def report_errors(app: BaseApp, action: Awaitable[None]) -> None:
    try:
        await action
    except (LaunchError, StoreError) as error:
        app.notify(f"{error}\n{getattr(error, 'detail', '')}".strip(), severity="error", timeout=15)


def can_resume(run: RunInfo) -> bool:
    return not run.live and run.status not in ("finished", "stopped", "queued")


async def open_run(app: BaseApp, run: RunInfo, in_view: RunHandle | None) -> None:
    if await _leave(in_view):
        app.post_message(ShowRun(lambda: app.client.open(run.id), keep_options=False))


async def resume_run(app: BaseApp, run: RunInfo, in_view: RunHandle | None) -> None:
    if not can_resume(run):
        remedies = {
            "finished": f"has finished. Open it, and {app.key_name('continue')} gives it a follow-up goal.",
            "stopped": f"was stopped for good. Open it, and {app.key_name('fork')} forks it.",
        }
        app.notify(f"Run {run.id} {remedies.get(run.status, 'is under way already. Open it to take part.')}")
        return
    about = [*_described(run), Block(await describe_code(app, run.id))]
    choices = [Choice("", "n", "Not now"), Choice("yes", "y", "Resume it here")]
    if await app.push_screen_wait(Choose(f"Resume {run.id}?", about, choices)) and await _leave(in_view):
        # A run that has spent its budget pauses by itself, and the operator can then raise the budget.
        link = await open_link(app, lambda: app.client.resume(run.id, RunOptions()))
        if link:
            app.post_message(ShowRun(lambda: link, keep_options=False))


async def delete_run(app: BaseApp, run: RunInfo) -> None:
    if run.live:
        app.notify(f"Run {run.id} is in use by {run.owner}. Stop it first.", severity="warning")
        return
    about = [*_described(run), Block("Its journal, log, checkpoints and own folder go for good. Forks stay.")]
    choices = [Choice("", "n", "Keep it"), Choice("yes", "y", "Delete it")]
    if await app.push_screen_wait(Choose(f"Delete {run.id}?", about, choices)):
        await asyncio.to_thread(app.client.delete, run.id)
        app.notify(f"Deleted {run.id}.", timeout=3)


async def compare_run(app: BaseApp, run: str) -> None:
    from amph_tui.console.runs.pick_run import PickRun

    info, runs = await asyncio.to_thread(lambda: (app.client.info(run), app.client.store.runs()))
    if not (others := {other.id: other for other in runs if other.id != run}):
        app.notify(f"There is no other run to compare with. {app.key_name('fork')} forks this one.")
    elif chosen := await app.push_screen_wait(PickRun(info, list(others.values()))):
        is_older = chosen == info.parent or (others[chosen].parent != run and others[chosen].started <= info.started)
        older, newer = (chosen, run) if is_older else (run, chosen)
        show_diff(app, older, newer)


def _described(run: RunInfo) -> list[Block]:
    text = f"{run.agent}, {run.status} after {counted(run.steps, 'step')}: {as_typed(run.goal)[:200]}"
    return [Block(text, "$muted"), Block("")]


async def _leave(in_view: RunHandle | None) -> bool:
    return in_view is None or await leave(in_view, "Leave")
