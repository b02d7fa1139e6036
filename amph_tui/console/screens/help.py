"""Help, the command palette's entries, and the choice of a theme."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from typing import TYPE_CHECKING, cast

from textual.binding import Binding
from textual.command import DiscoveryHit, Hit, Hits, Provider
from textual.content import Content
from textual.widgets import OptionList

from amph_tui.console.keys import KEYS, key_names
from amph_tui.console.screens.asking import Choice, Choose
from amph_tui.console.screens.viewer import Viewer
from amph_tui.console.widgets.text_view import Block, heading

if TYPE_CHECKING:
    from amph_tui.console.app import ConsoleApp

_SIGNS = {
    "✓ ✗ ▶": "done, failed or rejected, under way",
    "? !": "held for your verdict, outcome unknown",
    "● ○": "a skill that is disclosed to the model, and one that is not",
    "◆": "a policy fired, or the model acquired this step in full",
    "✎ ▲ ×": "the operator's edit or note, a pinned step, an omitted step",
    "~": "an estimate",
}
_NOT_COMMANDS = ("up", "down", "top", "bottom", "collapse", "expand", "detail", "cancel", "palette")


def help_screen(app: ConsoleApp) -> Viewer:
    blocks, group = [], ""
    for key_id, key in KEYS.items():
        if key.group != group:
            blocks.append(heading(group := key.group))
        keys = " ".join(key_names(key_id, app.keymap))
        blocks.append(Block(f"{key.help:<47} {key_id}", label=f"{keys:<9} ", label_style="bold $secondary"))
    blocks += [
        heading("Signs"),
        *(Block(text, label=f"{sign:<9} ", label_style="$accent") for sign, text in _SIGNS.items()),
    ]
    blocks += [
        heading("More"),
        Block("tab goes to the next pane. Click a row to select it, and twice to open it. ctrl+c quits at once."),
        Block('To change a key, put its id (the last column) under [keys] in your settings: approve = "y".'),
    ]
    return Viewer("Help", blocks, file="keys.txt")


class Commands(Provider):
    """Every action of the screen below, by name."""

    def _commands(self) -> Iterator[tuple[str, Content, Callable[[], object]]]:
        app = cast("ConsoleApp", self.app)
        owners = {
            binding.id: (owner, binding.action)
            for owner in (app, self.screen)
            for binding in owner.BINDINGS
            if isinstance(binding, Binding)
        }
        for key_id, key in KEYS.items():
            if key_id in owners and key_id not in _NOT_COMMANDS:
                owner, action = owners[key_id]
                keys = Content.styled(f"  {app.key_name(key_id)}", "bold $secondary")
                yield key.help, keys, partial(app.run_action, action, owner)

    async def discover(self) -> Hits:
        for name, keys, action in self._commands():
            yield DiscoveryHit(Content(name) + keys, action, text=name)

    async def search(self, query: str) -> Hits:
        matcher = self.matcher(query)
        for name, keys, action in self._commands():
            if score := matcher.match(name):
                yield Hit(score, matcher.highlight(name) + keys, action, text=name)


class ChooseTheme(Choose):
    """The console takes each theme as the cursor reaches it."""

    def __init__(self, names: list[str], current: str) -> None:
        super().__init__("Theme", "", [Choice(name, "", name) for name in names])
        self._at_first = names.index(current)

    def on_mount(self) -> None:
        self.query_one(OptionList).highlighted = self._at_first

    def on_option_list_option_highlighted(self, message: OptionList.OptionHighlighted) -> None:
        if message.option_index == message.option_list.highlighted:
            self.app.theme = self.choices[message.option_index].id
