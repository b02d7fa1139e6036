"""What an operator does only to a wrapped program."""

from __future__ import annotations

from functools import partial

from textual.binding import Binding

from amph_tui.console.dialogs.ask import AskText
from amph_tui.console.dialogs.output import tail_of
from amph_tui.console.handle import RunHandle
from amph_tui.protocol import commands

_LINES_SHOWN = 4


class AskInput(AskText):
    BINDINGS = [Binding("ctrl+d", "end_input", priority=True)]

    def __init__(self, run: RunHandle) -> None:
        printed = "\n".join(tail_of(run.app.client.log_path(run.state.run))[1].split("\n")[-_LINES_SHOWN:])
        super().__init__("Input for the program", printed[-600:] or "It has printed nothing.", submit=self._send)
        self._run = run

    def on_mount(self) -> None:
        self.hints.show([("enter", "send"), ("ctrl+d", "end the input"), "cancel"])

    def action_end_input(self) -> None:
        self.submit(partial(self._run.refusal, commands.Input(text=self.box.text, end=True)), self.box.text)

    async def _send(self, text: str) -> str | None:
        return await self._run.refusal(commands.Input(text=f"{text}\n"))


def send_input(run: RunHandle) -> None:
    if _is_a_live_program(run):
        run.app.push_screen(AskInput(run))


async def hold_replies(run: RunHandle) -> None:
    if _is_a_live_program(run):
        turn_on = not run.state.controls.hold_replies
        refusal = await run.refusal(commands.Configure(hold_replies=turn_on))
        notice = "Every reply now waits for your verdict." if turn_on else "Replies are no longer held."
        run.app.notify(refusal or notice, severity="warning" if refusal else "information", timeout=3)


def _is_a_live_program(run: RunHandle) -> bool:
    if not run.state.is_wrapped:
        run.app.notify("This is for a program that was started with amph-tui wrap.", timeout=3)
    return run.state.is_wrapped and run.needs_live()
