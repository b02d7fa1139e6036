"""What an operator does with a stored run: open, resume, compare and delete. Each wants a worker."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING

from amph_tui.config.options import LaunchError, RunOptions
from amph_tui.console.screens import steering
from amph_tui.console.screens.asking import Choice, Choose
from amph_tui.console.screens.consent import code_of, open_link
from amph_tui.console.text import count
from amph_tui.console.widgets.text_view import Block
from amph_tui.journal.errors import StoreError

if TYPE_CHECKING:
    from amph_tui.console.app import ConsoleApp
    from amph_tui.journal.listing import RunInfo
    from amph_tui.protocol.link import RunLink


async def reporting(app: ConsoleApp, errand: Awaitable[None]) -> None:
    try:
        await errand
    except (LaunchError, StoreError) as error:
        app.notify(f"{error}\n{getattr(error, 'detail', '')}".strip(), severity="error", timeout=15)


def can_resume(run: RunInfo) -> bool:
    return not run.live and run.status not in ("finished", "stopped", "queued")


async def open_run(app: ConsoleApp, run: RunInfo) -> None:
    if await _leave_run_in_view(app):
        _show(app, lambda: app.desk.open(run.id))


async def resume_run(app: ConsoleApp, run: RunInfo) -> None:
    if not can_resume(run):
        cures = {
            "finished": f"has finished. Open it, and {app.key_name('continue')} gives it a follow-up goal.",
            "stopped": f"was stopped for good. Open it, and {app.key_name('fork')} forks it.",
        }
        app.notify(f"Run {run.id} {cures.get(run.status, 'is under way already. Open it to take part.')}")
        return
    about = [*_described(run), Block(await code_of(app, run.id))]
    choices = [Choice("", "n", "Not now"), Choice("yes", "y", "Resume it here")]
    if await app.push_screen_wait(Choose(f"Resume {run.id}?", about, choices)) and await _leave_run_in_view(app):
        # A run that has spent its budget pauses by itself, where the budget can be raised.
        link = await open_link(app, lambda: app.desk.resume(run.id, RunOptions()))
        if link:
            _show(app, lambda: link)


async def delete_run(app: ConsoleApp, run: RunInfo) -> None:
    if run.live:
        app.notify(f"Run {run.id} is in use by {run.owner}. Stop it first.", severity="warning")
        return
    about = [*_described(run), Block("Its journal, its log and the files in its own folder go for good. Forks stay.")]
    choices = [Choice("", "n", "Keep it"), Choice("yes", "y", "Delete it")]
    if await app.push_screen_wait(Choose(f"Delete {run.id}?", about, choices)):
        await asyncio.to_thread(app.desk.delete, run.id)
        app.notify(f"Deleted {run.id}.", timeout=3)


async def compare_run(app: ConsoleApp, run: str) -> None:
    from amph_tui.console.runs.diff import DiffScreen
    from amph_tui.console.runs.run_list import PickRun

    info, runs = await asyncio.to_thread(lambda: (app.desk.info(run), app.desk.store.runs()))
    if not (others := {other.id: other for other in runs if other.id != run}):
        app.notify(f"There is no other run to compare with. {app.key_name('fork')} forks this one.")
    elif chosen := await app.push_screen_wait(PickRun(info, list(others.values()))):
        is_older = chosen == info.parent or (others[chosen].parent != run and others[chosen].started <= info.started)
        app.push_screen(DiffScreen(chosen, run) if is_older else DiffScreen(run, chosen))


def _described(run: RunInfo) -> list[Block]:
    said = f"{run.agent}, {run.status} after {count(run.steps, 'step')}: {run.goal[:200]}"
    return [Block(said, "$muted"), Block("")]


async def _leave_run_in_view(app: ConsoleApp) -> bool:
    return app.run_screen is None or await steering.leave(app.run_screen.run, "Leave")


def _show(app: ConsoleApp, opener: Callable[[], RunLink]) -> None:
    if app.run_screen:
        app.options = None  # flags such as --yes and --workspace were given for the run that is being left
    app.call_later(app.show_run, opener)
