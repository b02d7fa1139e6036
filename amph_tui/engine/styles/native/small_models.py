"""A small model that has written a call as text goes on doing so, unless its server holds it to a schema."""

from __future__ import annotations

from typing import Any

from amph_tui.context.context import HISTORY
from amph_tui.engine.prompting.decision import Decision, Objection
from amph_tui.engine.prompting.inputs import PromptInputs
from amph_tui.engine.styles.decision import closed_object
from amph_tui.engine.styles.native.tools import RESULT, sent_name, tools_of
from amph_tui.protocol.prompts import to_tools


def is_held_to_a_schema(inputs: PromptInputs) -> bool:
    return inputs.model_is_small and inputs.progress.has_written_a_call


def one_call_or_an_answer(inputs: PromptInputs) -> dict[str, Any]:
    """The answer has the form of a call. A model that has begun to write one could otherwise never finish."""
    tools, rounds = tools_of(inputs), inputs.rounds
    usable = {RESULT, *rounds.open_policies}
    if any(item.field == HISTORY for event in rounds.fired[-1:] for item in event.acquired):
        usable.add("acquiring")  # for more pages
    left_out = {name for purpose, name in tools.built_in.items() if purpose not in usable}
    if rounds.faults and rounds.refused:
        left_out |= {sent_name(call.tool) for call in inputs.progress.log.succeeded}
    offered = {tool.name: tool.parameters for tool in to_tools(tools.section) if tool.name not in left_out}
    if not inputs.output_schema:
        offered[tools.finish] = closed_object({"answer": {"type": "string"}})
    return {"anyOf": [closed_object({"name": {"const": name}, "arguments": each}) for name, each in offered.items()]}


def objection_to_a_repeat(decision: Decision, inputs: PromptInputs) -> Objection | None:
    """With no room for words, such a model tends to make its last call again. It is then offered the other tools."""
    repeated = next((call for call in decision.calls if call in inputs.progress.log.succeeded), None)
    if repeated is None or inputs.rounds.refused or inputs.on_repeat is not None:
        return None
    return Objection(f"you already have the result of {repeated.tool}")
