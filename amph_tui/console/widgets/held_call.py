"""What every approval card says about a held call."""

from __future__ import annotations

from typing import TYPE_CHECKING

from amph_tui.console.widgets.hints import Hint
from amph_tui.console.widgets.text_view import Block

if TYPE_CHECKING:
    from amph_tui.state.views import CallView


TOO_SOON = "That key came just as the card appeared, so it was no verdict."


def title_of(call: CallView, agent: str) -> str:
    """`agent` is the sub-agent that makes the call, if one does."""
    what = f"Outcome unknown: {call.tool}" if call.state == "unknown" else f"Approve? {call.tool}"
    return f"{what} · from {agent}" if agent else what


def verdict_hints(call: CallView) -> list[Hint]:
    if call.state == "unknown":
        return [("approve", "run it again"), ("reject", "do not: tell the model it may have happened")]
    edits: list[Hint] = [("all_edits", "all edits this run")] if call.request and call.request.edit_rules else []
    return ["approve", "always", *edits, "modify", "reject", *(["rethink"] if call.stale else [])]


def remarks(call: CallView) -> list[Block]:
    """What a person should know besides the call itself."""
    if call.state == "unknown":
        reason = call.unknown.reason if call.unknown else ""
        return [Block(reason or "It was cut off, and may or may not have had its effect.", "$error")]
    blocks = []
    if call.stale:
        blocks.append(Block("The model decided this before your change.", "$warning", label="Stale: "))
    if call.repeated:
        blocks.append(Block("The same call has just succeeded.", "$warning", label="Repeat: "))
    request = call.request
    for name, text in (("Prediction", request and request.rehearsal), ("Reflection", request and request.reflection)):
        if text:
            blocks.append(Block(text, "italic", label=f"{name}, before the decision: ", label_style="$accent"))
        elif name == "Prediction" and text is None:  # it is empty where the model cannot be asked for one
            blocks.append(Block("The model made no prediction for this call.", "$muted"))
    return blocks
