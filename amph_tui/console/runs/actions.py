"""What the keys for stored runs do. Screens are imported when they are first wanted."""

from __future__ import annotations

from typing import TYPE_CHECKING

from amph_tui.console.handle import RunHandle
from amph_tui.console.runs.timeline import Timeline, steps_until

if TYPE_CHECKING:
    from amph_tui.console.app import ConsoleApp


def timeline(run: RunHandle) -> None:
    if not run.state.started:
        return
    bar = _bar_of(run)
    if bar and bar.display:
        bar.go(bar.present)
        bar.display = False
        if bar.has_focus:
            run.screen.history.focus()
    elif bar or run.screen.feed.was_live or not run.state.steps:
        bar = _shown_bar(run)
        bar.call_after_refresh(bar.focus)
        bar.read_journal()
        if (selected := run.selected_step) is not None:
            bar.go(steps_until(run.state, run.shown.history.steps[selected].seq))
    else:  # a stored run has just been opened, and nobody has asked for its past yet
        _shown_bar(run)


def earlier(run: RunHandle) -> None:
    if run.state.started:
        _shown_bar(run).action_move(-1)


def later(run: RunHandle) -> None:
    if run.state.started:
        _shown_bar(run).action_move(1)


def _bar_of(run: RunHandle) -> Timeline | None:
    return next(iter(run.screen.query_one("#timeline-slot").query(Timeline)), None)


def _shown_bar(run: RunHandle) -> Timeline:
    if (bar := _bar_of(run)) is None:
        run.screen.query_one("#timeline-slot").mount(bar := Timeline(run))
    bar.display = True
    return bar


async def fork(run: RunHandle) -> None:
    from amph_tui.console.runs import errands
    from amph_tui.console.runs.fork import Fork
    from amph_tui.console.screens.consent import code_of

    async def ask() -> None:
        code = await code_of(run.app, run.state.run)
        if run.screen.is_active:
            run.app.push_screen(Fork(run, code))

    if run.state.started:
        await errands.reporting(run.app, ask())


async def diff(run: RunHandle) -> None:
    from amph_tui.console.runs import errands

    if run.state.started:
        await errands.reporting(run.app, errands.compare_run(run.app, run.state.run))


def runs(app: ConsoleApp) -> None:
    from amph_tui.console.runs.runs import RunsScreen

    if not any(isinstance(screen, RunsScreen) for screen in app.screen_stack):
        app.push_screen(RunsScreen())


def show_diff(app: ConsoleApp, a: str, b: str, *, alone: bool = False) -> None:
    """With `alone`, closing the comparison ends the program."""
    from amph_tui.console.runs.diff import DiffScreen

    app.push_screen(DiffScreen(a, b), lambda _: app.exit() if alone else None)
