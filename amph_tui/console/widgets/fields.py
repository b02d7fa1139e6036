"""Places to type. Their cursors do not blink, so an idle console draws nothing."""

from __future__ import annotations

from dataclasses import dataclass

from rich.text import Text
from textual import events
from textual.message import Message
from textual.widgets import TextArea

from amph_tui.console.text import has_hidden, visible


class TextBox(TextArea):
    """Text of any number of lines. With `sends`, enter submits it, and a pasted or ctrl+j line break stays."""

    DEFAULT_CSS = """
    TextBox, TextBox:focus { height: auto; min-height: 3; max-height: 10; padding: 0 1; background: $background; }
    TextBox { border: round $line; border-title-color: $muted; scrollbar-size-vertical: 1; }
    TextBox:focus { border: round $primary; border-title-color: $primary; }
    TextBox .text-area--placeholder { color: $muted; }
    TextBox:nocolor .text-area--cursor { text-style: reverse; }
    """

    @dataclass
    class Submitted(Message):
        box: TextBox
        text: str

    def __init__(
        self, text: str = "", *, title: str = "", placeholder: str = "", sends: bool = False, id: str | None = None
    ) -> None:
        super().__init__(text, id=id, placeholder=placeholder, highlight_cursor_line=False)
        self.cursor_blink = False
        self.border_title = Text(visible(title)) if title else None
        self._sends = sends

    def on_mount(self) -> None:
        self.move_cursor(self.document.end)

    def on_key(self, event: events.Key) -> None:
        if self._sends and event.key in ("enter", "ctrl+j", "shift+enter"):
            event.stop()
            event.prevent_default()
            if event.key == "enter":
                self.post_message(self.Submitted(self, self.text))
            else:
                self.insert("\n")

    def get_line(self, line_index: int) -> Text:
        line = super().get_line(line_index)
        if has_hidden(line.plain):  # one character for one, so that the cursor stays where it belongs
            line.plain = "".join("\ufffd" if has_hidden(character) else character for character in line.plain)
        return line
