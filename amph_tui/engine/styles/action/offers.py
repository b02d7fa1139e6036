"""What the reply's schema offers. A small model takes whatever is offered, so it gets only what makes sense now.

None of this is a guard: a reply that ignores the schema is read and carried out like any other.
"""

import re
from dataclasses import dataclass, field

from amph_tui.context.context import HISTORY
from amph_tui.context.data import ActionStepResult, calls_of
from amph_tui.engine.prompting.decision import Call
from amph_tui.engine.prompting.inputs import PromptInputs, SkillInput
from amph_tui.engine.prompting.tool_effects import changes_things
from amph_tui.engine.prompting.tool_text import tool_text
from amph_tui.engine.styles.action.relevance import best_matches, is_mentioned, is_named, words
from amph_tui.formats.values import as_text
from amph_tui.tools.spec import ToolSpec

SHORT_TEXT = 1500
_ABOUT_PEOPLE = re.compile(r"\b(?:ask|confirm|clarif|request_human|human|operator)", re.IGNORECASE)


@dataclass
class Offer:
    tools: list[ToolSpec] = field(default_factory=list)
    skills: list[SkillInput] = field(default_factory=list)
    fields: list[str] = field(default_factory=list)
    """The fields whose items can be acquired."""
    finish: bool = False


def offer(inputs: PromptInputs) -> Offer:
    log, rounds = inputs.progress.log, inputs.rounds
    acquiring = "acquiring" in rounds.open_policies
    unread = [skill for skill in inputs.skills if acquiring and not skill.disclosed]
    if len(unread) == len(inputs.skills) and not inputs.progress.goal_steps and (first := _first_skills(inputs)):
        return Offer(skills=first)
    if inputs.model_is_small and inputs.on_repeat in (None, "finish") and _goes_in_circles(inputs):
        return Offer(finish=True)
    tools = usable_tools(inputs)
    refused = rounds.refused[0] if rounds.faults and rounds.refused else None
    if refused and not seems_unasked(refused, inputs) and (others := alternatives_to(refused, inputs)):
        return Offer(others, finish=refused in log.succeeded)
    if failure := _last_failure(inputs):
        if log.failed.count(Call(failure.tool_name, failure.tool_arguments)) > 1:
            return Offer([spec for spec in tools if spec.tool_name != failure.tool_name], unread, finish=True)
        named = [s for s in inputs.tools if s.tool_name != failure.tool_name and is_named(s, failure.error or "")]
        untried = [spec for spec in named if spec.tool_name not in _worked(inputs)] or named
        if untried and not any(map(changes_things, untried)):
            return Offer(untried, finish=any(not spec.options.read_only for spec in untried))
        # Withholding `finish` forces the model to try again, which is only acceptable if that can do no harm.
        lookups = [spec for spec in tools if spec.options.read_only]
        may_act = named or any(is_mentioned(spec, inputs.goal) for spec in tools if spec not in lookups)
        if failure.tool_name in [spec.tool_name for spec in lookups] and not may_act:
            return Offer(lookups, unread)
    return Offer(tools, unread, fields_with_more(inputs) if acquiring else [], finish=True)


def alternatives_to(call: Call, inputs: PromptInputs) -> list[ToolSpec]:
    """The tools to offer in place of a call that was made before, or whose arguments were made up."""
    excluded = _worked(inputs) | {call.tool, inputs.request_human.tool_name}
    unused = [spec for spec in usable_tools(inputs) if spec.tool_name not in excluded]
    if call not in inputs.progress.log.succeeded:
        # `finish` will not be offered, so the model has to take one of these, and none may have an effect.
        lookups, missing = [spec for spec in unused if spec.options.read_only], words(" ".join(call.tool_arguments))
        return [spec for spec in lookups if words(tool_text(spec)) & missing or not _worked(inputs)]
    found = (as_text(last.tool_result)[:SHORT_TEXT] for last in goal_calls(inputs)[-1:])
    known = words(" ".join([inputs.goal, inputs.instructions, *_skills_read(inputs), *found]))
    return [spec for spec in unused if words(tool_text(spec)) & known]


