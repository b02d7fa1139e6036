"""The dialog that shows what a restore would change, and asks."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Sequence
from functools import partial

from textual.app import ComposeResult
from textual.binding import Binding

from amph_tui.config.options import LaunchError
from amph_tui.console.dialogs.dialog import Dialog
from amph_tui.console.widgets.hints import Hint
from amph_tui.console.widgets.text_view import Block, TextView, heading
from amph_tui.formats.display import counted
from amph_tui.sessions.rewinding import RestorePreview, Rewinder

_LISTED = 500


class ConfirmRestore(Dialog[RestorePreview]):
    """Closes with the preview that the operator has agreed to."""

    AUTO_FOCUS = "TextView"
    BINDINGS = [
        Binding("y", "agree", show=False),
        Binding("n", "cancel", show=False),
        Binding("u", "other", show=False),
    ]

    def __init__(self, rewinder: Rewinder, first: Callable[[], RestorePreview], undoable: Sequence[int] = ()) -> None:
        """`undoable` are the numbers of the restores that the operator may undo instead."""
        super().__init__("Put the files back", full=True)
        self._rewinder, self._view = rewinder, TextView("Looking at the files…")
        self._offers = [first]
        self._offers += (partial(rewinder.before_restore, number) for number in undoable)
        self._preview: RestorePreview | None = None

    def body(self) -> ComposeResult:
        yield self._view

    def on_mount(self) -> None:
        self._view.show_overflow_in(self.frame)
        self._load()

    def _load(self) -> None:
        self._preview = None
        self.run_worker(self._show(self._offers[0]), group="preview", exclusive=True)

    async def _show(self, offer: Callable[[], RestorePreview]) -> None:
        other: list[Hint] = [("u", "undo an earlier restore")] if len(self._offers) > 1 else []
        try:
            preview = await asyncio.to_thread(offer)
            plan = preview.plan
            diff = await asyncio.to_thread(self._rewinder.diff, plan.now, plan.target, plan.changes)
        except LaunchError as error:
            self._view.show([Block(error.message, "$error")])
            self.hints.show([*other, "cancel"])
            return
        self._preview = preview
        self.set_title(f"Put the files back as they were {preview.aim}?")
        self._view.show(_blocks(preview, diff))
        self.hints.show([("y", "put them back" if plan.changes else "go on"), *other, "cancel"])

    def action_other(self) -> None:
        self._offers.append(self._offers.pop(0))
        self._load()

    def action_agree(self) -> None:
        if self._preview:
            self.close(self._preview)


def _blocks(preview: RestorePreview, diff: str) -> list[Block]:
    lines, blocks = preview.lines(), [Block(f"In {preview.workspace}", "$muted")]
    if not lines:
        blocks.append(Block("Nothing can be put back." if preview.plan.left else "The files are already as they were."))
    if outside := sum(is_outside for _, is_outside in lines):
        blocks.append(
            Block(
                f"This also undoes what you or another program changed since, in {counted(outside, 'file')}.",
                "bold $warning",
            )
        )
    for text, is_outside in lines[:_LISTED]:
        blocks.append(Block(f"{text}  (changed outside the run)", "$warning") if is_outside else Block(text))
    blocks += [Block(f"and {len(lines) - _LISTED:,} more", "$muted")] if lines[_LISTED:] else []
    blocks += [
        Block(f"{'leave':<10}  {label}  ({why})", "$muted") for label, why in list(preview.plan.left.items())[:_LISTED]
    ]
    if lines:
        blocks.append(Block("A checkpoint is taken first, so this can be undone.", "$muted"))
        blocks += [heading("What will change"), Block(diff, kind="diff")]
    return blocks
