"""What the debugger's keys do. Each screen is imported when it is first opened."""

from __future__ import annotations

from amph_tui.console.debugger.notices import resume_hint
from amph_tui.console.dialogs.ask import AskLine
from amph_tui.console.dialogs.choose import Choice, Choose
from amph_tui.console.handle import RunHandle
from amph_tui.protocol import commands
from amph_tui.protocol import events as ev
from amph_tui.protocol.paths import NotePath, parse_path


def edit(run: RunHandle) -> None:
    from amph_tui.console.debugger.editor import open_editor

    open_editor(run)


def prompt(run: RunHandle) -> None:
    from amph_tui.console.debugger.inspector import Inspector

    if run.state.requests or run.live:
        run.app.push_screen(Inspector(run))
    else:
        run.app.notify("This run has made no model call.")


def search(run: RunHandle) -> None:
    from amph_tui.console.debugger.search import Search

    run.app.push_screen(Search(run))


def breakpoints(run: RunHandle) -> None:
    from amph_tui.console.debugger.breakpoints import BreakpointsDialog

    if run.needs_live():
        run.app.push_screen(BreakpointsDialog(run))


def rules(run: RunHandle) -> None:
    from amph_tui.console.debugger.rules import RulesScreen

    run.app.push_screen(RulesScreen(run))


def model(run: RunHandle) -> None:
    from amph_tui.console.debugger.model import ChangeModel, RenameModel

    if run.opening:
        from amph_tui.console.steering.conversation import choose_first_model

        return run.app.run_action_worker(choose_first_model(run, run.opening))
    can_resume = run.ended and run.state.started and run.status not in ("finished", "stopped")
    if can_resume or run.needs_live():
        run.app.push_screen(RenameModel(run) if run.state.is_wrapped else ChangeModel(run))
    return None


async def undo(run: RunHandle) -> None:
    from amph_tui.console.files.actions import undo_restore

    if await undo_restore(run):
        return
    answer = await run.ask(commands.Undo())
    if isinstance(answer, ev.ContextEdited):
        names = (
            "a note" if isinstance(parse_path(one.field), NotePath) else one.field for one in reversed(answer.changes)
        )
        fields = ", ".join(dict.fromkeys(names))
        whose = f" in {run.state.title_of(answer.context)}" if answer.context else ""
        run.app.notify(f"Undid the edit of {fields}{whose}. {resume_hint(run)}".strip())
    elif isinstance(answer, ev.CommandRefused):
        run.app.notify(answer.reason, severity="warning")


async def rethink(run: RunHandle) -> None:
    if refusal := await run.refusal(commands.Rethink()):
        run.app.notify(refusal, severity="warning")
    else:
        run.app.notify(f"The decision is dropped, and the model thinks again. {resume_hint(run)}".strip())


async def grant(run: RunHandle) -> None:
    async def submit(text: str) -> str | None:
        number = text.strip() or "1"
        if not (number.isdecimal() and len(number) < 10 and int(number) > 0):
            return "Write a whole number from 1 up."
        return await run.refusal(commands.Grant(attempts=int(number)))

    if not run.needs_live():
        return
    breakpoints = run.state.controls.breakpoints
    if unit := next((unit for unit in reversed(run.state.units) if unit.out_of_attempts), None):
        about = f"{unit.name} has used all {unit.max_attempts:,} of its attempts. How many more?"
        run.app.push_screen(AskLine("Grant more attempts", about, placeholder="1", submit=submit))
    elif "attempts:*" in breakpoints:
        run.app.notify("No unit is out of attempts. The run will pause when one is.")
    else:
        choices = [Choice("", "n", "Leave it"), Choice("break", "y", "Pause when one is", "sets a breakpoint")]
        about = "Attempts are granted to a unit that has run out of them, and none has."
        if await run.app.push_screen_wait(Choose("Grant more attempts", about, choices)):
            run.send(commands.Configure(breakpoints=[*breakpoints, "attempts"]))
