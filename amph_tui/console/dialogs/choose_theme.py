"""The dialog that chooses a theme."""

from __future__ import annotations

from textual.widgets import OptionList

from amph_tui.console.dialogs.choose import Choice, Choose


class ChooseTheme(Choose):
    """Previews each theme as the cursor reaches it."""

    def __init__(self, names: list[str], current: str) -> None:
        super().__init__("Theme", "", [Choice(name, "", name) for name in names])
        self._at_first = names.index(current)

    def on_mount(self) -> None:
        self.query_one(OptionList).highlighted = self._at_first

    def on_option_list_option_highlighted(self, message: OptionList.OptionHighlighted) -> None:
        if message.option_index == message.option_list.highlighted:
            self.app.theme = self.choices[message.option_index].id
