"""The box for an API key, which never shows what is typed."""

from __future__ import annotations

import re

from textual.widgets import Input

from amph_tui.console.text import safe_line

_ASSIGNMENT = re.compile(r"^(?:(?:export |set )?\w*(?:KEY|TOKEN) *= *|Bearer )")


def read_key(typed: str) -> str:
    """The key in what was typed or pasted, which may be a line from a `.env` file. Raises ValueError."""
    key = _ASSIGNMENT.sub("", typed.strip()).strip("\"'")
    if not (key.isascii() and key.isprintable()) or " " in key:
        raise ValueError("The key holds a space or a character that is not ASCII: copy it again.")
    return key


class KeyBox(Input):
    DEFAULT_CSS = """
    KeyBox, KeyBox:focus { height: 3; padding: 0 1; background: $background; background-tint: transparent; }
    KeyBox { border: round $line; border-title-color: $muted; }
    KeyBox:focus { border: round $primary; border-title-color: $primary; }
    KeyBox > .input--placeholder { color: $muted; }
    KeyBox:nocolor > .input--cursor { text-style: reverse; }
    """

    def __init__(self) -> None:
        super().__init__(password=True)
        self.cursor_blink = False
        self.recipient = ""

    def ask_for(self, recipient: str, placeholder: str) -> None:
        """What was typed for another provider or server is dropped, so that it is never sent to this one."""
        if recipient != self.recipient:
            if self.value and self.recipient:
                self.app.notify(f"The key that you typed was for {self.recipient}, so it is cleared.")
            self.recipient, self.value = recipient, ""
        self.border_title = safe_line(f"Key for {recipient.partition('://')[2] or recipient}" if recipient else "Key")
        self.placeholder = placeholder

    def action_copy(self) -> None:
        """Textual would put the unmasked text on the clipboard."""

    def action_cut(self) -> None:
        self.delete_selection()
