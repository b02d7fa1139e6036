"""The style for small models: one call a reply and no reasoning, with finishing and acquiring offered as tools."""

from typing import Any

from amph_tui.context import step_text
from amph_tui.context.context import HISTORY
from amph_tui.context.data import ActionStepResult, calls_of
from amph_tui.engine.material import Material
from amph_tui.engine.modes import OnRepeat
from amph_tui.engine.replies import CUT_OFF, UnreadableError, find_object, native_calls, read_call
from amph_tui.engine.styles import sections as parts
from amph_tui.engine.styles.decision import DecisionStyle, closed_object
from amph_tui.engine.styles.examples import EXAMPLES, FINISH, call_text
from amph_tui.engine.styles.offers import hidden_fields, offer, what_did_not_happen
from amph_tui.engine.styles.relevance import excerpt, only_looks
from amph_tui.engine.tool_text import arguments_schema, type_text
from amph_tui.engine.turn import Decision, Turn, Wanted
from amph_tui.formats.values import as_text, clip_middle, to_json_or_text
from amph_tui.models.base import ModelReply
from amph_tui.protocol.prompts import Section

FORMAT = (
    "Meet the goal by calling one tool at a time. Never make up a value: look it up first. "
    'Reply with JSON: {"tool": "NAME", "arguments": {...}}'
)
READ_SKILL = "- read_skill(name: string): Read a skill."
ACQUIRE = "- acquire(field: {}, index: integer): Read an item in full, by its number."
ASKS = {
    "rehearsal": 'Add "rehearsal": what you predict the call will do.',
    "reflection": 'Add "reflection": whether what you know is enough.',
}
NEW_GOAL = "This goal is new: first look up what it needs."
ROOM_FOR_EXAMPLES = 2048


class ActionStyle:
    on_repeat: OnRepeat = "finish"

    def format(self, turn: Turn) -> str:
        return "\n".join([FORMAT, "There are also these tools:", *_own_tools(turn)])

    def sections(self, turn: Turn, material: Material) -> list[Section]:
        """The task is laid out as the examples are. Work done for other goals comes before the goal, as plain facts."""
        unit, history = turn.unit, turn.unit.context.cognitive_history
        working = [index for index in history._shown(history._tiers.working) if not _would_mislead(turn, index)]
        window = unit.model().window if unit.has_model else None
        tools = parts.section("tools", "user", "Tools:", [*material.tools, *_own_tools(turn)])
        skills = parts.section("skills", "user", "Skills:", material.skills)
        just_edited = unit.steps_for_a_replaced_goal and not unit.own_steps
        earlier = _as_facts(turn, material, [index for index in working if index not in unit.own_steps])
        turns = [s for index in working if index in unit.own_steps for s in _as_turns(turn, material, index)]
        read, recalled = _disclosed(turn, material)
        asks = [ASKS[policy] for policy in turn.open if policy in ASKS][:1]
        return [
            Section("instructions", "system", FORMAT),
            *(EXAMPLES if not window or window >= ROOM_FOR_EXAMPLES else []),
            *parts.section("instructions", "user", "", [unit.instructions]),
            *parts.reworded(material, "tools", tools, "tools", "user"),
            *parts.reworded(material, "skills", skills, "skills", "user"),
            *parts.reworded(material, HISTORY, parts.older_history(material) + earlier, "working", "user"),
            *read,
            *parts.section("goal", "user", "", [material.goal, NEW_GOAL if just_edited else ""]),
            *recalled,
            *([] if HISTORY in material.reworded else turns),
            *parts.situation(material),
            *parts.section("policies", "user", "", [*parts.this_cycle(turn), *asks]),
            *parts.notes(material),
        ]

    def closing(self, turn: Turn, material: Material) -> list[Section]:
        history = turn.unit.context.cognitive_history
        steps = parts.older_history(material) + _as_facts(turn, material, history._shown(history._tiers.working))
        admission = what_did_not_happen(turn.unit)
        return [
            *parts.closing(turn, material, parts.reworded(material, HISTORY, steps, "working", "user")),
            *parts.section("policies", "user", "", [admission and f'Begin your answer with "{admission}".']),
        ]

    def schema(self, turn: Turn) -> dict[str, Any]:
        offered, skills = offer(turn), turn.unit.context.skills
        asked: dict[str, Any] = {policy: {"type": "string"} for policy in [p for p in turn.open if p in ASKS][:1]}
        options = [_call(spec.tool_name, arguments_schema(spec), asked) for spec in offered.tools]
        if offered.skills:
            names = [skills[index].name for index in offered.skills]
            options.append(_call("read_skill", closed_object({"name": {"enum": names}}), {}))
        if offered.fields:
            where = {"field": {"enum": offered.fields}, "index": {"type": "integer"}}
            options.append(_call("acquire", closed_object(where), {}))
        if offered.finish:
            answer = {"type": "string"}
            if admission := what_did_not_happen(turn.unit):
                answer["pattern"] = rf'^{admission}, so [^"\\\x00-\x1f]+$'
            options.append(_call("finish", closed_object({"answer": answer}), {}))
        return {"anyOf": options}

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
        if any(spec.tool_name == name for spec in turn.unit.tools) or name not in ("finish", "acquire", "read_skill"):
            decision.output = calls
        elif name == "finish":
            decision.finish, decision.step_content = True, as_text(arguments.get("answer", "")).strip()
        elif name == "read_skill":
            decision.details = [Wanted("skills", arguments.get("name"))]
        else:
            decision.details = [Wanted(str(arguments.get("field")), arguments.get("index"), arguments.get("page"))]
        return decision


