"""The style for small models: one call a reply and no reasoning, with finishing and acquiring offered as tools."""

import json
from typing import Any

from amph_tui.context import step_text
from amph_tui.context.context import HISTORY
from amph_tui.context.data import calls_of
from amph_tui.context.values import as_text, clip_middle, to_json_or_text
from amph_tui.engine.material import Material
from amph_tui.engine.modes import OnRepeat
from amph_tui.engine.replies import CUT_OFF, UnreadableError, find_object, native_calls, read_call
from amph_tui.engine.styles import sections as parts
from amph_tui.engine.styles.decision import DecisionStyle, acquirable, closed_object
from amph_tui.engine.tool_text import arguments_schema
from amph_tui.engine.turn import Decision, Turn, Wanted
from amph_tui.models.base import ModelReply
from amph_tui.run.prompts import Section

FORMAT = 'Reply with one JSON object that calls one tool: {"tool": "NAME", "arguments": {...}}'
FINISH = "- finish(answer: string): Give the final answer, once the goal is met."
ACQUIRE = "- acquire(field: string, index: integer): Read a skill or an earlier step in full."
ASKS = {
    "rehearsal": 'Add "rehearsal": what you predict the call will do.',
    "reflection": 'Add "reflection": whether what you know is enough.',
}


class ActionStyle:
    on_repeat: OnRepeat = "finish"

    def format(self, turn: Turn) -> str:
        return f"{FORMAT}\nThere are also these tools:\n{ACQUIRE}\n{FINISH}"

    def sections(self, turn: Turn, material: Material) -> list[Section]:
        tools = parts.section("tools", "system", "Tools:", [*material.tools, ACQUIRE, FINISH])
        skills = parts.section("skills", "system", "Skills:", material.skills)
        steps = parts.older_history(material) + _as_turns(turn, material)
        asks = [ASKS[policy] for policy in turn.open if policy in ASKS][:1]
        return [
            *parts.section("instructions", "system", "", [turn.unit.instructions, FORMAT], "\n\n"),
            *parts.reworded(material, "tools", tools, "tools", "system"),
            *parts.reworded(material, "skills", skills, "skills", "system"),
            *parts.section("goal", "user", "", [material.goal]),
            *parts.reworded(material, HISTORY, steps, "working", "user"),
            *parts.disclosed(material),
            *parts.situation(material),
            *parts.section("policies", "user", "", [*parts.this_cycle(turn), *asks]),
            *parts.notes(material),
        ]

    def schema(self, turn: Turn) -> dict[str, Any]:
        asked = {policy: {"type": "string"} for policy in [p for p in turn.open if p in ASKS][:1]}
        options = [_call(spec.tool_name, arguments_schema(spec), asked) for spec in turn.unit.tools]
        if "acquiring" in turn.open:
            where = {"field": {"enum": acquirable(turn)}, "index": {"type": "integer"}}
            options.append(_call("acquire", closed_object(where), {}))
        return {"anyOf": [*options, _call("finish", closed_object({"answer": {"type": "string"}}), {})]}

    def read(self, reply: ModelReply, turn: Turn) -> Decision:
        data = find_object(reply, ("tool", "step_content", "output", "finish")) or {}
        calls = native_calls(reply)
        if not calls and data and "tool" not in data and "name" not in data:
            return DecisionStyle().read(reply, turn)
        if not calls and not data:
            raise UnreadableError(CUT_OFF if reply.cut_off else "it holds no JSON object")
        calls = calls or [read_call(data)]
        name, arguments = calls[0].tool, calls[0].tool_arguments
        decision = Decision(**{key: as_text(data[key]).strip() for key in ASKS if data.get(key)})  # type: ignore[arg-type]
        if any(spec.tool_name == name for spec in turn.unit.tools) or name not in ("finish", "acquire"):
            decision.output = calls
        elif name == "finish":
            decision.finish, decision.step_content = True, as_text(arguments.get("answer", "")).strip()
        else:
            decision.details = [Wanted(str(arguments.get("field")), arguments.get("index"), arguments.get("page"))]
        return decision


def _call(name: str, arguments: dict[str, Any], more: dict[str, Any]) -> dict[str, Any]:
    return closed_object({"tool": {"const": name}, "arguments": arguments, **more})


def _as_turns(turn: Turn, material: Material) -> list[Section]:
    """Working memory as the model's own calls, each answered by its result."""
    history = turn.unit.context.cognitive_history
    turns = []
    for index in history._shown(history._tiers.working):
        step, budget = history[index], history._budget_of(index)
        how_to_get = f"acquire {HISTORY} {index} to read it all"
        if not calls_of(step):
            turns.append(Section("working", "user", step_text.detailed(index, step, budget)))
            continue
        for call in calls_of(step):
            made = json.dumps(
                {"tool": call.tool_name, "arguments": to_json_or_text(call.tool_arguments)}, ensure_ascii=False
            )
            limit = max(budget, material.tool_budgets.get(call.tool_name, 0))
            turns.append(Section("working", "assistant", clip_middle(made, limit)))
            turns.append(Section("working", "user", f"Result: {step_text.outcome(call, limit, how_to_get)}"))
        turns += parts.section("working", "user", "", [step.content, *step_text.remarks(step)])
    return turns
