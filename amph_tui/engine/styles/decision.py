"""The style that asks for JSON in text: reasoning first, then any number of calls."""

from collections.abc import Callable
from typing import Any

from pydantic import BaseModel, ValidationError

from amph_tui.engine.modes import OnRepeat
from amph_tui.engine.prompting.decision import Decision, DetailRequest, Objection
from amph_tui.engine.prompting.inputs import PromptInputs
from amph_tui.engine.prompting.tool_text import arguments_schema, output_schema, type_text
from amph_tui.engine.styles import sections as parts
from amph_tui.engine.styles.replies import (
    CUT_OFF,
    UnreadableError,
    find_object,
    native_calls,
    read_call,
    without_thinking,
)
from amph_tui.formats.values import as_text, explain
from amph_tui.models.base import ModelReply
from amph_tui.protocol.prompts import Section

KEYS = ("step_content", "finish", "output", "details", "rehearsal", "reflection")
FIELD_OF = {"acquiring": "details", "rehearsal": "rehearsal", "reflection": "reflection"}

WITH_CALLS = """Work one step at a time. Reply with one JSON object:
{"step_content": "why, briefly", "output": [{"tool": "NAME", "tool_arguments": {...}}], "finish": false}
Calls in "output" run together, and you see their results in the next step. Never invent a result.
When the goal is met, reply with no calls, "finish": true, and the whole final answer in "step_content"."""
TYPED = """Reply with one JSON object:
{{"step_content": "why, briefly", "output": RESULT, "finish": true}}
RESULT has this shape: {shape}"""
OFFERS = {
    "acquiring": '"details": [{{"field": {fields}, "index": N}}] shows those items in full (add "page" for a long one)',
    "rehearsal": '"rehearsal": "..." is your prediction of what the calls you have in mind will do and change',
    "reflection": '"reflection": "..." is your assessment of whether what you know is enough and consistent',
}


class DecisionStyle:
    on_repeat: OnRepeat = "warn"

    def format(self, inputs: PromptInputs) -> str:
        typed = inputs.output_schema
        return TYPED.format(shape=type_text(output_schema(typed))) if typed else WITH_CALLS

    def sections(self, inputs: PromptInputs) -> list[Section]:
        tools = parts.section("tools", "system", "Tools:", inputs.text.tools)
        skills = parts.section("skills", "system", "Skills (read one before work that it covers):", inputs.text.skills)
        return [
            *parts.section("instructions", "system", "", [inputs.instructions, self.format(inputs)], "\n\n"),
            *parts.surroundings(inputs, "system"),
            *parts.reworded(inputs, "tools", tools, "tools", "system"),
            *parts.reworded(inputs, "skills", skills, "skills", "system"),
            *parts.conversation(inputs),
            *parts.section("goal", "user", "", [inputs.text.goal]),
            *parts.disclosed(inputs),
            *parts.history(inputs),
            *parts.situation(inputs),
            *parts.section("policies", "user", "", [*parts.this_cycle(inputs), self._offer(inputs)]),
            *parts.notes(inputs),
        ]

    def closing(self, inputs: PromptInputs) -> list[Section]:
        return parts.closing(inputs, parts.history(inputs))

    def _offer(self, inputs: PromptInputs) -> str:
        fields = "|".join(f'"{name}"' for name in inputs.acquirable)
        offers = [
            f"- {OFFERS[policy].format(fields=fields)}"
            for policy in inputs.rounds.open_policies
            if policy != "acquiring" or fields
        ]
        if not offers:
            return "Decide now."
        rehearse = (
            ["Rehearse before any call that changes something."] if "rehearsal" in inputs.rounds.open_policies else []
        )
        return "\n".join(["Decide, or first send one of these and be asked again:", *offers, *rehearse])

    def schema(self, inputs: PromptInputs) -> dict[str, Any]:
        properties: dict[str, Any] = {"step_content": {"type": "string"}}
        if "acquiring" in inputs.rounds.open_policies and (fields := inputs.acquirable):
            item = {
                "field": {"type": "string", "enum": fields},
                "index": {"type": "integer"},
                "page": {"type": "integer"},
            }
            properties["details"] = {"type": "array", "items": closed_object(item, ["field", "index"])}
        properties |= {policy: {"type": "string"} for policy in inputs.rounds.open_policies if policy != "acquiring"}
        calls = [
            closed_object({"tool": {"type": "string", "enum": [s.tool_name]}, "tool_arguments": arguments_schema(s)})
            for s in inputs.tools
        ]
        if typed := inputs.output_schema:
            properties["output"] = output_schema(typed)
        elif calls:
            properties["output"] = {"type": "array", "items": {"anyOf": calls}}
        properties["finish"] = {"type": "boolean"}
        return closed_object(properties, [key for key in ("step_content", "output", "finish") if key in properties])

    def read(self, reply: ModelReply, inputs: PromptInputs) -> Decision:
        typed = inputs.output_schema
        native = [] if typed else native_calls(reply)
        data = find_object(reply, [*KEYS, *(typed.model_fields if typed else ("tool",))])
        if native and not (data and any(key in data for key in KEYS)):
            return Decision(without_thinking(reply.text), output=native)
        if data is None:
            raise UnreadableError(CUT_OFF if reply.cut_off else "it holds no JSON object")
        if typed:
            return _typed(data, typed, inputs)
        given = data.get("output") or ([data] if "tool" in data else [])
        decision = _envelope(data)
        decision.output = [read_call(item) for item in (given if isinstance(given, list) else [given])]
        decision.output += [call for call in native if call not in decision.output]
        return decision

    def review(
        self, decision: Decision, inputs: PromptInputs, current_inputs: Callable[[], PromptInputs]
    ) -> Objection | None:
        return None


def closed_object(properties: dict[str, Any], required: list[str] | None = None) -> dict[str, Any]:
    required = list(properties) if required is None else required
    return {"type": "object", "properties": properties, "required": required, "additionalProperties": False}


def _envelope(data: dict[str, Any]) -> Decision:
    def text(key: str) -> str:
        return as_text(data[key]).strip() if data.get(key) else ""

    asked = data.get("details") or []
    requests = [item if isinstance(item, dict) else {} for item in (asked if isinstance(asked, list) else [asked])]
    return Decision(
        step_content=text("step_content"),
        finish=str(data.get("finish")).lower() in ("true", "1"),
        details=[DetailRequest(str(item.get("field")), item.get("index"), item.get("page")) for item in requests],
        rehearsal=text("rehearsal") or None,
        reflection=text("reflection") or None,
    )


def _typed(data: dict[str, Any], model: type[BaseModel], inputs: PromptInputs) -> Decision:
    """The result may come inside the usual object, or bare."""
    own = model.model_fields
    enveloped = ("step_content" in data and "step_content" not in own) or any(k in data and k not in own for k in KEYS)
    decision = _envelope(data) if enveloped else Decision()
    if enveloped and any(getattr(decision, FIELD_OF[policy]) for policy in inputs.rounds.open_policies):
        return decision
    try:
        decision.output = model.model_validate(data.get("output", data) if enveloped else data)
    except ValidationError as error:
        raise UnreadableError(f'"output" does not have the shape asked for ({explain(error)})') from None
    if not enveloped or "finish" not in data:
        decision.finish = not inputs.has_condition
    return decision
