"""A dialog that offers a few choices."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding
from textual.content import Content
from textual.widgets import OptionList
from textual.widgets.option_list import Option

from amph_tui.console.dialogs.dialog import Dialog
from amph_tui.console.keys import bind, readable
from amph_tui.console.text import safe
from amph_tui.console.widgets.text_view import Block, TextView


class Choice(NamedTuple):
    id: str
    key: str
    """The key that chooses it at once. It may be empty."""
    label: str
    note: str = ""


class Choose(Dialog[str]):
    """Closes with the id of the choice. The first is selected at the start, so it should be the harmless one."""

    DEFAULT_CSS = """
    Choose TextView { margin-bottom: 1; }
    Choose OptionList { height: auto; max-height: 12; }
    """
    AUTO_FOCUS = "OptionList"
    BINDINGS = [bind("down", "move(1)"), bind("up", "move(-1)")]
    BINDINGS += [Binding("pagedown", "page(1)", priority=True), Binding("pageup", "page(-1)", priority=True)]

    def __init__(self, title: str, about: str | Sequence[Block], choices: Sequence[Choice]) -> None:
        super().__init__(title, [("enter", "choose"), "cancel"])
        self._about, self.choices = about, choices

    def body(self) -> ComposeResult:
        if self._about:
            yield TextView(self._about, share=0.5)
        width = max(len(choice.label) for choice in self.choices) + 2
        yield OptionList(*(Option(_choice_line(choice, width), id=choice.id) for choice in self.choices))

    def on_mount(self) -> None:
        for view in self.query(TextView):
            view.show_overflow_in(self.frame)

    def action_page(self, direction: int) -> None:
        for view in self.query(TextView):
            view.scroll_relative(y=direction * max(1, view.size.height - 1), animate=False)

    def action_move(self, by: int) -> None:
        options = self.query_one(OptionList)
        options.highlighted = ((options.highlighted or 0) + by) % len(self.choices)

    def on_key(self, event: events.Key) -> None:
        for choice in self.choices:
            if choice.key and choice.key in (event.character, readable(event.key)):
                event.stop()
                self.close(choice.id)

    def on_option_list_option_selected(self, message: OptionList.OptionSelected) -> None:
        self.close(message.option.id)


def _choice_line(choice: Choice, width: int) -> Content:
    key = (f" {choice.key or ' '}  ", "bold $primary")
    return Content.assemble(key, safe(choice.label.ljust(width)), safe(choice.note, "$muted"))
