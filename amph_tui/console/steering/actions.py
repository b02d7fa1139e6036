"""What an operator does to the run as a whole: pause, note, answer, rehearse, go on, stop and quit."""

from __future__ import annotations

from amph_tui.config.options import LaunchError, RunOptions
from amph_tui.console.dialogs.ask import AskText
from amph_tui.console.dialogs.choose import Choice, Choose
from amph_tui.console.dialogs.question import Question
from amph_tui.console.handle import RunHandle
from amph_tui.console.messages import ShowLauncher, ShowRun, ShowText
from amph_tui.console.steering.conversation import attach_files, entries_of
from amph_tui.console.steering.lifecycle import confirm_load, leave, resume
from amph_tui.console.text import call_line
from amph_tui.console.widgets.message_box import MessageBox
from amph_tui.console.widgets.painting import clip
from amph_tui.console.widgets.text_view import Block, heading
from amph_tui.protocol import commands
from amph_tui.protocol.events import RunFinished
from amph_tui.protocol.records import WayOn


def pause(run: RunHandle) -> None:
    resuming = bool(run.state.paused or run.pause_requested)
    run.send(commands.Resume() if resuming else commands.Pause())
    run.set_pause_requested(run.live and not resuming)


def step(run: RunHandle) -> None:
    if run.held:
        keys = run.app.key_name("approve"), run.app.key_name("reject")
        run.app.notify("A call is held, and stepping does not release it: {} approves, {} rejects.".format(*keys))
    else:
        run.send(commands.StepOnce())


def note(run: RunHandle) -> None:
    async def submit(text: str) -> str | None:
        return await run.refusal(commands.Note(text=text.strip())) if text.strip() else "Write a note, or cancel."

    if not run.needs_live():
        return
    if run.state.questions:
        answer(run)
    else:
        about = "The model reads it in its next request, and in every one after."
        run.app.push_screen(AskText("Note to the agent", about, submit=submit))


def answer(run: RunHandle) -> None:
    if asked := next(iter(run.state.questions.values()), None):
        run.app.push_screen(Question(run, asked))


async def end_call(run: RunHandle) -> None:
    """A tool that runs another agent is listed after that agent's own calls."""
    if not (calls := run.running_calls[::-1]):
        return run.app.notify("No call is running.", timeout=3)
    chosen: str | None = calls[0].call
    if len(calls) > 1:
        choices = [
            Choice(call.call, str(number) * (number < 10), clip(call_line(call.tool, call.arguments), 60).plain)
            for number, call in enumerate(calls, start=1)
        ]
        chosen = await run.app.push_screen_wait(Choose("End which call?", "", choices))
    if chosen and (refusal := await run.refusal(commands.Cancel(call=chosen))):
        run.app.notify(refusal, severity="warning")
    return None


async def rehearsal(run: RunHandle) -> None:
    turn_on = not run.state.rehearsing
    if not turn_on and run.held:
        about = f"A call is held. To reject it, cancel and press {run.app.key_name('reject')}."
        choices = [
            Choice("", "n", "Keep rehearsal mode on"),
            Choice("off", "y", "Turn it off", "only tools that need approval are held"),
        ]
        if not await run.app.push_screen_wait(Choose("Turn rehearsal mode off?", about, choices)):
            return
    refusal = await run.refusal(commands.Configure(rehearse=turn_on))
    notice = "Rehearsal mode is on: calls wait for your verdict." if turn_on else "Rehearsal mode is off."
    run.app.notify(refusal or notice, severity="warning" if refusal else "information", timeout=3)


def warnings(run: RunHandle) -> None:
    blocks = []
    for warned in run.state.warnings_from():
        blocks += [Block(warned.text, label="! ", label_style="$warning")]
        blocks += [Block(warned.detail, "$muted", label="  ")] if warned.detail else []
    if run.app.problems:
        blocks += [heading("Settings"), *(Block(problem, label="! ") for problem in run.app.problems)]
    run.warnings_read = len(run.state.warnings)
    run.app.post_message(ShowText("Warnings", blocks or "There are none.", "warnings.txt"))


