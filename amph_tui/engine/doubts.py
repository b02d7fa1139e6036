"""A second look at a small model's decision, which costs a round only where the decision shows a known slip.

It answers without a result that has left its view, makes up a value that a lookup would give, or goes in circles.
"""

from collections.abc import Iterator

from amph_tui.context import step_text
from amph_tui.context.context import HISTORY
from amph_tui.context.data import calls_of
from amph_tui.engine import repeats
from amph_tui.engine.material import gather
from amph_tui.engine.styles.offers import instead_of, may_pass, own_calls
from amph_tui.engine.styles.relevance import best_matches, words
from amph_tui.engine.tool_text import arguments_schema
from amph_tui.engine.turn import Call, Decision, Turn, Unit
from amph_tui.formats.values import as_text
from amph_tui.protocol import events as ev
from amph_tui.runtime.mirror import disclosure

STEPS_RECALLED = 3
STEPS_SEARCHED = 200
_LONGEST_NAME = 40


def about(turn: Turn, decision: Decision) -> ev.PolicyFired | ev.ReplyRefused | None:
    unit = turn.unit
    if turn.style != "action" or turn.closing or decision.is_typed or not unit.model().small:
        return None
    call = decision.calls[0] if decision.calls else None
    fault = _slip(turn, call) if call and not turn.faults else None
    needs_the_past = fault or not call or not unit.own_steps or call in unit.succeeded
    if needs_the_past and "acquiring" in turn.open and (steps := _out_of_view(unit)):
        return ev.PolicyFired(policy="acquiring", acquired=[disclosure(unit.context, HISTORY, i) for i in steps])
    return ev.ReplyRefused(fault=fault) if fault else None


def _slip(turn: Turn, call: Call) -> str | None:
    unit = turn.unit
    if not instead_of(unit, call):
        return None
    if call in unit.succeeded:
        still_a_repeat = repeats.policy(turn) == "finish" and call in repeats.since_the_last_change(unit)
        return f"you already have the result of {call.tool}" if still_a_repeat else None
    if call in unit.failed:
        return None if any(map(may_pass, own_calls(unit)[-1:])) else f"that call to {call.tool} has already failed"
    if name := next(_made_up(turn, call), None):
        return f"you do not know the {name} yet; look it up"
    return None


def _made_up(turn: Turn, call: Call) -> Iterator[str]:
    """The arguments that look like a name or a figure, and appear nowhere in what the model has been told."""
    spec = next((spec for spec in turn.unit.tools if spec.tool_name == call.tool), None)
    if spec is None:
        return
    material, history, schema = gather(turn), turn.unit.context.cognitive_history, arguments_schema(spec)
    told = [turn.unit.instructions, material.goal, material.observation, *material.tools, *material.disclosed]
    told += [*material.long_term, *material.fields, *material.notes, *material.reworded.values()]
    replaced = turn.unit.steps_for_a_replaced_goal
    for step in (history[index] for index in history._tiers.working if index not in replaced):
        told += [as_text(made.tool_result)[:100_000] for made in calls_of(step) if made.success]
    known = words("\n".join(told))
    for failed in own_calls(turn.unit):  # an error may name the right value, and often echoes the wrong one
        known |= words(failed.error or "") - words(as_text(failed.tool_arguments))
    for name in schema.get("required", ()):
        value = call.tool_arguments.get(name)
        text = str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)
        is_short = type(value) in (str, int, float) and len(text) <= _LONGEST_NAME and len(text.split()) <= 3
        if is_short and "format" not in schema["properties"].get(name, {}) and not words(text) <= known:
            yield name


def _out_of_view(unit: Unit) -> list[int]:
    """The steps whose results have left working memory and bear most on the goal, unless they are acquired."""
    history = unit.context.cognitive_history
    older = reversed(history._shown(range(history._tiers.working.start)[-STEPS_SEARCHED:]))
    steps = [i for i in older if history[i].result is not None and i not in history._shape.pinned]
    matches = best_matches(str(unit.context.goal), [step_text.detailed(i, history[i], 500) for i in steps])
    best = dict.fromkeys([*(steps[n] for n in matches), *(i for i in steps if i in unit.own_steps)])
    return sorted(index for index in list(best)[:STEPS_RECALLED] if index not in history._disclosed)
