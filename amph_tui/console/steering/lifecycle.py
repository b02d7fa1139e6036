"""Resuming the run in view, and leaving it."""

from __future__ import annotations

import asyncio
import contextlib
from dataclasses import replace

from amph_tui.config.options import LaunchError, RunOptions
from amph_tui.console.dialogs.choose import Choice, Choose
from amph_tui.console.dialogs.consent import describe_code, open_link
from amph_tui.console.handle import RunHandle
from amph_tui.console.messages import ShowRun
from amph_tui.protocol import commands
from amph_tui.protocol.link import RunLink
from amph_tui.protocol.records import WayOn
from amph_tui.state.reruns import what_runs_again


async def resume(
    run: RunHandle,
    follow_up: str | None = None,
    *,
    model: str | None = None,
    base_url: str | None = None,
    way: WayOn | None = None,
) -> str | None:
    """Resume the run in this process and show it. Return an error message if that fails.

    `way` is how to go on after a change has stopped a replay.
    """
    app, state = run.app, run.state
    spent = run.status == "exhausted" and state.controls.budget_spent(
        state.steps, state.spending.tokens, state.spending.cost
    )
    given = app.options or RunOptions()
    options = replace(given, agent=None, goal=None, model=model, base_url=base_url, paused=bool(spent))
    options.restore_files = options.conversation = False
    options.typed_fields = {}
    options.model_options = ()  # the run has recorded them, with the model that they are for
    options.accept_changes, options.keep_results = way == "accept_changes", way == "keep_results"

    def start() -> RunLink:
        if way == "fork" and state.finished:
            at = state.finished.fork_at or 0
            return app.client.fork(state.run, at, replace(options, yes=False, skip_finished=True))
        return app.client.resume(state.run, options, follow_up)

    async def open_and_show() -> str | None:
        try:
            link = await open_link(app, start)
        except LaunchError as error:
            return f"{error.message}\n{error.detail}".strip()
        if link:
            app.post_message(ShowRun(lambda: link, converses=bool(state.origin.get("conversation"))))
        if link and spent:
            app.notify(f"{spent} {app.key_name('breakpoints')} raises it.")
        return None

    # Closing a dialog cancels its Textual worker, which would leave the lease held and nobody following the run.
    return await asyncio.shield(open_and_show())


async def confirm_load(run: RunHandle, title: str = "Go on with this run?", verb: str = "Load it and go on") -> bool:
    """Ask before loading the agent's code, unless this process has run it already."""
    if run.link and run.link.owned:
        return True
    try:
        about = await describe_code(run.app, run.state.run)
    except LaunchError as error:
        run.app.notify(error.message, severity="error", timeout=15)
        return False
    choices = [Choice("", "n", "Not now"), Choice("yes", "y", verb)]
    return bool(await run.app.push_screen_wait(Choose(title, about, choices)))


async def leave(run: RunHandle, verb: str) -> bool:
    """Ask what to do with a run in this process before leaving it. Return False if the operator stays."""
    if not (run.link and run.link.owned and run.live) or run.state.awaiting:
        return True
    choices = [
        Choice("resumable", "q", verb, "the run waits, and can be resumed"),
        Choice("background", "b", "Leave it going", "in the background; open it again at any time"),
        Choice("stop", "s", "Stop it", "for good"),
    ]
    choice = await run.app.push_screen_wait(Choose(f"{verb}?", _about_leaving(run), choices))
    if choice == "stop":
        with contextlib.suppress(TimeoutError):  # An agent that blocks its loop never answers. Leaving interrupts it.
            async with asyncio.timeout(3):
                await run.ask(commands.Stop())
    elif choice == "background" and run.live:
        wait = Choose("Handing over…", "Calls in flight finish here first.", [Choice("", "", "Watch them")])
        run.app.push_screen(wait)
        try:
            await asyncio.to_thread(run.app.client.detach, run.link.run)
        except LaunchError as error:
            run.app.notify(f"{error.message} The run can be resumed.", severity="error", timeout=15)
            return False
        finally:
            wait.close()
        run.detached = True
    return choice is not None


def _about_leaving(run: RunHandle) -> str:
    if not run.state.is_wrapped:
        return ""
    about = "The program ends here. To go on, later or in the background, it is started again and replayed."
    return f"{about} {what_runs_again(run.state) or ''}".strip()
