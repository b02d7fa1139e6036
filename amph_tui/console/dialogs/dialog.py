"""The frame that every dialog shares."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Sequence
from typing import ClassVar, TypeVar

from textual import getters
from textual.app import ComposeResult
from textual.containers import Vertical
from textual.screen import ModalScreen
from textual.widgets import Static

from amph_tui.console.base_app import BaseApp
from amph_tui.console.keys import bind
from amph_tui.console.text import safe, safe_line
from amph_tui.console.widgets.hints import Hint, Hints

Result = TypeVar("Result")


class Dialog(ModalScreen[Result | None]):
    """A titled box with a line for errors and a line of key hints. Cancelling closes it with None."""

    DEFAULT_CSS = """
    Dialog { align: center middle; background: $background 70%; }
    Dialog > #frame {
        width: 76; max-width: 100%; height: auto; max-height: 100%; padding: 1 2 0 2;
        background: $background; border: round $primary;
        border-title-style: bold; border-subtitle-color: $muted;
    }
    Dialog.-full > #frame { width: 100%; height: 100%; padding: 0 1; }
    Dialog #body { height: auto; }
    Dialog.-full #body { height: 1fr; }
    Dialog #error { display: none; color: $error; max-height: 6; }
    Dialog > #frame > Hints { margin-top: 1; }
    Dialog.-full > #frame > Hints { margin-top: 0; }
    """
    SCOPED_CSS = False
    BINDINGS = [bind("cancel"), bind("help", "app.help")]
    KEY_HELP: ClassVar[dict[str, str]] = {}
    """What keys do here, by id, where the line of hints does not always say."""
    app = getters.app(BaseApp)

    def __init__(self, title: str, hints: Sequence[Hint] = ("cancel",), *, full: bool = False) -> None:
        super().__init__(classes="-full" if full else None)
        self.frame = Vertical(id="frame")
        self.hints = Hints(hints)
        self._error = Static(id="error")
        self.sending = False
        """Whether the dialog has sent a command and is waiting for the answer."""
        self.set_title(title)

    @property
    def busy(self) -> bool:
        return self.sending

    def body(self) -> ComposeResult:
        yield from ()

    def compose(self) -> ComposeResult:
        with self.frame:
            with Vertical(id="body"):
                yield from self.body()
            yield self._error
            yield self.hints

    def set_title(self, title: str, subtitle: str = "") -> None:
        self.frame.border_title = safe_line(title)
        self.frame.border_subtitle = safe_line(subtitle) if subtitle else None

    def show_error(self, message: str | None) -> None:
        """Show an error inside the dialog. None clears it."""
        self._error.update(safe(f"✗ {message}" if message else "", limit=2000))
        self._error.display = bool(message)

    def submit(self, act: Callable[[], Awaitable[str | None]], result: Result | None = None) -> None:
        """Run `act`, unless it is already running, and then close. If it returns an error, show that and stay open."""

        async def attempt() -> None:
            slow = self.set_timer(0.5, lambda: self.hints.show([("cancel", "close; it is sent, and waits its turn")]))
            hints = self.hints.shown
            problem = await act()
            slow.stop()
            self.hints.show(hints)
            self.sending = False
            self.show_error(problem)
            if problem is None:
                self.close(result)

        if not self.sending:
            self.sending = True
            self.run_worker(attempt())

    def close(self, result: Result | None = None) -> None:
        """Like `dismiss`, but safe if the dialog has already closed. It also closes any dialogs above this one."""
        if self in self.app.screen_stack:
            while self.app.screen is not self:
                self.app.screen.dismiss(None)
            self.dismiss(result)

    def action_cancel(self) -> None:
        self.close()
