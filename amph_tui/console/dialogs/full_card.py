"""The approval card, full screen."""

from __future__ import annotations

from amph_tui.console import details
from amph_tui.console.dialogs.viewer import Viewer
from amph_tui.console.handle import RunHandle
from amph_tui.console.keys import bind, key_names
from amph_tui.console.messages import DecideCall
from amph_tui.console.widgets.held_call import remarks, title_of, verdict_hints
from amph_tui.console.widgets.text_view import Block, heading
from amph_tui.state.views import CallView

_VERDICTS = ("approve", "always", "all_edits", "modify", "reject", "rethink")


class FullCard(Viewer):
    DEFAULT_CSS = "FullCard > #frame { border: round $warning; }"
    BINDINGS = [bind(action, f"decide('{action}')", priority=True) for action in _VERDICTS]

    def __init__(self, run: RunHandle, call: CallView) -> None:
        why = [Block(call.request.why, label="Held because: ")] if call.request and call.request.why else []
        blocks = [*why, *remarks(call), heading("What will run"), *details.held_blocks(call)]
        super().__init__(title_of(call, run.state.sub_agent(call.context)), blocks, file=f"{call.call}.txt")
        self.run, self.call, self._state = run, call, call.state
        # The user may have set approve = "y".
        taken = {key for action in _VERDICTS for key in key_names(action, run.app.keymap)}
        free = [action for action in ("copy", "save") if run.app.key_name(action) not in taken]
        self.hints.show([*verdict_hints(call), ("search", "find"), *free, ("cancel", "back")])

    def on_mount(self) -> None:
        self.run.listen(self, self._close_if_decided)

    def _close_if_decided(self) -> None:
        if self.call.state != self._state:
            self.close()

    def action_decide(self, action: str) -> None:
        self.close()
        self.app.post_message(DecideCall(self.call, action))
