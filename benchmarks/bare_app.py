"""A Textual app with a tree and a footer, and nothing else."""

from textual.app import App, ComposeResult
from textual.widgets import Footer, Tree


class Bare(App[None]):
    BINDINGS = [("q", "quit", "quit")]

    def compose(self) -> ComposeResult:
        yield Tree[None]("History")
        yield Footer()


if __name__ == "__main__":
    Bare().run()
