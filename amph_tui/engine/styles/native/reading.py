"""Reading a reply: its calls, the policies among them, or its answer."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from pydantic import ValidationError

from amph_tui.context.context import HISTORY
from amph_tui.engine.prompting.decision import Call, Decision, DetailRequest
from amph_tui.engine.prompting.inputs import PromptInputs
from amph_tui.engine.styles.decision import KEYS, DecisionStyle
from amph_tui.engine.styles.native.tools import RESULT, WRAPPED, is_wrapped, tools_of
from amph_tui.engine.styles.replies import CUT_OFF, WRITTEN_CALL, UnreadableError, native_calls, read_call
from amph_tui.formats.values import as_json, as_text, explain, to_json_or_text
from amph_tui.models.base import ModelReply, NativeCall
from amph_tui.protocol.events import PolicyFired

_FENCED = re.compile(r"```\w*\s*(.*?)\s*```", re.DOTALL)
_OPENS_A_DECISION = re.compile(r'(?:```\w*\s*)?\{\s*"step_content"')
_CALL_AS_TEXT = re.compile(r'^(?:<tool_call>\s*[{<]|<function=|\{"name": *"([\w-]+)", *"arguments")', re.MULTILINE)
_THINKING = re.compile(r"\s*<think>.*?</think>|(?:(?!```|<think>).)*?^</think>$", re.DOTALL | re.MULTILINE)
"""A block that opens the reply. Some chat templates write its first tag themselves."""


def said_in(reply: ModelReply) -> str:
    """The reply's text, without any thinking that the server left in it."""
    thinking = _THINKING.match(reply.text) if "</think>" in reply.text and not reply.reasoning else None
    return reply.text[thinking.end() if thinking else 0 :].strip()


def with_real_call(reply: ModelReply, inputs: PromptInputs) -> ModelReply:
    """If all of the reply is one call written as JSON, the reply that makes that call."""
    data = {} if reply.calls else _as_object(said_in(reply))
    if data.keys() - {"arguments", "parameters"} != {"name"} or len(data) != 2:
        return reply
    if data["name"] not in tools_of(inputs).names:
        return reply
    call = read_call(data)
    return replace(reply, text="", calls=[NativeCall(name=call.tool, arguments=as_json(call.tool_arguments))])


def read_reply(reply: ModelReply, inputs: PromptInputs) -> Decision:
    """JSON counts as a decision or a call only if it is the whole reply, since an answer may quote any."""
    text = said_in(reply)
    if reply.cut_off or (text.startswith("<think>") and "</think>" not in text):
        raise UnreadableError(CUT_OFF)
    reply = with_real_call(reply, inputs)
    if reply.calls:
        return _with_calls(said_in(reply), native_calls(reply), inputs)
    if not text:
        raise UnreadableError("it is empty; call a tool, or write the final answer")
    data, tools = _as_object(text), tools_of(inputs)
    match data:
        case {"name": tools.finish, "arguments": {"answer": str(answer)}} if inputs.progress.has_written_a_call:
            return Decision(answer.strip(), finish=bool(answer.strip()))
    if _is_a_decision(data) if data else _OPENS_A_DECISION.match(text):
        return DecisionStyle().read(ModelReply(text), inputs)
    if any(name in ("", *tools.names) for name in _CALL_AS_TEXT.findall(text)) and "```" not in text:
        raise UnreadableError(WRITTEN_CALL)
    if not inputs.output_schema:
        return Decision(text, finish=True)
    if "{" not in text:
        raise UnreadableError(f"it gives no result; call {tools.built_in[RESULT]}")
    return DecisionStyle().read(ModelReply(text), inputs)


def reads_on(details: Sequence[DetailRequest], fired: Sequence[PolicyFired]) -> bool:
    """Whether the model asks only for more pages of the steps that it has just acquired, which is no second use."""
    if not (details and fired and fired[-1].acquired):
        return False
    pages = [(str(item.index), item.page) for event in fired for item in event.acquired if item.field == HISTORY]
    return all(
        each.field == HISTORY
        and isinstance(each.page, int)
        and each.page > 0
        and str(each.index) in dict(pages)
        and (str(each.index), each.page) not in pages
        for each in details
    )


def _as_object(text: str) -> dict[str, Any]:
    """Empty unless all of the text is one JSON object."""
    fenced = _FENCED.fullmatch(text)
    try:
        data = json.loads(fenced[1] if fenced else text, strict=False)
    except (ValueError, RecursionError):
        return {}
    return to_json_or_text(data) if isinstance(data, dict) else {}


def _is_a_decision(data: dict[str, Any]) -> bool:
    lists = [data[key] for key in ("output", "details") if isinstance(data.get(key), list)]
    asks = any(isinstance(item, dict) and item.keys() & {"tool", "field"} for items in lists for item in items)
    return data.keys() <= set(KEYS) and (asks or bool(data.keys() - {"output", "details"}))


def _with_calls(text: str, calls: list[Call], inputs: PromptInputs) -> Decision:
    tools, decision = tools_of(inputs), Decision(text)
    purposes = {name: purpose for purpose, name in tools.built_in.items()}
    used = [(purposes[call.tool], call.tool_arguments) for call in calls if call.tool in purposes]
    for purpose, arguments in used:
        if purpose == "acquiring":
            decision.details += _detail_requests(arguments)
        elif purpose != RESULT:
            setattr(decision, purpose, " ".join(map(as_text, arguments.values())).strip() or text or "(nothing)")
    is_open = any(purpose in inputs.rounds.open_policies for purpose, _ in used)
    if is_open or reads_on(decision.details, inputs.rounds.fired):
        return decision
    if results := [arguments for purpose, arguments in used if purpose == RESULT]:
        return replace(decision, output=_typed(results[-1], inputs), finish=not inputs.has_condition)
    if len(used) == len(calls):
        why = "closed until you have taken a step" if used[0][0] in inputs.rounds.enabled_policies else "switched off"
        raise UnreadableError(f"{calls[0].tool} is {why}; decide now")
    if inputs.output_schema:
        raise UnreadableError(f"it calls a tool that is not there; call {tools.built_in[RESULT]}")
    own = (call for call in calls if call.tool not in purposes)
    return Decision(text, output=[Call(tools.own.get(call.tool, call.tool), call.tool_arguments) for call in own])


def _detail_requests(arguments: dict[str, Any]) -> list[DetailRequest]:
    asked = arguments.get("indexes", arguments.get("index"))
    indexes = asked if isinstance(asked, list) and asked else [asked]
    return [DetailRequest(str(arguments.get("field")), index, arguments.get("page")) for index in indexes]


def _typed(arguments: dict[str, Any], inputs: PromptInputs) -> Any:
    assert inputs.output_schema is not None
    try:
        return inputs.output_schema.model_validate(
            arguments.get(WRAPPED) if is_wrapped(inputs.output_schema) else arguments
        )
    except ValidationError as error:
        raise UnreadableError(f"the result does not have the shape asked for ({explain(error)})") from None
