"""The launcher's box for the fields of the agent's context."""

from __future__ import annotations

from amph_tui.config.options import parse_assignments
from amph_tui.console.widgets.text_box import TextBox


class FieldsBox(TextBox):
    def __init__(self) -> None:
        super().__init__(title="Fields", placeholder="FIELD = VALUE, one on each line", enter_submits=True, id="fields")
        self._offered: dict[str, str] = {}
        self._agent = ""
        self._typed: dict[str, str] = {}
        """The box's text for each agent that was selected before."""

    def offer(self, agent: str, fields: dict[str, str] | None) -> None:
        if agent != self._agent:
            self._typed[self._agent], self._agent = self.text, agent
            self._offered, self.display = fields or {}, fields is not None
            self.text = self._typed.get(agent, "\n".join(f"{name} = {text}" for name, text in self._offered.items()))
            self.move_cursor(self.get_cursor_line_end_location())

    def changed_fields(self) -> dict[str, str]:
        """Raises `ValueError`. A field that is blank, or as it was offered, is left to the agent."""
        typed = parse_assignments(line for line in self.text.split("\n") if line.strip())
        stripped = {name: text.strip() for name, text in typed.items()}
        return {name: text for name, text in stripped.items() if text not in ("", self._offered.get(name, "").strip())}
