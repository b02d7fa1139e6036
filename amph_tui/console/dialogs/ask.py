"""Dialogs that ask for a text."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from functools import partial

from textual.app import ComposeResult
from textual.content import Content
from textual.widgets import Static

from amph_tui.console.dialogs.dialog import Dialog
from amph_tui.console.text import safe
from amph_tui.console.widgets.message_box import MessageBox
from amph_tui.console.widgets.text_box import TextBox


class AskText(Dialog[str]):
    """Asks for a text and passes it to `submit`. If that returns an error, the dialog stays open with the text."""

    AUTO_FOCUS = "TextBox"

    def __init__(
        self,
        title: str,
        about: str | Content = "",
        *,
        text: str = "",
        placeholder: str = "",
        verb: str = "send",
        submit: Callable[[str], Awaitable[str | None]] | None = None,
        box: MessageBox | None = None,
    ) -> None:
        super().__init__(title, [("enter", verb), ("ctrl+j", "new line"), "cancel"])
        self._about = safe(about, "$muted", limit=600) if isinstance(about, str) else about
        self._act = submit
        self.box = box or TextBox(text, placeholder=placeholder, enter_submits=True)

    def body(self) -> ComposeResult:
        if self._about:
            yield Static(self._about)
        yield self.box
        if isinstance(self.box, MessageBox):
            yield self.box.suggestions

    def on_text_box_submitted(self, message: TextBox.Submitted) -> None:
        if self._act:
            self.submit(partial(self._act, message.text), message.text)
        else:
            self.close(message.text)


class AskLine(AskText):
    """Asks for a number or a name."""

    def on_mount(self) -> None:
        self.hints.show([("enter", "confirm"), "cancel"])
