"""What the action style's schema offers. A small model takes whatever is there, so only what makes sense now is.

None of this is a guard: a reply that ignores the schema is read and carried out like any other.
"""

import re
from dataclasses import dataclass, field

from amph_tui.context.context import HISTORY
from amph_tui.context.data import ActionStepResult, calls_of
from amph_tui.context.tools import ToolSpec
from amph_tui.context.values import as_text
from amph_tui.engine.builtin_tools import request_human_tool
from amph_tui.engine.styles.decision import acquirable
from amph_tui.engine.styles.relevance import best_matches, changes_things, is_named, is_question, only_looks
from amph_tui.engine.turn import Call, Turn, Unit

SHORT_SKILL = 1500
_ABOUT_PEOPLE = re.compile(r"\b(?:ask|confirm|clarif|request_human|human|operator)", re.IGNORECASE)


@dataclass
class Offer:
    tools: list[ToolSpec] = field(default_factory=list)
    skills: list[int] = field(default_factory=list)
    fields: list[str] = field(default_factory=list)
    """Those whose items can be acquired."""
    finish: bool = False


def offer(turn: Turn) -> Offer:
    unit = turn.unit
    acquiring = "acquiring" in turn.open
    unread = [index for index in unit.skills if acquiring and index not in unit.context.skills._disclosed]
    if unread == unit.skills and not unit.own_steps and (needed := _skills_to_begin_with(unit)):
        return Offer(skills=needed)
    tools = _fitting_tools(unit)
    if turn.faults and turn.refused and (others := instead_of(unit, turn.refused[0])):
        return Offer(others, finish=turn.refused[0] in unit.succeeded)
    if error := _first_failure(unit):
        named = [s for s in unit.tools if s.tool_name != error.tool_name and is_named(s, error.error or "")]
        if untried := [spec for spec in named if spec.tool_name not in _worked(unit)] or named:
            return Offer(untried, finish=any(not only_looks(spec) for spec in untried))
        return Offer(tools, unread, finish=not tools)
    return Offer(tools, unread, hidden_fields(turn) if acquiring else [], finish=True)


def instead_of(unit: Unit, doubted: Call) -> list[ToolSpec]:
    """The tools to choose from in place of a call that was made before, or whose arguments were made up."""
    worked = _worked(unit) | {doubted.tool, request_human_tool.tool_name}
    unused = [spec for spec in _fitting_tools(unit) if spec.tool_name not in worked]
    # With no way to finish, the model has to take one of them, so none may have an effect.
    return unused if doubted in unit.succeeded else [spec for spec in unused if only_looks(spec)]


def hidden_fields(turn: Turn) -> list[str]:
    """The fields, skills apart, that hold something which the prompt does not show."""
    history = turn.unit.context.cognitive_history
    budget, working = history._shape.result_budget, history._tiers.working
    cut = (len(as_text(c.tool_result or c.error)) > budget for i in working for c in calls_of(history[i]))
    return [name for name in acquirable(turn) if name != "skills" and (name != HISTORY or working.start or any(cut))]


def own_calls(unit: Unit) -> list[ActionStepResult]:
    history = unit.context.cognitive_history
    return [call for index in unit.own_steps[-30:] for call in calls_of(history[index])]


def _worked(unit: Unit) -> set[str]:
    return {call.tool_name for call in own_calls(unit) if call.success}


def _first_failure(unit: Unit) -> ActionStepResult | None:
    """The last call, if it failed and there is reason to try something else before giving up."""
    calls = own_calls(unit)
    if not calls or calls[-1].success or unit.turned_down or len(unit.failed) > 2:
        return None
    return calls[-1]


def _skills_to_begin_with(unit: Unit) -> list[int]:
    """Those that share words with the goal. Failing that, those that cost little to read in vain."""
    skills = [unit.context.skills[index] for index in unit.skills]
    matches = best_matches(str(unit.context.goal), [f"{skill.name} {skill.description}" for skill in skills])
    short = [n for n, skill in enumerate(skills) if len(skill.content) <= SHORT_SKILL]
    return [unit.skills[n] for n in matches[:3] or short]


def _fitting_tools(unit: Unit) -> list[ToolSpec]:
    context, tools = unit.context, unit.tools
    told = [unit.instructions, str(context.goal), *unit.mind.seam.editing.notes.values()]
    told += [context.skills[index].content for index in unit.skills if index in context.skills._disclosed]
    said = "\n".join([*told, *(call.error or "" for call in own_calls(unit) if not unit.turned_down)])
    if is_question(str(context.goal)):
        tools = [spec for spec in tools if not changes_things(spec) or is_named(spec, said)]
    if len(tools) > 1 and unit.tool_names is None and not _ABOUT_PEOPLE.search(said) and len(unit.failed) < 3:
        tools = [spec for spec in tools if spec is not request_human_tool]
    return tools
