"""The app, which only composes screens and routes between them."""

from __future__ import annotations

import os
import time
import traceback
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from rich.text import Text
from textual import events
from textual.app import App
from textual.binding import Binding
from textual.command import Provider
from textual.filter import LineFilter, NoColor
from textual.notifications import SeverityLevel
from textual.screen import ModalScreen, Screen
from textual.theme import BUILTIN_THEMES

from amph_tui.config.options import LaunchError, RunOptions
from amph_tui.config.settings import remember
from amph_tui.console.actions import perform
from amph_tui.console.keyboard import Keyboard
from amph_tui.console.keys import bind, check_keymap, key_names
from amph_tui.console.text import safe, safe_line, visible
from amph_tui.console.theming import DEFAULT_THEME, load_themes

if TYPE_CHECKING:
    from amph_tui.client import RunClient
    from amph_tui.console.screens.run import RunScreen
    from amph_tui.protocol.events import RunFinished
    from amph_tui.protocol.link import RunLink

LETTING_GO_SECONDS = 10.0
_PUSH_TITLE, _POP_TITLE = "\x1b[22;0t", "\x1b[23;0t"


def _commands() -> type[Provider]:
    from amph_tui.console.screens.help import Commands

    return Commands


class ConsoleApp(App[None]):
    TITLE = "amph-tui"
    CSS_PATH = "console.tcss"
    COMMANDS = {_commands}
    BINDINGS = [
        bind("help"),
        bind("theme", "choose_theme"),
        bind("runs"),
        bind("palette", "command_palette"),
        Binding("ctrl+c", "quit", show=False),
    ]

    def __init__(
        self,
        desk: RunClient,
        first: Callable[[], RunLink] | None = None,
        *,
        theme: str | None = None,
        options: RunOptions | None = None,
        screen: Callable[[ConsoleApp], object] | None = None,
        clock: Callable[[], float] = time.time,
    ) -> None:
        super().__init__()
        self.desk, self.options, self.clock = desk, options, clock
        self.run_screen: RunScreen | None = None
        self.detached: str | None = None
        """The run that the operator has just left going in the background."""
        self._first, self._at_start, self._terminal_title = first, screen, ""
        self.keyboard = Keyboard(self, self._handle_key)
        self.last_key_at = 0.0
        self.animation_level = "none"
        self.no_color = bool(os.environ.get("NO_COLOR"))
        self.keymap, key_problems = check_keymap(desk.settings.keys)
        self.problems = [*desk.settings.problems, *key_problems, *self._take_theme(theme or desk.settings.theme)]

    def _take_theme(self, name: str | None) -> list[str]:
        themes, problems = load_themes(no_color=self.no_color)
        if name and name not in themes:
            problems.append(f"No theme is called {name!r}. The themes: {', '.join(themes)}.")
        for theme in themes.values():
            self.register_theme(theme)
        chosen = themes[name if name and name in themes else DEFAULT_THEME]
        self.set_reactive(App.theme, chosen.name)  # assigning it would style everything a second time
        self.update_classes({"-dark-mode": chosen.dark, "-light-mode": not chosen.dark}, update=False)
        for built_in in BUILTIN_THEMES.keys() - themes.keys():  # they lack the colours that the panes use
            self.unregister_theme(built_in)
        self.stylesheet.set_variables(self.get_css_variables())
        return problems

    def get_line_filters(self) -> Sequence[LineFilter]:
        # Textual's answer to NO_COLOR is shades of grey, which are still colours to a terminal.
        return [NoColor()] if self.no_color else super().get_line_filters()[:1]

    def on_mount(self) -> None:
        self.set_keymap(self.keymap)
        self._write(_PUSH_TITLE)
        if self._first:
            self.show_run(self._first)
        else:
            self.show_launcher()
        for problem in self.problems:
            self.notify(problem, severity="warning", timeout=15)
        if self._at_start:
            self.call_after_refresh(self._at_start, self)

    def on_unmount(self) -> None:
        self.keyboard.close()
        self._write(_POP_TITLE)

    async def on_event(self, event: events.Event) -> None:
        if isinstance(event, events.Key | events.Paste) and not event.is_forwarded:
            self.last_key_at = time.monotonic()
            await self.keyboard.take(event)
        else:
            await super().on_event(event)

    async def _handle_key(self, event: events.Key | events.Paste) -> None:
        if isinstance(event, events.Key) and event.key == "escape" and self._notifications:
            self.clear_notifications()
        self._forget_news()
        await super().on_event(event)

    def show_run(self, opener: Callable[[], RunLink]) -> None:
        """Let go of the run in view, and show the one that `opener` gives. It is called in a thread."""
        from amph_tui.console.screens.run import RunScreen

        before = self.run_screen.feed if self.run_screen else None

        def open_next() -> RunLink:
            if before:
                before.wait(LETTING_GO_SECONDS)  # it may be the same run, whose lease must be free
            return opener()

        screen = RunScreen(open_next, self.clock())
        self._replace_screens(screen)
        self.run_screen, self.detached = screen, None

    def show_launcher(self) -> None:
        from amph_tui.console.screens.launcher import Launcher

        self._replace_screens(Launcher())
        self.run_screen = None

    def _replace_screens(self, screen: Screen[None]) -> None:
        if self.run_screen:
            self.run_screen.feed.close()
        while len(self.screen_stack) > 1:
            self.pop_screen()
        self.push_screen(screen)

    def let_go(self) -> RunFinished | None:
        """Block until the run in view has been left. Gives its end, if it was in this process."""
        if self.run_screen is None:
            return None
        feed = self.run_screen.feed
        feed.close()
        feed.wait(LETTING_GO_SECONDS if feed.link else 0.5)
        return feed.finished if feed.link and feed.link.owned and not self.detached else None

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
        self._forget_news(text)
        super().notify(text, title=safe_line(title).plain, severity=severity, timeout=timeout, markup=False)

    def _forget_news(self, repeated: str = "") -> None:
        """Notices hide the line of keys, so news gives way to the next key or notice. A fault waits for escape."""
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
        # Textual's own report prints every local variable, and those hold whole runs and may hold keys.
        self._exit_renderables.append(Text(visible(traceback.format_exc())))
        self._close_messages_no_wait()

    def check_action(self, action: str, parameters: tuple[Any, ...]) -> bool:
        return action != "command_palette" or not isinstance(self.screen, ModalScreen)

    def on_key(self, event: events.Key) -> None:
        # A dialog keeps the app's bindings out, and ctrl+c must work everywhere.
        copying = getattr(self.focused, "selected_text", "") or self.screen.selections
        if event.key == "ctrl+c" and isinstance(self.screen, ModalScreen) and not copying:
            self.exit()

    def action_help(self) -> None:
        from amph_tui.console.screens.help import help_screen

        self.push_screen(help_screen(self))

    def action_runs(self) -> None:
        perform(self, "runs", self)

    def action_choose_theme(self) -> None:
        from amph_tui.console.screens.help import ChooseTheme

        before = self.theme

        def keep(name: str | None) -> None:
            self.theme = name or before
            try:
                if name:
                    remember("theme", name)
            except (OSError, ValueError) as error:
                self.notify(f"The theme will not be remembered: {error}", severity="warning")

        self.push_screen(ChooseTheme(list(self.available_themes), before), keep)


def run_console(
    desk: RunClient,
    first: Callable[[], RunLink] | None = None,
    *,
    theme: str | None = None,
    options: RunOptions | None = None,
    screen: Callable[[ConsoleApp], object] | None = None,
) -> RunFinished | None:
    """Show the run that `first` opens, or the launcher, until the operator quits. `screen` is called at the start.

    Gives the end of the last run, if that was in this process. Raises the error that kept it from opening.
    """
    app = ConsoleApp(desk, first, theme=theme, options=options, screen=screen)
    try:
        app.run()
    finally:
        finished = app.let_go()
    if app.return_code:
        raise LaunchError("The console failed. A run that was under way can be resumed: amph-tui resume last")
    if app.run_screen and isinstance(app.run_screen.feed.error, LaunchError):
        raise app.run_screen.feed.error
    return finished
