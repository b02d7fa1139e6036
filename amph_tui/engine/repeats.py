"""Noticing a model that makes the same call again."""

from amph_tui.context.data import Step, calls_of
from amph_tui.engine.modes import OnRepeat
from amph_tui.engine.styles import style_named
from amph_tui.engine.turn import Call, Decision, Turn, Unit
from amph_tui.run import events as ev


def policy(turn: Turn) -> OnRepeat:
    return turn.unit.on_repeat or style_named(turn.style, turn).on_repeat


async def find(turn: Turn, decision: Decision) -> list[Call]:
    """The calls of a decision that repeat one that succeeded, each flagged to the operator."""
    unit, seam = turn.unit, turn.unit.mind.seam
    earlier = _since_the_last_change(unit) if policy(turn) == "finish" else _in_the_last_step(unit)

    def flag(call: Call) -> ev.CallRepeated | None:
        if call not in earlier:
            return None
        if policy(turn) == "pause" and seam.wiring.attended:
            seam.operator.pause("breakpoint", f"{call.tool} is called again in the same way")
        return ev.CallRepeated(tool=call.tool, arguments=call.tool_arguments)

    return [call for call in decision.calls if await seam.maybe("repeat", lambda: flag(call))]  # noqa: B023


def remember(unit: Unit, step: Step) -> None:
    made = _succeeded(step)
    changers = {spec.tool_name for spec in unit.context.tools if spec.options.needs_approval}
    changed_something = any(call.tool in changers for call in made)
    unit.succeeded = made if changed_something else [*_since_the_last_change(unit)[-20:], *made]
    unit.succeeded_in = unit.mind.seam.editing.revision


def _since_the_last_change(unit: Unit) -> list[Call]:
    """Small models go round in circles of several calls, so this looks further back than one step."""
    return unit.succeeded if unit.succeeded_in == unit.mind.seam.editing.revision else []


def _in_the_last_step(unit: Unit) -> list[Call]:
    history = unit.context.cognitive_history
    return _succeeded(history[-1]) if len(history) else []


def _succeeded(step: Step) -> list[Call]:
    return [Call(call.tool_name, call.tool_arguments) for call in calls_of(step) if call.success]
