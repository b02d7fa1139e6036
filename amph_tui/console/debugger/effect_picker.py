"""The choice of a rule's effect."""

from __future__ import annotations

from textual.content import Content
from textual.message import Message
from textual.widget import Widget

from amph_tui.console.keys import bind

EFFECTS = {"deny": ("✗", "$error"), "ask": ("?", "$warning"), "allow": ("✓", "$success")}


class EffectPicker(Widget, can_focus=True):
    DEFAULT_CSS = """
    EffectPicker { height: 3; padding: 0 1; border: round $line; border-title-color: $muted; }
    EffectPicker:focus { border: round $primary; border-title-color: $primary; }
    """
    BINDINGS = [bind("collapse", "turn(-1)"), bind("expand", "turn(1)"), ("space", "turn(1)")]
    BORDER_TITLE = "Effect"

    class Turned(Message):
        pass

    effect = "ask"

    def render(self) -> Content:
        return Content("   ").join(
            Content.styled(f"● {effect}", f"bold {color}")
            if effect == self.effect
            else Content.styled(f"○ {effect}", "$muted")
            for effect, (_, color) in EFFECTS.items()
        )

    def action_turn(self, by: int) -> None:
        effects = list(EFFECTS)
        self.effect = effects[(effects.index(self.effect) + by) % len(effects)]
        self.refresh()
        self.post_message(self.Turned())

    def on_click(self) -> None:
        self.action_turn(1)
