"""The choice of a rule's effect."""

from __future__ import annotations

from textual.content import Content
from textual.widgets import RadioButton, RadioSet

from amph_tui.console.keys import bind

EFFECTS = {"deny": ("✗", "$error"), "ask": ("?", "$warning"), "allow": ("✓", "$success")}


class EffectButton(RadioButton):
    def __init__(self, effect: str) -> None:
        super().__init__(effect, value=effect == "ask")
        self.effect = effect

    def render(self) -> Content:
        """Textual shows the value by colour alone, which NO_COLOR would hide."""
        if self.value:
            return Content.styled(f"● {self.effect}", f"bold {EFFECTS[self.effect][1]}")
        return Content.styled(f"○ {self.effect}", "$muted")


class EffectPicker(RadioSet, inherit_bindings=False):
    """Arrow keys choose at once. In a plain `RadioSet` they only move a cursor, and enter would not reach the form."""

    DEFAULT_CSS = """
    EffectPicker { layout: horizontal; height: 3; overflow: hidden; background: transparent; }
    EffectPicker { border: round $line; border-title-color: $muted; }
    EffectPicker:focus { border: round $primary; border-title-color: $primary; background-tint: transparent; }
    EffectPicker > EffectButton { width: auto; }
    """
    BINDINGS = [bind("collapse", "cycle(-1)"), bind("expand", "cycle(1)"), ("space", "cycle(1)")]
    BORDER_TITLE = "Effect"

    def __init__(self) -> None:
        self._buttons = [EffectButton(effect) for effect in EFFECTS]
        super().__init__(*self._buttons)

    @property
    def effect(self) -> str:
        return self._buttons[self.pressed_index].effect

    def action_cycle(self, by: int) -> None:
        self._buttons[(self.pressed_index + by) % len(self._buttons)].value = True
