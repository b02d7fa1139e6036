"""The style for small models: one short thought and one call a reply, with finishing and acquiring offered as tools."""

from collections.abc import Callable
from typing import Any

from amph_tui.context import step_text
from amph_tui.context.context import HISTORY
from amph_tui.context.data import ActionStepResult, calls_of
from amph_tui.engine.modes import OnRepeat
from amph_tui.engine.prompting.decision import Decision, DetailRequest, Objection
from amph_tui.engine.prompting.inputs import PromptInputs
from amph_tui.engine.prompting.tool_text import arguments_schema, type_text
from amph_tui.engine.styles import sections as parts
from amph_tui.engine.styles.action.examples import EXAMPLES, FINISH, call_as_json
from amph_tui.engine.styles.action.offers import fields_with_more, offer, required_opening, usable_tools
from amph_tui.engine.styles.action.relevance import excerpt
from amph_tui.engine.styles.action.review import INVENTED, keeps_inventing, review
from amph_tui.engine.styles.decision import DecisionStyle, closed_object
from amph_tui.engine.styles.replies import (
    CUT_OFF,
    UnreadableError,
    find_object,
    native_calls,
    read_call,
    read_final_answer,
)
from amph_tui.formats.values import as_text, clip_middle, to_json_or_text
from amph_tui.models.base import ModelReply
from amph_tui.protocol.prompts import Section

FORMAT = (
    "Meet the goal by calling one tool at a time. Do only what it asks. Never make up a value or a result. "
    'Reply with JSON: {"thought": "a few words", "tool": "NAME", "arguments": {...}}'
)
READ_SKILL = "- read_skill(name: string): Read a skill."
ACQUIRE = "- acquire(field: {}, index: integer): Read an item in full, by its number."
ASKS = {
    "rehearsal": 'Add "rehearsal": what you predict the call will do.',
    "reflection": 'Add "reflection": whether what you know is enough.',
}
CLOSING = (
    "Tell the user briefly, in the goal's language, what these results say. "
    "If they do not hold the answer, say where it is or that you do not have it. Do not guess."
)
NEW_GOAL = "This goal is new: first look up what it needs."
ROOM_FOR_EXAMPLES = 2048


