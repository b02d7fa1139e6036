"""Noticing a model that makes the same call again."""

from amph_tui.context.data import Step, calls_of
from amph_tui.engine.modes import OnRepeat
from amph_tui.engine.styles import style_named
from amph_tui.engine.styles.relevance import only_looks
from amph_tui.engine.turn import Call, Decision, Turn, Unit
from amph_tui.protocol import events as ev
from amph_tui.runtime.pending_calls import Ticket

CALLS_REMEMBERED = 20


def policy(turn: Turn) -> OnRepeat:
    return turn.unit.on_repeat or style_named(turn.style, turn).on_repeat


async def find(turn: Turn, decision: Decision) -> list[Call]:
    """The calls of a decision that repeat an earlier one to no purpose, each flagged to the operator."""
    unit, seam = turn.unit, turn.unit.mind.seam
    earlier = since_the_last_change(unit) if policy(turn) == "finish" else _in_the_last_step(unit)

    def flag(call: Call) -> ev.CallRepeated | None:
        if call not in earlier:
            return None
        if policy(turn) == "pause" and seam.wiring.attended:
            seam.operator.pause("breakpoint", f"{call.tool} is called again in the same way")
        return ev.CallRepeated(tool=call.tool, arguments=call.tool_arguments)

    return [call for call in decision.calls if await seam.maybe("repeat", lambda: flag(call))]  # noqa: B023


def remember(unit: Unit, step: Step, tickets: list[Ticket]) -> None:
    revision = unit.mind.seam.editing.revision
    if unit.succeeded_in != revision:
        unit.succeeded, unit.failed, unit.turned_down, unit.succeeded_in = [], [], [], revision
    made, specs = _succeeded(step), {spec.tool_name: spec for spec in unit.context.tools}
    used = [specs[call.tool] for call in made if call.tool in specs]
    if any(spec.options.needs_approval for spec in used):
        unit.succeeded = []
    elif not all(map(only_looks, used)):  # a lookup may give something else now
        unit.succeeded = [c for c in unit.succeeded if c.tool in specs and not only_looks(specs[c.tool])]
    # Having seen its call changed, a model often asks for its own version again, which would do the thing twice.
    proposed = [
        Call(t.tool, t.proposed) for t in tickets if t.proposed is not None and Call(t.tool, t.arguments) in made
    ]
    unit.succeeded = [*unit.succeeded[-CALLS_REMEMBERED:], *proposed, *made]
    if made:
        unit.failed, unit.turned_down = [], []
    failed = [Call(call.tool_name, call.tool_arguments) for call in calls_of(step) if not call.success]
    unit.failed = [*unit.failed[-CALLS_REMEMBERED:], *failed]
    unit.turned_down = [
        *unit.turned_down[-CALLS_REMEMBERED:],
        *(Call(t.tool, t.arguments) for t in tickets if t.rejected),
    ]


def since_the_last_change(unit: Unit) -> list[Call]:
    """Small models go round in circles of several calls, so this looks further back than one step."""
    if unit.succeeded_in != unit.mind.seam.editing.revision:
        return []
    return [*unit.succeeded, *unit.turned_down, *(call for call in unit.failed if unit.failed.count(call) > 2)]


def _in_the_last_step(unit: Unit) -> list[Call]:
    history = unit.context.cognitive_history
    return _succeeded(history[-1]) if len(history) else []


def _succeeded(step: Step) -> list[Call]:
    return [Call(call.tool_name, call.tool_arguments) for call in calls_of(step) if call.success]
