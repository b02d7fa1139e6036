"""What an operator does to the run as a whole: pause, note, answer, rehearse, go on, stop and quit."""

from __future__ import annotations

import asyncio
import contextlib
from dataclasses import replace

from textual.app import ComposeResult

from amph_tui.config.options import LaunchError, RunOptions
from amph_tui.console.handle import RunHandle
from amph_tui.console.screens.asking import AskText, Choice, Choose
from amph_tui.console.screens.consent import code_of, open_link
from amph_tui.console.widgets.fields import TextBox
from amph_tui.console.widgets.text_view import Block, TextView, heading
from amph_tui.protocol import commands
from amph_tui.protocol.events import HumanAsked


def pause(run: RunHandle) -> None:
    resuming = bool(run.state.paused or run.screen.pause_asked)
    run.send(commands.Resume() if resuming else commands.Pause())
    run.screen.pause_asked = run.live and not resuming
    run.screen.draw()


def step(run: RunHandle) -> None:
    if run.screen.card.held:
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


class Question(AskText):
    DEFAULT_CSS = """
    Question > #frame { border: round $warning; }
    """

    def __init__(self, run: RunHandle, asked: HumanAsked) -> None:
        super().__init__("The agent asks", verb="answer", submit=self._answer)
        self.run, self._asked, self._shown_at = run, asked, run.app.clock()
        self.hints.show([("enter", "answer"), ("ctrl+j", "new line"), ("cancel", "look around first")])
        if asked.timeout:
            self.set_title("The agent asks", f"it waits {asked.timeout:g} s")

    def body(self) -> ComposeResult:
        yield TextView(self._asked.prompt or "(The agent gave no question.)", share=0.45)
        yield self.box

    def on_mount(self) -> None:
        self.run.listen(self, self._check)

    def _check(self) -> None:
        if self._asked.question not in self.run.state.questions and not self.sending:
            if self.box.text:
                self.show_error("The question is no longer open: it was answered elsewhere, or timed out.")
            else:
                self.close()

    def on_text_box_submitted(self, message: TextBox.Submitted) -> None:
        if not message.text and self.run.app.keyboard.came_too_soon(self._shown_at):
            message.prevent_default()

    async def _answer(self, text: str) -> str | None:
        return await self.run.refusal(commands.Answer(question=self._asked.question, text=text))


async def rehearsal(run: RunHandle) -> None:
    turn_on = not run.state.rehearsing
    if not turn_on and run.screen.card.held:
        about = f"A call is held. To reject it, cancel and press {run.app.key_name('reject')}."
        choices = [
            Choice("", "n", "Keep rehearsal mode on"),
            Choice("off", "y", "Turn it off", "only tools that need approval are held"),
        ]
        if not await run.app.push_screen_wait(Choose("Turn rehearsal mode off?", about, choices)):
            return
    refusal = await run.refusal(commands.Configure(rehearse=turn_on))
    said = "Rehearsal mode is on: calls wait for your verdict." if turn_on else "Rehearsal mode is off."
    run.app.notify(refusal or said, severity="warning" if refusal else "information", timeout=3)


def warnings(run: RunHandle) -> None:
    from amph_tui.console.screens.viewer import Viewer

    blocks = []
    for warned in run.state.warnings:
        blocks += [Block(warned.text, label="! ", label_style="$warning")]
        blocks += [Block(warned.detail, "$muted", label="  ")] if warned.detail else []
    if run.app.problems:
        blocks += [heading("Settings"), *(Block(problem, label="! ") for problem in run.app.problems)]
    run.screen.warnings_read = len(run.state.warnings)
    run.app.push_screen(Viewer("Warnings", blocks or "There are none.", file="warnings.txt"))


async def carry_on(run: RunHandle) -> None:
    """Resume a run that has ended, or give a finished one a follow-up goal."""
    app, status = run.app, run.screen.status
    if not run.ended or not run.state.started:
        return
    if status == "stopped":
        app.notify(f"A stopped run cannot be resumed. {app.key_name('fork')} forks it.", severity="warning")
        return

    async def follow_up(goal: str) -> str | None:
        return await resume(run, goal) if goal.strip() else "Write a goal, or cancel."

    if not await may_load(run):
        return
    if status == "finished":
        app.push_screen(AskText("Follow up", "A new goal for the agent, on the same context.", submit=follow_up))
    elif problem := await resume(run):
        app.notify(problem, severity="error", timeout=15)


async def resume(
    run: RunHandle, follow_up: str | None = None, *, model: str | None = None, base_url: str | None = None
) -> str | None:
    """Show the run going on in this process. Returns why it cannot, if it cannot."""
    app, state = run.app, run.state
    spent = run.screen.status == "exhausted" and state.controls.budget_spent(
        state.steps, state.spending.tokens, state.spending.cost
    )
    given = app.options or RunOptions()
    options = replace(given, agent=None, goal=None, model=model, base_url=base_url, paused=bool(spent))

    async def go_on() -> str | None:
        try:
            link = await open_link(app, lambda: app.desk.resume(state.run, options, follow_up))
        except LaunchError as error:
            return f"{error.message}\n{error.detail}".strip()
        if link:
            app.call_later(app.show_run, lambda: link)
        if link and spent:
            app.notify(f"{spent} {app.key_name('breakpoints')} raises it.")
        return None

    # Closing a dialog cancels its worker, which would leave the run's lease held and nobody following it.
    return await asyncio.shield(go_on())


async def may_load(run: RunHandle) -> bool:
    """Ask first, unless this process has run the agent's code already."""
    if run.link and run.link.owned:
        return True
    try:
        about = await code_of(run.app, run.state.run)
    except LaunchError as error:
        run.app.notify(error.message, severity="error", timeout=15)
        return False
    choices = [Choice("", "n", "Not now"), Choice("yes", "y", "Load it and go on")]
    return bool(await run.app.push_screen_wait(Choose("Go on with this run?", about, choices)))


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
        run.app.show_launcher()


async def leave(run: RunHandle, verb: str) -> bool:
    """Settle what becomes of a run in this process. False if the operator stays."""
    if not (run.link and run.link.owned and run.live):
        return True
    choices = [
        Choice("resumable", "q", verb, "the run waits, and can be resumed"),
        Choice("background", "b", "Leave it going", "in the background; open it again at any time"),
        Choice("stop", "s", "Stop it", "for good"),
    ]
    choice = await run.app.push_screen_wait(Choose(f"{verb}?", "", choices))
    if choice == "stop":
        with contextlib.suppress(TimeoutError):  # code that blocks its loop never hears; leaving interrupts it
            async with asyncio.timeout(3):
                await run.ask(commands.Stop())
    elif choice == "background" and run.live:
        wait = Choose("Handing over…", "Calls in flight finish here first.", [Choice("", "", "Watch them")])
        run.app.push_screen(wait)
        try:
            await asyncio.to_thread(run.app.desk.detach, run.link.run)
        except LaunchError as error:
            run.app.notify(f"{error.message} The run can be resumed.", severity="error", timeout=15)
            return False
        finally:
            wait.close()
        run.app.detached = run.link.run
    return choice is not None