def _call(name: str, arguments: dict[str, Any], more: dict[str, Any]) -> dict[str, Any]:
    return closed_object({"tool": {"const": name}, "arguments": arguments, **more})


def _would_mislead(turn: Turn, index: int) -> bool:
    """A lookup for a goal that has been replaced. A small model goes on from it: after order 7 and order 8, to 9."""
    unit, history = turn.unit, turn.unit.context.cognitive_history
    if index not in unit.steps_for_a_replaced_goal or index in history._shape.pinned:
        return False
    lookups = {spec.tool_name for spec in unit.context.tools if only_looks(spec)}
    calls = calls_of(history[index])
    return unit.has_model and unit.model().small and bool(calls) and all(c.tool_name in lookups for c in calls)


def _own_tools(turn: Turn) -> list[str]:
    fields = hidden_fields(turn)
    lines = [READ_SKILL] if turn.unit.skills else []
    return [*lines, *([ACQUIRE.format(type_text({"enum": fields}))] if fields else []), FINISH]


def _disclosed(turn: Turn, material: Material) -> tuple[list[Section], list[Section]]:
    """What goes before the goal, and what after it.

    Steps from before this goal come after, as results of `acquire`: a small model would look them up all over again.
    """
    if "disclosed_details" in material.reworded:
        return parts.disclosed(material), []
    texts, turns = [], []
    for (field, index), text in zip(material.disclosed_items, material.disclosed, strict=True):
        if field == HISTORY and index < turn.unit.first_step:
            call = call_text("acquire", {"field": field, "index": index})
            turns += [Section("disclosures", "assistant", call), Section("disclosures", "user", f"Result: {text}")]
        else:
            texts.append(text)
    return parts.section("disclosures", "user", "", texts, "\n\n"), turns


def _as_turns(turn: Turn, material: Material, index: int) -> list[Section]:
    """A step as the model's own calls, each answered by its result."""
    history = turn.unit.context.cognitive_history
    step, budget = history[index], history._budget_of(index)
    if not calls_of(step):
        return [Section("working", "user", step_text.detailed(index, step, budget))]
    turns = []
    for call in calls_of(step):
        made = call_text(call.tool_name, to_json_or_text(call.tool_arguments))
        turns.append(Section("working", "assistant", clip_middle(made, budget)))
        turns.append(Section("working", "user", f"Result: {_outcome(turn, material, index, call)}"))
    return turns + parts.section("working", "user", "", [step.content, *step_text.remarks(step)])


def _as_facts(turn: Turn, material: Material, steps: list[int]) -> list[Section]:
    history, lines = turn.unit.context.cognitive_history, []
    for index in steps:
        step, budget = history[index], history._budget_of(index)
        if not calls_of(step):
            lines.append(step_text.detailed(index, step, budget))
            continue
        lines += [f"{step_text.signature(c, budget)} -> {_outcome(turn, material, index, c)}" for c in calls_of(step)]
        lines += [step.content, *step_text.remarks(step)]
    replaced = turn.unit.steps_for_a_replaced_goal and not turn.closing
    heading = "Results for a goal that has since been replaced:" if replaced else "Results so far:"
    return parts.section("working", "user", heading, lines)


def _outcome(turn: Turn, material: Material, index: int, call: ActionStepResult) -> str:
    context = turn.unit.context
    limit = max(context.cognitive_history._budget_of(index), material.tool_budgets.get(call.tool_name, 0))
    how_to_get = f"acquire {HISTORY} {index} to read it all"
    if not call.success:
        return step_text.outcome(call, limit, how_to_get)
    return excerpt(as_text(call.tool_result), limit, str(context.goal), how_to_get)
