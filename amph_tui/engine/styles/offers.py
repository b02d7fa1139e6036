"""What the action style's schema offers. A small model takes whatever is there, so only what makes sense now is.

None of this is a guard: a reply that ignores the schema is read and carried out like any other.
"""

import re
from dataclasses import dataclass, field

from amph_tui.context.context import HISTORY
from amph_tui.context.data import ActionStepResult, calls_of
from amph_tui.engine.builtin_tools import request_human_tool
from amph_tui.engine.styles.decision import acquirable
from amph_tui.engine.styles.relevance import (
    asks_for,
    best_matches,
    changes_things,
    is_named,
    is_question,
    only_looks,
    words,
)
from amph_tui.engine.tool_text import tool_text
from amph_tui.engine.turn import Call, Turn, Unit
from amph_tui.formats.values import as_text
from amph_tui.runtime.pending_calls import MAY_HAVE_HAPPENED
from amph_tui.tools.spec import ToolSpec

SHORT_TEXT = 1500
_PASSING_FAULT = re.compile(r"again|retry|temporar|timed? ?out|busy|unavailable", re.IGNORECASE)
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
    if error := _last_failure(unit):
        if unit.failed.count(Call(error.tool_name, error.tool_arguments)) > 1 and not may_pass(error):
            return Offer([spec for spec in tools if spec.tool_name != error.tool_name], unread, finish=True)
        named = [s for s in unit.tools if s.tool_name != error.tool_name and is_named(s, error.error or "")]
        if untried := [spec for spec in named if spec.tool_name not in _worked(unit)] or named:
            return Offer(untried, finish=any(not only_looks(spec) for spec in untried))
        if any(spec.tool_name == error.tool_name and _safe_to_retry(spec, error) for spec in tools):
            return Offer([spec for spec in tools if only_looks(spec) or spec.tool_name == error.tool_name], unread)
    return Offer(tools, unread, hidden_fields(turn) if acquiring else [], finish=True)


def instead_of(unit: Unit, doubted: Call) -> list[ToolSpec]:
    """The tools to choose from in place of a call that was made before, or whose arguments were made up."""
    worked = _worked(unit) | {doubted.tool, request_human_tool.tool_name}
    unused = [spec for spec in _fitting_tools(unit) if spec.tool_name not in worked]
    if doubted not in unit.succeeded:
        # With no way to finish, the model has to take one of them, so none may have an effect.
        lookups, missing = [spec for spec in unused if only_looks(spec)], words(" ".join(doubted.tool_arguments))
        return [spec for spec in lookups if words(tool_text(spec)) & missing or not _worked(unit)]
    found = (as_text(call.tool_result)[:SHORT_TEXT] for call in own_calls(unit)[-1:])
    in_hand = words(" ".join([str(unit.context.goal), unit.instructions, *_skills_read(unit), *found]))
    return [spec for spec in unused if words(tool_text(spec)) & in_hand]


def may_pass(failure: ActionStepResult) -> bool:
    return _PASSING_FAULT.search(failure.error or "") is not None


def what_did_not_happen(unit: Unit) -> str:
    """The words that an answer has to open with after an action came to nothing. Left alone, it says "Done"."""
    actions = {spec.tool_name: spec for spec in unit.tools if not only_looks(spec)}
    last = next((call for call in reversed(own_calls(unit)) if call.tool_name in actions), None)
    if last is None or last.success:
        return ""
    name = re.sub(r"\W", " ", last.tool_name)
    if (last.error or "").startswith("Not run"):
        return f"The call to {name} was not allowed"
    return f"The call to {name} gave an error" if changes_things(actions[last.tool_name]) else ""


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


def _last_failure(unit: Unit) -> ActionStepResult | None:
    """The last call, if it failed and there is reason to try something else before giving up."""
    calls = own_calls(unit)
    if not calls or calls[-1].success or unit.turned_down or len(unit.failed) > 3:
        return None
    return calls[-1]


def _safe_to_retry(spec: ToolSpec, failure: ActionStepResult) -> bool:
    """With `finish` withheld the model has to try again, and nothing that could do harm may be forced on it."""
    risky = changes_things(spec) or spec.options.needs_approval or MAY_HAVE_HAPPENED in (failure.error or "")
    return only_looks(spec) or not risky


def _skills_to_begin_with(unit: Unit) -> list[int]:
    """Those that share words with the goal. Failing that, those that cost little to read in vain."""
    skills = [unit.context.skills[index] for index in unit.skills]
    matches = best_matches(str(unit.context.goal), [f"{skill.name} {skill.description}" for skill in skills])
    short = [n for n, skill in enumerate(skills) if len(skill.content) <= SHORT_TEXT]
    return [unit.skills[n] for n in matches[:3] or short]


def _skills_read(unit: Unit) -> list[str]:
    skills = unit.context.skills
    return [skills[index].content for index in unit.skills if index in skills._disclosed]


def _fitting_tools(unit: Unit) -> list[ToolSpec]:
    context, tools = unit.context, unit.tools
    told = [unit.instructions, str(context.goal), *unit.mind.seam.editing.notes.values()]
    told += _skills_read(unit)
    said = "\n".join([*told, *(call.error or "" for call in own_calls(unit) if not unit.turned_down)])
    if is_question(str(context.goal)):
        tools = [spec for spec in tools if not changes_things(spec) or is_named(spec, said)]
    worked = _worked(unit)
    if any(changes_things(spec) and spec.tool_name in worked for spec in tools):
        # Its work done, a small model goes on down the list of tools: it upgrades a user, and then deletes them.
        tools = [spec for spec in tools if not changes_things(spec) or spec.tool_name in worked or asks_for(said, spec)]
    if len(tools) > 1 and unit.tool_names is None and not _ABOUT_PEOPLE.search(said) and len(unit.failed) < 3:
        tools = [spec for spec in tools if spec is not request_human_tool]
    return tools