class ActionStyle:
    on_repeat: OnRepeat = "finish"

    def format(self, inputs: PromptInputs) -> str:
        return "\n".join([FORMAT, "There are also these tools:", *_own_tools(inputs)])

    def sections(self, inputs: PromptInputs) -> list[Section]:
        """The task is laid out as the examples are. Work done for other goals comes before the goal, as plain facts."""
        if keeps_inventing(inputs):
            return self.closing(inputs)
        progress = inputs.progress
        working = [i for i in inputs.memory.shown(inputs.memory.tiers.working) if not _would_mislead(inputs, i)]
        tools = parts.section("tools", "user", "Tools:", [*_tool_lines(inputs), *_own_tools(inputs)])
        skills = parts.section("skills", "user", "Skills:", inputs.text.skills)
        just_edited = progress.replaced_goal_steps and not progress.goal_steps
        earlier = _as_facts(inputs, [index for index in working if index not in progress.goal_steps])
        turns = [s for index in working if index in progress.goal_steps for s in _as_turns(inputs, index)]
        read, recalled = _disclosed(inputs)
        asks = [ASKS[policy] for policy in inputs.rounds.open_policies if policy in ASKS][:1]
        return [
            Section("instructions", "system", FORMAT),
            *(EXAMPLES if not inputs.window or inputs.window >= ROOM_FOR_EXAMPLES else []),
            *parts.section("instructions", "user", "", [inputs.instructions]),
            *parts.surroundings(inputs, "user"),
            *parts.reworded(inputs, "tools", tools, "tools", "user"),
            *parts.reworded(inputs, "skills", skills, "skills", "user"),
            *parts.conversation(inputs),
            *parts.reworded(inputs, HISTORY, parts.older_history(inputs) + earlier, "working", "user"),
            *read,
            *parts.section("goal", "user", "", [inputs.text.goal, NEW_GOAL if just_edited else ""]),
            *recalled,
            *([] if HISTORY in inputs.text.reworded else turns),
            *parts.situation(inputs),
            *parts.section("policies", "user", "", [*parts.this_cycle(inputs), *asks]),
            *parts.notes(inputs),
        ]

    def closing(self, inputs: PromptInputs) -> list[Section]:
        memory = inputs.memory
        working = [index for index in memory.shown(memory.tiers.working) if not _would_mislead(inputs, index)]
        steps = parts.older_history(inputs) + _as_facts(inputs, working)
        opening, faults = required_opening(inputs), inputs.rounds.faults
        retry = parts.this_cycle(inputs) if faults and faults[-1] != INVENTED else []
        return [
            # After a repeated call they would lead a small model to claim the work that they describe.
            *parts.section("instructions", "system", "", [] if inputs.rounds.closing else [inputs.instructions]),
            *parts.disclosed(inputs),
            *parts.conversation(inputs),
            *parts.section("goal", "user", "", [inputs.text.goal]),
            *parts.reworded(inputs, HISTORY, steps, "working", "user"),
            *parts.situation(inputs),
            *parts.notes(inputs),
            *parts.section(
                "policies", "user", "", [*retry, CLOSING, opening and f'Begin your answer with "{opening}".']
            ),
        ]

    def schema(self, inputs: PromptInputs) -> dict[str, Any] | None:
        if keeps_inventing(inputs):
            return None
        offered = offer(inputs)
        asked: dict[str, Any] = {
            policy: {"type": "string"} for policy in [p for p in inputs.rounds.open_policies if p in ASKS][:1]
        }
        options = [_call(spec.tool_name, arguments_schema(spec), asked) for spec in offered.tools]
        if offered.skills:
            names = [skill.name for skill in offered.skills]
            options.append(_call("read_skill", closed_object({"name": {"enum": names}}), {}))
        if offered.fields:
            where = {"field": {"enum": offered.fields}, "index": {"type": "integer"}}
            options.append(_call("acquire", closed_object(where), {}))
        if offered.finish:
            answer = {"type": "string"}
            if opening := required_opening(inputs):
                answer["pattern"] = rf'^{opening}, so [^"\\\x00-\x1f]+$'
            options.append(_call("finish", closed_object({"answer": answer}), {}))
        return {"anyOf": options}

    def read(self, reply: ModelReply, inputs: PromptInputs) -> Decision:
        if keeps_inventing(inputs):
            return read_final_answer(reply)
        data = find_object(reply, ("tool", "step_content", "output", "finish")) or {}
        calls = native_calls(reply)
        if not calls and data and "tool" not in data and "name" not in data:
            return DecisionStyle().read(reply, inputs)
        if not calls and not data:
            raise UnreadableError(CUT_OFF if reply.cut_off else "it holds no JSON object")
        calls = calls or [read_call(data)]
        name, arguments = calls[0].tool, calls[0].tool_arguments
        decision = Decision(**{key: as_text(data[key]).strip() for key in ASKS if data.get(key)})  # type: ignore[arg-type]
        if any(spec.tool_name == name for spec in inputs.tools) or name not in ("finish", "acquire", "read_skill"):
            decision.output, decision.step_content = calls, as_text(data.get("thought") or "").strip()
        elif name == "finish":
            decision.finish, decision.step_content = True, as_text(arguments.get("answer", "")).strip()
        elif name == "read_skill":
            decision.details = [DetailRequest("skills", arguments.get("name"))]
        else:
            decision.details = [
                DetailRequest(str(arguments.get("field")), arguments.get("index"), arguments.get("page"))
            ]
        return decision

    def review(
        self, decision: Decision, inputs: PromptInputs, current_inputs: Callable[[], PromptInputs]
    ) -> Objection | None:
        return review(decision, current_inputs())


