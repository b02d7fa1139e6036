"""The command palette's entries."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial

from textual.binding import Binding
from textual.command import DiscoveryHit, Hit, Hits, Provider
from textual.content import Content

from amph_tui.console.base_app import BaseApp
from amph_tui.console.keys import KEYS

_NOT_COMMANDS = ("up", "down", "top", "bottom", "collapse", "expand", "detail", "cancel", "palette")


class Commands(Provider):
    """Offers every action of the screen below the palette, by name."""

    def _commands(self) -> Iterator[tuple[str, Content, Callable[[], object]]]:
        app = self.app
        assert isinstance(app, BaseApp)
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
