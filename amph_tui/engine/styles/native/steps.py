"""A step as an assistant's message with its calls, and then one result for each."""

from __future__ import annotations

from typing import Any

from amph_tui.context import step_text
from amph_tui.context.context import HISTORY
from amph_tui.context.data import ActionStepResult, Step, calls_of
from amph_tui.context.memory import Memory
from amph_tui.engine.prompting.inputs import PromptInputs
from amph_tui.engine.prompting.result_room import ASSUMED_WINDOW, MOST_RESULT_CHARACTERS, fair_share
from amph_tui.engine.prompting.transcript import Origin, Rendered
from amph_tui.engine.styles.native.tools import sent_name, tools_of
from amph_tui.formats.values import as_json, as_text, clip_middle, to_json_or_text
from amph_tui.models.base import NativeCall
from amph_tui.protocol.prompts import Section, call_section, reasoning_section, result_section

WHOLE, MASKED = "working", "short_term"
"""The names of the sections of a step with its results, and of one without them."""
_MASKED_CONTENT, _MASKED_ARGUMENT = 600, 200


def result_budget(memory: Memory, window: int | None) -> int:
    """In characters. Unless the user has chosen it, a result may take about a twelfth of the window."""
    if memory.shape.is_chosen("result_budget"):
        return memory.shape.result_budget
    return min(MOST_RESULT_CHARACTERS, max(memory.shape.result_budget, (window or ASSUMED_WINDOW) // 3))


def page_size(memory: Memory, window: int | None) -> int:
    """How many characters of an acquired step are shown at once."""
    usual = memory.shape.disclosure_budget // 2
    return usual if memory.shape.is_chosen("disclosure_budget") else max(usual, result_budget(memory, window))


def first_shown(memory: Memory) -> int:
    """The steps before this one are in the summary, unless summarising keeps failing."""
    listed = memory.shape.first_whole(len(memory.steps)) - memory.shape.short_term_size - memory.pending_limit
    return max(memory.tiers.long_term.stop, listed)


class StepRenderer:
    def __init__(self, inputs: PromptInputs) -> None:
        self._inputs, self._memory, self._transcript = inputs, inputs.memory, inputs.transcript
        self._budget = result_budget(inputs.memory, inputs.window)
        self._acquire = tools_of(inputs).built_in.get("acquiring", "acquire")
        self.first_whole = inputs.memory.shape.first_whole(len(inputs.memory.steps))

    def is_whole(self, index: int) -> bool:
        return index >= self.first_whole or index in self._memory.shape.pinned

    def sections(self, index: int) -> list[Section]:
        step = self._memory.steps[index]
        sources = [step.content, step.result, *step_text.remarks(step)]
        for call in calls_of(step):  # a hook may have changed them in place
            sources += (call.tool_arguments, call.tool_result, call.error)
        budget = step_text.NO_LIMIT if index in self._memory.shape.pinned else self._budget
        key = (self.is_whole(index) and budget, *map(id, sources))
        cached = self._transcript.rendered.get(index)
        if cached is None or cached.key != key:
            sections = self._whole(index, step, budget) if self.is_whole(index) else self.masked(index)
            cached = self._transcript.rendered[index] = Rendered(key, sources, sections)
        return cached.sections

    def masked(self, index: int) -> list[Section]:
        step = self._memory.steps[index]
        hidden = f"[no longer shown; {self._how_to_get(index)}]"
        calls = _as_calls(index, step, self._origin(index, step), shortened=True)
        results = [hidden if result.success else f"FAILED {hidden}" for result in calls_of(step)]
        content = clip_middle(step.content, _MASKED_CONTENT)
        if step.result is not None and not calls:
            content = f"{content}\nResult: {hidden}".lstrip()
        return _turn(MASKED, content, calls, results)

    def _whole(self, index: int, step: Step, budget: int) -> list[Section]:
        origin, how_to_get = self._origin(index, step), self._how_to_get(index)
        calls = _as_calls(index, step, origin, shortened=False)
        results = [step_text.outcome(call, self._limit(call, budget), how_to_get) for call in calls_of(step)]
        a_third = (self._inputs.window or 0) * 4 // 3
        if budget != step_text.NO_LIMIT and a_third and (share := fair_share(list(map(len, results)), a_third)):
            results = [step_text.outcome(c, min(share, self._limit(c, budget)), how_to_get) for c in calls_of(step)]
        content = clip_middle(step.content, max(budget, step_text.REASONING_BUDGET), how_to_get)
        if step.result is not None and not calls:
            content = f"{content}\nResult: {clip_middle(as_text(step.result), budget, how_to_get)}".lstrip()
        signed = [reasoning_section(WHOLE, origin.request)] if origin and origin.has_opaque_parts else []
        remarks = [Section(WHOLE, "user", f"({clip_middle(remark, budget)})") for remark in step_text.remarks(step)]
        return signed + _turn(WHOLE, content, calls, results) + remarks

    def _limit(self, call: ActionStepResult, budget: int) -> int:
        return max(budget, self._inputs.tool_budgets.get(call.tool_name, 0))

    def _how_to_get(self, index: int) -> str:
        return f"{self._acquire} {HISTORY} {index} to read it all"

    def _origin(self, index: int, step: Step) -> Origin | None:
        """The reply behind the step, unless a hook or the operator has made the step say something else."""
        origin = self._transcript.origins.get(index)
        if origin is None or origin.content != step.content:
            return None
        made = [(call.tool_name, call.tool_arguments) for call in calls_of(step)]
        return origin if made == [(call.tool, call.tool_arguments) for call in origin.calls] else None


def _as_calls(index: int, step: Step, origin: Origin | None, *, shortened: bool) -> list[NativeCall]:
    calls = []
    for nth, call in enumerate(calls_of(step)):
        arguments = to_json_or_text(call.tool_arguments)
        text = as_json(shortened_arguments(arguments) if shortened else arguments)
        name = origin.ids[nth] if origin and origin.ids else f"s{index:05}c{nth:02}"  # Mistral takes only this form
        calls.append(NativeCall(id=name, name=sent_name(call.tool_name), arguments=text))
    return calls


def shortened_arguments(arguments: dict[str, Any]) -> dict[str, Any]:
    long = {name: text for name, value in arguments.items() if len(text := as_text(value)) > _MASKED_ARGUMENT}
    return arguments | {name: clip_middle(text, _MASKED_ARGUMENT) for name, text in long.items()}


def _turn(name: str, content: str, calls: list[NativeCall], results: list[str]) -> list[Section]:
    """Providers refuse a message with nothing in it."""
    said = content if content.strip() or calls else "(nothing)"
    return [
        *([Section(name, "assistant", said)] if said.strip() else []),
        *(call_section(name, call) for call in calls),
        *(result_section(name, c, text if text.strip() else "(empty)") for c, text in zip(calls, results, strict=True)),
    ]