def _call(name: str, arguments: dict[str, Any], more: dict[str, Any]) -> dict[str, Any]:
    return closed_object({"thought": {"type": "string"}, "tool": {"const": name}, "arguments": arguments, **more})


def _would_mislead(inputs: PromptInputs, index: int) -> bool:
    """Whether this is a lookup for a replaced goal. A small model would continue from it: order 7, order 8, order 9."""
    if index not in inputs.progress.replaced_goal_steps or index in inputs.memory.shape.pinned:
        return False
    lookups = {spec.tool_name for spec in inputs.context_tools if spec.options.read_only}
    calls = calls_of(inputs.memory.steps[index])
    return inputs.model_is_small and bool(calls) and all(call.tool_name in lookups for call in calls)


def _tool_lines(inputs: PromptInputs) -> list[str]:
    usable = usable_tools(inputs)
    return [line for spec, line in zip(inputs.tools, inputs.text.tools, strict=True) if spec in usable]


def _own_tools(inputs: PromptInputs) -> list[str]:
    fields = fields_with_more(inputs)
    lines = [READ_SKILL] if inputs.skills else []
    return [*lines, *([ACQUIRE.format(type_text({"enum": fields}))] if fields else []), FINISH]


def _disclosed(inputs: PromptInputs) -> tuple[list[Section], list[Section]]:
    """The disclosures that go before the goal, and those that go after it.

    Steps of earlier units go after it, as results of `acquire`. Otherwise a small model repeats their lookups.
    """
    if "disclosed_details" in inputs.text.reworded:
        return parts.disclosed(inputs), []
    texts, turns = [], []
    for field, index, text in inputs.text.disclosed:
        if field == HISTORY and index < inputs.progress.unit_start:
            call = call_as_json("acquire", {"field": field, "index": index})
            turns += [Section("disclosures", "assistant", call), Section("disclosures", "user", f"Result: {text}")]
        else:
            texts.append(text)
    return parts.section("disclosures", "user", "", texts, "\n\n"), turns


def _as_turns(inputs: PromptInputs, index: int) -> list[Section]:
    """A step as the model's own calls, each answered by its result."""
    step, budget = inputs.memory.steps[index], inputs.memory.budget_of(index)
    if not calls_of(step):
        return [Section("working", "user", step_text.detailed(index, step, budget))]
    turns: list[Section] = []
    for call in calls_of(step):
        made = call_as_json(call.tool_name, to_json_or_text(call.tool_arguments), "" if turns else step.content)
        turns.append(Section("working", "assistant", clip_middle(made, budget + len(step.content))))
        turns.append(Section("working", "user", f"Result: {_outcome(inputs, index, call)}"))
    return turns + parts.section("working", "user", "", step_text.remarks(step))


def _as_facts(inputs: PromptInputs, steps: list[int]) -> list[Section]:
    lines = []
    for index in steps:
        step, budget = inputs.memory.steps[index], inputs.memory.budget_of(index)
        if not calls_of(step):
            lines.append(step_text.detailed(index, step, budget))
            continue
        lines += [f"{step_text.call_text(c, budget)} -> {_outcome(inputs, index, c)}" for c in calls_of(step)]
        lines += [step.content, *step_text.remarks(step)]
    progress = inputs.progress
    replaced = progress.replaced_goal_steps and not any(index in progress.goal_steps for index in steps)
    heading = "Results for a goal that has since been replaced:" if replaced else "Results so far:"
    return parts.section("working", "user", heading, lines)


def _outcome(inputs: PromptInputs, index: int, call: ActionStepResult) -> str:
    limit = max(inputs.memory.budget_of(index), inputs.tool_budgets.get(call.tool_name, 0))
    how_to_get = f"acquire {HISTORY} {index} to read it all"
    if not call.success:
        return step_text.outcome(call, limit, how_to_get)
    return excerpt(as_text(call.tool_result), limit, inputs.goal, how_to_get)
