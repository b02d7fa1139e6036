"""The selected entry of the inbox in full, and the verdicts on it."""

from __future__ import annotations

import asyncio
from collections.abc import Callable

from textual import getters
from textual.app import ComposeResult
from textual.containers import Vertical
from textual.message import Message
from textual.widgets import Static

from amph_tui.config.options import LaunchError
from amph_tui.console import details
from amph_tui.console.base_app import BaseApp
from amph_tui.console.dialogs.ask import AskText
from amph_tui.console.dialogs.choose import Choice, Choose
from amph_tui.console.dialogs.verdicts import NO_RULE, AlwaysAllow, Modify, rejection
from amph_tui.console.dialogs.viewer import Viewer
from amph_tui.console.runs.inbox import InboxEntry
from amph_tui.console.text import safe_line
from amph_tui.console.widgets.held_call import TOO_SOON, remarks, title_of
from amph_tui.console.widgets.hints import Hint
from amph_tui.console.widgets.text_view import Block, TextView
from amph_tui.formats.attachments import as_typed
from amph_tui.protocol import commands
from amph_tui.protocol.events import CommandRefused

_DONE = {"approve": "Approved.", "reject": "Rejected.", "answer": "Answered."}


class VerdictSender:
    """Sends one entry's verdict through the store."""

    def __init__(self, app: BaseApp, entry: InboxEntry, changed: Callable[[], object]) -> None:
        self.app, self._entry, self._changed = app, entry, changed

    async def refusal(self, command: commands.Command) -> str | None:
        if not self._entry.is_open:
            return f"This no longer waits for you. {self._entry.settled}"
        self._entry.sending = True
        self._changed()
        # Closing the dialog cancels its Textual worker, but the entry must still be updated with the answer.
        return await asyncio.shield(self._send(command))

    async def _send(self, command: commands.Command) -> str | None:
        entry = self._entry
        try:
            answer = await asyncio.to_thread(self.app.client.send, entry.item.run.id, command)
            if isinstance(answer, CommandRefused):
                return answer.reason
            if answer is None:
                entry.settled = "Sent. It takes effect when the run takes it up."
            elif command.type in _DONE:  # An added rule is not here: once edited, it may not cover this call.
                entry.settled = _DONE[command.type]
            return None
        except LaunchError as error:
            return error.message
        finally:
            entry.sending = False
            self._changed()


class InboxCard(Vertical):
    DEFAULT_CSS = """
    InboxCard { height: auto; padding-left: 1; background: $surface; border: round $warning; }
    InboxCard { border-title-style: bold; border-subtitle-color: $warning; }
    InboxCard:focus-within { border: heavy $warning; }
    InboxCard.-unknown { border: round $error; }
    InboxCard.-settled { border: round $line; border-title-color: $muted; }
    InboxCard > Static { color: $accent; }
    InboxCard > TextView { background: $surface; }
    """

    app = getters.app(BaseApp)

    class EntryChanged(Message):
        """A verdict on the entry has been sent, or has been answered."""

    def __init__(self) -> None:
        super().__init__()
        self.view = TextView(share=0.36)
        self._resume_note = Static("Your answer resumes this run in the background.")
        self.entry: InboxEntry | None = None
        self._drawn: object = None
        self._seen_at = 0.0
        self.display = False

    def compose(self) -> ComposeResult:
        yield from (self.view, self._resume_note)

    def on_mount(self) -> None:
        self.view.show_overflow_in(self)

    def show(self, entry: InboxEntry | None) -> None:
        self._resume_note.display = bool(entry and not entry.settled and not entry.item.run.live)
        drawn = entry and (entry, entry.settled)
        if drawn != self._drawn:
            self._drawn, self.entry, self.display = drawn, entry, entry is not None
            self.mark_shown()
            if entry:
                self.set_class(entry.item.kind == "unknown", "-unknown")
                self.set_class(bool(entry.settled), "-settled")
                self.border_title = safe_line(_title(entry))
                self.view.show(_blocks(entry))

    def mark_shown(self) -> None:
        self._seen_at = self.app.clock()

    def hints(self) -> list[Hint]:
        if self.entry is None or self.entry.settled:
            return [("down", "next")]
        choices: dict[str, list[Hint]] = {
            "approval": ["approve", "always", "modify", "reject"],
            "unknown": [("approve", "run it again"), ("reject", "do not")],
            "question": [("note", "answer")],
        }
        return choices[self.entry.item.kind]

    def read(self) -> None:
        if self.entry:
            self.app.push_screen(Viewer(_title(self.entry), _blocks(self.entry), file=f"{self.entry.item.id}.txt"))

    def decide(self, action: str) -> None:
        entry, app = self.entry, self.app
        if entry is None or not entry.is_open:
            return
        if action == "note" and entry.call:  # Without a dialog, an `a` in the typed note would approve the call.
            why = "This is a call, not a question. To leave the agent a note, open its run."
            app.push_screen(Choose("Nothing to answer", why, [Choice("", "", "Back")]))
            return
        if app.keyboard.came_too_soon(self._seen_at):
            app.notify(TOO_SOON, timeout=3)
            return
        sender, call = VerdictSender(app, entry, lambda: self.post_message(self.EntryChanged())), entry.call
        if call is None:
            if action == "note":
                app.push_screen(AnswerQuestion(entry, sender))
        elif action == "approve":
            app.run_worker(self._approve(sender, call.call))
        elif action == "reject":
            app.push_screen(rejection(sender, call))
        elif action == "modify" and call.request:
            app.push_screen(Modify(sender, call))
        elif action == "always" and call.request:
            if call.request.proposed_rule:
                app.push_screen(AlwaysAllow(sender, call, call.request.proposed_rule))
            else:
                app.notify(NO_RULE, severity="warning")

    async def _approve(self, sender: VerdictSender, call: str) -> None:
        if refusal := await sender.refusal(commands.Approve(call=call)):
            sender.app.notify(refusal, severity="warning", timeout=15)


class AnswerQuestion(AskText):
    def __init__(self, entry: InboxEntry, sender: VerdictSender) -> None:
        async def answer(text: str) -> str | None:
            return await sender.refusal(commands.Answer(question=entry.item.id, text=text))

        super().__init__(_title(entry), verb="answer", submit=answer)
        self._prompt = _prompt(entry)

    def body(self) -> ComposeResult:
        yield from (TextView(self._prompt, share=0.45), self.box)


def _title(entry: InboxEntry) -> str:
    run, agent = entry.item.run, entry.item.event.agent
    what = title_of(entry.call, agent) if entry.call else f"{agent or 'The agent'} asks"
    return f"{what} · {run.agent[:30]} {run.id}"


def _prompt(entry: InboxEntry) -> str:
    return getattr(entry.item.event, "prompt", "") or "(The agent gave no question.)"


def _blocks(entry: InboxEntry) -> list[Block]:
    if entry.settled:
        return [Block(entry.settled, "bold")]
    run, call = entry.item.run, entry.call
    blocks = [*details.held_blocks(call), *remarks(call)] if call else [Block(_prompt(entry))]
    return [*blocks, Block(as_typed(run.goal), "$muted", label="Goal: ")] if run.goal else blocks
