"""The replies that make no step, as the next request shows them."""

from __future__ import annotations

from collections.abc import Sequence

from amph_tui.context.context import HISTORY
from amph_tui.engine.prompting.inputs import DisclosedItem, PromptInputs
from amph_tui.engine.prompting.transcript import Round
from amph_tui.engine.styles.native.conversation import disclosure_statement
from amph_tui.engine.styles.native.reading import said_in, with_real_call
from amph_tui.engine.styles.native.tools import sent_name, tools_of
from amph_tui.engine.styles.replies import WRITTEN_CALL, read_arguments
from amph_tui.formats.values import as_json
from amph_tui.models.base import ModelReply, NativeCall
from amph_tui.protocol.events import PolicyFired
from amph_tui.protocol.prompts import Section, call_section, reasoning_section, result_section

_NAME = "policies"
_GO_ON = "Do not use {tool}{anew} again before your next step. {next}"
_NEXT_CALL, _NEXT_RESULT = "Unless the goal is met, make your next call now.", "Give your result now."
_HOW_TO_FINISH = ' Make each call once. When the goal is met, reply {{"name": "{}", "arguments": {{"answer": "..."}}}}.'
_NOT_RUN = "Not run, because {tool} came first. Make this call again if you still want it."


def refused_round(reply: ModelReply, fault: str, inputs: PromptInputs) -> Round:
    """Only a reply with a call in its text is sent back, to be put right. A provider would refuse a broken call."""
    said = [Section(_NAME, "assistant", said_in(reply))] if fault == WRITTEN_CALL else []
    told = f"Your last reply could not be used: {fault}."
    if said and inputs.model_is_small and not inputs.output_schema:
        told += _HOW_TO_FINISH.format(tools_of(inputs).finish)
    return Round([*said, Section(_NAME, "user", told)], inputs.scope)


def policy_round(
    reply: ModelReply, request: int, fired: PolicyFired, shown: Sequence[DisclosedItem], inputs: PromptInputs
) -> Round:
    reply = with_real_call(reply, inputs)  # a model repeats the form that it sees its own calls in
    tool = tools_of(inputs).built_in.get(fired.policy, fired.policy)
    found = [item.text for item in shown] + ([fired.text] if fired.policy == "acquiring" else [])
    anew = ", but for more pages," if any(item.field == HISTORY for item in shown) else ""
    go_on = _GO_ON.format(tool=tool, anew=anew, next=_NEXT_RESULT if inputs.output_schema else _NEXT_CALL)
    answer = "\n\n".join(filter(None, [*found, go_on]))
    name = "disclosures" if shown else _NAME
    sections = [reasoning_section(_NAME, request)] if reply.opaque else []
    if text := said_in(reply):
        sections.append(Section(_NAME, "assistant", text))
    calls = _calls(reply, request, inputs)
    sections += [call_section(_NAME, call) for call in calls]
    answered = next((call for call in calls if call.name == tool), None)
    for call in calls:
        other = "See the first result." if call.name == tool else _NOT_RUN.format(tool=tool)
        sections.append(result_section(name, call, answer) if call is answered else result_section(_NAME, call, other))
    if answered is None:  # the model asked in a decision object
        sections.append(Section(name, "user", answer))
    return Round(
        sections,
        inputs.scope,
        disclosed=[disclosure_statement(item, inputs.scope) for item in shown if item.field != HISTORY],
        recalled=[(item.number, inputs.memory.steps[item.number]) for item in shown if item.field == HISTORY],
    )


def _calls(reply: ModelReply, request: int, inputs: PromptInputs) -> list[NativeCall]:
    ids = inputs.transcript.claim_ids(reply.calls) or [f"r{request:05}c{nth:02}" for nth in range(len(reply.calls))]
    return [
        NativeCall(id=name, name=sent_name(call.name), arguments=as_json(read_arguments(call.arguments)))
        for name, call in zip(ids, reply.calls, strict=True)
    ]
