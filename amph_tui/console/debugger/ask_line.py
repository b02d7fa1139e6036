"""A question whose answer is a number or a name."""

from amph_tui.console.screens.asking import AskText


class AskLine(AskText):
    def on_mount(self) -> None:
        self.hints.show([("enter", "confirm"), "cancel"])