def output(run: RunHandle) -> None:
    from amph_tui.console.dialogs.output import Output

    if run.state.started:
        run.app.push_screen(Output(run))


async def reload(run: RunHandle) -> None:
    app, earlier = run.app, run.state.run
    if not run.state.started:
        if run.ended:
            app.post_message(ShowRun(run.feed.opener, converses=run.opening is not None))
        return
    if run.live and run.link and run.link.owned and not run.state.awaiting:
        choices = [Choice("", "n", "Keep this one going"), Choice("yes", app.key_name("reload"), "Run it again")]
        about = "This run is interrupted, and can be resumed. The new one starts from step 0."
        if not await app.push_screen_wait(Choose("Run again from the current source?", about, choices)):
            return
    elif not await confirm_load(run, "Run it again from the current source?", "Load it and run it"):
        return
    options = RunOptions(yes=bool(app.options and app.options.yes))
    converses = bool(run.state.origin.get("conversation"))
    app.post_message(ShowRun(lambda: app.client.again(earlier, options), converses=converses))


async def continue_run(run: RunHandle) -> None:
    """Resume a run that has ended, or give a finished one a follow-up goal."""
    app, status = run.app, run.status
    if not run.ended or not run.state.started:
        return
    if status == "stopped":
        app.notify(f"A stopped run cannot be resumed. {app.key_name('fork')} forks it.", severity="warning")
        return

    if status == "finished" and run.state.is_wrapped:
        app.notify(
            f"The program has ended. {app.key_name('reload')} runs it again, and {app.key_name('fork')} forks it."
        )
        return

    async def follow_up(goal: str) -> str | None:
        try:
            return await resume(run, await attach_files(run, goal)) if goal.strip() else "Write a goal, or cancel."
        except LaunchError as error:
            return error.message

    if not await confirm_load(run):
        return
    if status == "finished":
        box = MessageBox("", lambda: run.workspace, lambda: entries_of(run))
        about = "A new goal for the agent, on the same context. @ attaches a file, and ↑ recalls an earlier goal."
        app.push_screen(AskText("Follow up", about, submit=follow_up, box=box))
    elif problem := await resume(run):
        app.notify(problem, severity="error", timeout=15)


async def go_on(run: RunHandle) -> None:
    """Take the way on that the outcome pane offers after a replay has stopped."""
    app, end = run.app, run.state.finished
    if not (run.ended and end and end.fork_at is not None):
        app.notify("This is for a run whose resume was stopped by a change.")
    elif (way := await _choose_way(run, end)) and await confirm_load(run) and (problem := await resume(run, way=way)):
        app.notify(problem, severity="error", timeout=15)


async def _choose_way(run: RunHandle, end: RunFinished) -> WayOn | None:
    from amph_tui.state.way_on import WHEN, what_it_does

    if len(ways := end.ways_on) == 1:
        return ways[0]
    keys = {way: "f" if way == "fork" else "k" for way in ways}
    about = [
        Block(f"{WHEN[way]}:\n{what_it_does(way, end)}", label=f"{keys[way]}  ", label_style="bold $primary")
        for way in ways
    ]
    choices = [Choice(way, keys[way], "Fork it" if way == "fork" else "Keep what is recorded") for way in ways]
    chosen = await run.app.push_screen_wait(
        Choose("How should it go on?", about, [Choice("", "n", "Not now"), *choices])
    )
    return next((way for way in ways if way == chosen), None)


async def stop(run: RunHandle) -> None:
    about = "A stopped run cannot be resumed. You can still read it, and fork it."
    choices = [Choice("", "n", "Keep it going"), Choice("stop", "y", "Stop it")]
    choice = await run.app.push_screen_wait(Choose("Stop the run?", about, choices)) if run.live else "stop"
    if choice:
        run.send(commands.Stop())


async def quit(run: RunHandle) -> None:
    if await leave(run, "Quit"):
        run.app.exit()


async def launcher(run: RunHandle) -> None:
    if await leave(run, "Leave"):
        run.app.post_message(ShowLauncher())
