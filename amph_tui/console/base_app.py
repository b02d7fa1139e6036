"""What the app offers every widget: the client, the clock, the user's keys and notices. It knows no screen.

All but one of the console's uses of Textual's private members are here. The other is in `screens/run.py`.
"""

from __future__ import annotations

import os
import time
import traceback
from collections.abc import Awaitable, Callable, Sequence
from typing import TYPE_CHECKING

from rich.text import Text
from textual import events
from textual.app import App
from textual.filter import LineFilter, NoColor
from textual.notifications import SeverityLevel
from textual.theme import BUILTIN_THEMES

from amph_tui.config.options import RunOptions
from amph_tui.console.keyboard import Keyboard
from amph_tui.console.keys import check_keymap, key_names
from amph_tui.console.text import safe, safe_line, visible
from amph_tui.console.theming import DEFAULT_THEME, load_themes
from amph_tui.formats.user_files import collecting_guesses

if TYPE_CHECKING:
    from amph_tui.client import RunClient
    from amph_tui.config.model_choice import ModelChoice

_ACTIONS = "actions"
_PUSH_TITLE, _POP_TITLE = "\x1b[22;0t", "\x1b[23;0t"


class BaseApp(App[None]):
    def __init__(
        self, client: RunClient, theme: str | None, options: RunOptions | None, clock: Callable[[], float]
    ) -> None:
        super().__init__()
        self.client, self.options, self.clock = client, options, clock
        self.keyboard = Keyboard(self, clock, self._handle_key)
        self.last_key_at = 0.0
        self.draft = ""
        """What is in the input line. It outlasts the screen, which is replaced when a run starts or resumes."""
        client.has_console = True
        self.last_agent = ""
        self.last_model: ModelChoice | None = None
        """The model that the launcher last started a run on, unless that was the default."""
        self.animation_level = "none"
        self.no_color = bool(os.environ.get("NO_COLOR"))
        self.keymap, key_problems = check_keymap(client.settings.keys)
        with collecting_guesses() as guesses:
            theme_problems = self._load_theme(theme or client.settings.theme)
        self.problems = [*client.settings.problems, *key_problems, *theme_problems, *client.settings.guesses, *guesses]
        self._terminal_title = ""

    def _load_theme(self, name: str | None) -> list[str]:
        themes, problems = load_themes(no_color=self.no_color)
        if name and name not in themes:
            problems.append(f"No theme is called {name!r}. The themes: {', '.join(themes)}.")
        for theme in themes.values():
            self.register_theme(theme)
        chosen = themes[name if name and name in themes else DEFAULT_THEME]
        self.set_reactive(App.theme, chosen.name)  # Assigning `theme` would apply all styles a second time.
        self.update_classes({"-dark-mode": chosen.dark, "-light-mode": not chosen.dark}, update=False)
        for built_in in BUILTIN_THEMES.keys() - themes.keys():  # They lack the colours that the panes use.
            self.unregister_theme(built_in)
        self.stylesheet.set_variables(self.get_css_variables())
        return problems

    def get_line_filters(self) -> Sequence[LineFilter]:
        # Textual handles NO_COLOR with shades of grey, which a terminal still treats as colours.
        return [NoColor()] if self.no_color else super().get_line_filters()[:1]

    def prepare_terminal(self) -> None:
        """Call this on mounting, before any screen is shown. Textual would run a base class's `on_mount` last."""
        self.set_keymap(self.keymap)
        self._write(_PUSH_TITLE)

    def on_unmount(self) -> None:
        self.keyboard.close()
        self._write(_POP_TITLE)

    async def on_event(self, event: events.Event) -> None:
        if isinstance(event, events.Key | events.Paste) and not event.is_forwarded:
            self.last_key_at = time.monotonic()
            await self.keyboard.take(event)
        elif not self._points_at_removed_widget(event):
            await super().on_event(event)

    def _points_at_removed_widget(self, event: events.Event) -> bool:
        """A removed widget stays under the mouse until the next layout, and Textual raises on selecting its text."""
        if not isinstance(event, events.MouseDown | events.MouseMove) or event.is_forwarded:
            return False
        return any(not widget.is_attached for widget, _ in self.screen.get_widgets_at(*event.screen_offset))

    async def _handle_key(self, event: events.Key | events.Paste) -> None:
        if isinstance(event, events.Key) and event.key == "escape" and self._notifications:
            self.clear_notifications()
        self._dismiss_notices()
        await super().on_event(event)

    def run_action_worker(self, action: Awaitable[None]) -> None:
        """Run a key's action in a Textual worker. It belongs to the app, so it survives a change of screen."""
        self.run_worker(action, group=_ACTIONS)

    @property
    def has_running_action(self) -> bool:
        return any(worker.group == _ACTIONS and not worker.is_finished for worker in self.workers)

    def key_name(self, key_id: str) -> str:
        return key_names(key_id, self.keymap)[0]

    def notify(
        self,
        message: str,
        *,
        title: str = "",
        severity: SeverityLevel = "information",
        timeout: float | None = None,
        markup: bool = False,
    ) -> None:
        text = safe(message, limit=600).plain
        self._dismiss_notices(text)
        super().notify(text, title=safe_line(title).plain, severity=severity, timeout=timeout, markup=False)

    def _dismiss_notices(self, repeated: str = "") -> None:
        """Dismiss informational notices, and any with the text `repeated`, because notices cover the key hints.

        Warnings and errors stay until the operator presses escape.
        """
        for notice in list(self._notifications):
            if notice.severity == "information" or notice.message == repeated:
                self._unnotify(notice)

    def set_terminal_title(self, text: str) -> None:
        title = f"{safe_line(text).plain[:80]} · amph-tui" if text else "amph-tui"
        if title != self._terminal_title:
            self._terminal_title = title
            self._write(f"\x1b]2;{title}\x07")

    def _write(self, sequence: str) -> None:
        if self._driver and not self.is_headless:
            self._driver.write(sequence)

    def _fatal_error(self) -> None:
        # Textual's own report prints every local variable, and those hold whole runs and may hold API keys.
        self.panic(Text(visible(traceback.format_exc())))
