"""A checkbox on one line. Textual's own shows its X in both states, and only the colour differs."""

from textual.content import Content
from textual.widgets import Checkbox


class TickBox(Checkbox):
    DEFAULT_CSS = """
    TickBox, TickBox:focus { width: 1fr; border: none; background: transparent; background-tint: transparent; }
    TickBox:focus { background: $selection; }
    TickBox:focus:nocolor { text-style: reverse; }
    """

    def render(self) -> Content:
        return Content.assemble(("[✓] " if self.value else "[ ] ", "$primary"), self.label)