def seems_unasked(call: Call, inputs: PromptInputs) -> bool:
    """Whether it is a change that shares no word with the goal, though the tools before it did."""
    said, worked = _said(inputs), _worked(inputs)
    asked = {spec.tool_name for spec in inputs.tools if is_mentioned(spec, said)}
    is_a_change = any(spec.tool_name == call.tool and changes_things(spec) for spec in inputs.tools)
    return is_a_change and call.tool not in asked | worked and bool(asked & worked)


def required_opening(inputs: PromptInputs) -> str:
    """The words that the answer must begin with after an action was rejected. Otherwise a small model says "Done"."""
    actions = {spec.tool_name for spec in inputs.tools if not spec.options.read_only}
    last = next((call for call in reversed(goal_calls(inputs)) if call.tool_name in actions), None)
    if last is None or last.success or last.tool_id not in inputs.progress.not_run:
        return ""
    name = re.sub(r"\W", " ", last.tool_name)
    return f"The call to {name} was not allowed"


def fields_with_more(inputs: PromptInputs) -> list[str]:
    """The fields, other than skills, that hold something which the prompt does not show."""
    memory = inputs.memory
    working, budget = memory.tiers.working, memory.shape.result_budget
    cut = (len(as_text(c.tool_result or c.error)) > budget for i in working for c in calls_of(memory.steps[i]))
    return [name for name in inputs.acquirable if name != "skills" and (name != HISTORY or working.start or any(cut))]


def goal_calls(inputs: PromptInputs) -> list[ActionStepResult]:
    """The latest calls that were made for the current goal."""
    return [call for index in inputs.progress.goal_steps[-30:] for call in calls_of(inputs.memory.steps[index])]


def _worked(inputs: PromptInputs) -> set[str]:
    return {call.tool_name for call in goal_calls(inputs) if call.success}


def _goes_in_circles(inputs: PromptInputs) -> bool:
    """Whether the last two calls had both been made before, with the same results."""
    if not inputs.progress.repeats:  # a new unit, or an edit, starts afresh
        return False
    made = [(call.tool_name, call.tool_arguments, call.tool_result) for call in goal_calls(inputs) if call.success]
    return len(made) > 3 and all(as_text(call) in map(as_text, made[:-2]) for call in made[-2:])


def _last_failure(inputs: PromptInputs) -> ActionStepResult | None:
    """The last call, if it failed and there is reason to try something else before giving up."""
    calls, log = goal_calls(inputs), inputs.progress.log
    if not calls or calls[-1].success or log.rejected or len(log.failed) > 3:
        return None
    return calls[-1]


def _first_skills(inputs: PromptInputs) -> list[SkillInput]:
    """The skills that share words with the goal. If none does, the short ones, which cost little to read."""
    matches = best_matches(inputs.goal, [f"{skill.name} {skill.description}" for skill in inputs.skills])
    return [inputs.skills[n] for n in matches[:3]] or [s for s in inputs.skills if len(s.content) <= SHORT_TEXT]


def _skills_read(inputs: PromptInputs) -> list[str]:
    return [skill.content for skill in inputs.skills if skill.disclosed]


def _said(inputs: PromptInputs) -> str:
    errors = [] if inputs.progress.log.rejected else [call.error or "" for call in goal_calls(inputs)]
    return "\n".join([inputs.instructions, inputs.goal, *inputs.notes, *_skills_read(inputs), *errors])


def _may_ask_a_person(inputs: PromptInputs) -> bool:
    """A small model that can ask a person does so in place of using its tools."""
    is_stuck = len(inputs.tools) == 1 or len(inputs.progress.log.failed) >= 3
    return is_stuck or inputs.unit_lists_tools or _ABOUT_PEOPLE.search(_said(inputs)) is not None


def usable_tools(inputs: PromptInputs) -> list[ToolSpec]:
    return [spec for spec in inputs.tools if spec is not inputs.request_human or _may_ask_a_person(inputs)]
