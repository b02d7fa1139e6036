"""The tree of a run's agents, from which the operator moves into one."""

from __future__ import annotations

from functools import partial

from textual.app import ComposeResult
from textual.content import Content

from amph_tui.console.dialogs.dialog import Dialog
from amph_tui.console.handle import RunHandle
from amph_tui.console.keys import bind
from amph_tui.console.messages import ShowAgent
from amph_tui.console.text import safe_line
from amph_tui.console.widgets.agent_rows import agent_figures, agent_name
from amph_tui.console.widgets.menu import Menu
from amph_tui.console.widgets.rows import Row, Rows
from amph_tui.state.agent_tree import agents_in_order, step_number


class AgentTree(Dialog[None]):
    DEFAULT_CSS = "AgentTree Menu { height: 1fr; border: none; padding: 0; } AgentTree Menu:focus { border: none; }"
    AUTO_FOCUS = "Menu"
    BINDINGS = [bind("agents", "cancel"), bind("quit", "cancel")]

    def __init__(self, run: RunHandle) -> None:
        super().__init__("Agents", [("detail", "move into it"), ("cancel", "back")], full=True)
        self.set_title("Agents", "tokens and cost include the agents below")
        self.run = run
        self.menu = Menu(self._rows, ("agent", run.shown.focus))

    def body(self) -> ComposeResult:
        yield self.menu

    def on_mount(self) -> None:
        self.run.listen(self, self.menu.rebuild)

    def _rows(self, width: int) -> Rows:
        state, rows = self.run.shown, Rows()

        def row(depth: int, number: int) -> Row:
            context = state.contexts[number]
            name = agent_name(state, number) if number else safe_line(state.title_of(0), "bold")
            under = f"in step {step_number(state, *context.under)}  " if context.under else ""
            indent = "  " * min(depth, 12)
            left = Content.assemble(indent, name, "  ", (under, "$muted"), safe_line(context.run_goal))
            return Row(("agent", number), left, agent_figures(state, number, width // 2))

        for depth, _, number in agents_in_order(state):
            rows.span("agent", range(number, number + 1), partial(row, depth))
        return rows

    def on_picker_opened(self, message: Menu.Opened) -> None:
        self.close()
        self.app.post_message(ShowAgent(message.key[1]))
