"""The dialog in which the operator answers the agent's question."""

from __future__ import annotations

from textual.app import ComposeResult

from amph_tui.console.dialogs.ask import AskText
from amph_tui.console.handle import RunHandle
from amph_tui.console.widgets.text_box import TextBox
from amph_tui.console.widgets.text_view import TextView
from amph_tui.protocol import commands
from amph_tui.protocol.events import HumanAsked


class Question(AskText):
    DEFAULT_CSS = """
    Question > #frame { border: round $warning; }
    """

    def __init__(self, run: RunHandle, asked: HumanAsked) -> None:
        title = f"{asked.agent or 'The agent'} asks"
        super().__init__(title, verb="answer", submit=self._answer)
        self.run, self._asked, self._shown_at = run, asked, run.app.clock()
        self.hints.show([("enter", "answer"), ("ctrl+j", "new line"), ("cancel", "look around first")])
        if asked.timeout:
            self.set_title(title, f"it waits {asked.timeout:g} s")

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
