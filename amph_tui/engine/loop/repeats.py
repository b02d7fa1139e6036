"""Noticing a model that makes the same call again."""

from functools import partial

from amph_tui.context.data import ActionStepResult, Step, calls_of
from amph_tui.engine.loop.agent_run import AgentRun
from amph_tui.engine.loop.unit_run import Deliberation, UnitRun
from amph_tui.engine.modes import OnRepeat
from amph_tui.engine.prompting.decision import Call, Decision
from amph_tui.engine.prompting.inputs import CallLog
from amph_tui.engine.prompting.tool_effects import changes_things
from amph_tui.engine.styles.registry import style_for
from amph_tui.formats.values import to_json_or_text
from amph_tui.protocol import events as ev
from amph_tui.protocol.stored_names import PlaceKind
from amph_tui.runtime.pending_calls import PendingCall
from amph_tui.tools.arguments import converted
from amph_tui.tools.spec import ToolSpec

CALLS_REMEMBERED = 20


def on_repeat(deliberation: Deliberation) -> OnRepeat:
    assert deliberation.inputs is not None
    return deliberation.unit.spec.on_repeat or style_for(deliberation.inputs).on_repeat


async def find(run: AgentRun, deliberation: Deliberation, decision: Decision) -> list[Call]:
    """The calls of a decision that repeat an earlier one to no purpose. Each is reported to the operator."""
    seam, response = run.seam, on_repeat(deliberation)
    if response == "finish":
        earlier = since_the_last_change(run, deliberation.unit)
    else:
        results = _current(run, calls_of(run.history[-1])) if len(run.history) else []
        earlier = [Call(result.tool_name, result.tool_arguments) for result in results]
    repeated: list[Call] = []

    def report(call: Call) -> ev.CallRepeated | None:
        if all(call.tool != other.tool for other in earlier):
            return None
        spec, before = _spec(run, call.tool), decision.calls[: decision.calls.index(call)]
        if _may_differ_after(run, call.tool, [other.tool for other in before if other not in repeated]):
            return None
        arguments = converted(spec, call.tool_arguments) if spec else call.tool_arguments
        if call not in earlier and Call(call.tool, arguments) not in earlier:
            return None
        if response == "pause" and seam.attended:
            seam.pause(f"{call.tool} is called again in the same way")
        return ev.CallRepeated(tool=call.tool, arguments=to_json_or_text(arguments))

    for call in decision.calls:
        if await seam.decide_or_replay(PlaceKind.REPEAT, partial(report, call)):
            repeated.append(call)
    return repeated


def remember(run: AgentRun, unit: UnitRun, step: Step, calls: list[PendingCall]) -> None:
    log = unit.log if unit.log.revision == run.seam.revision else CallLog(run.seam.revision)
    given = {call.id: call.given for call in calls}  # the log is compared with the model's next calls, as they come
    results = [(Call(r.tool_name, given.get(r.tool_id or "", r.tool_arguments)), r.success) for r in calls_of(step)]
    made, specs = [call for call, success in results if success], {spec.tool_name: spec for spec in run.context.tools}
    # A command that fails may still have changed something.
    used = [specs[call.tool] for call in made if call.tool in specs]
    used += [call.spec for call in calls if call.spec and call.spec.turn and call.outcome and call.outcome.exception]
    succeeded = log.succeeded
    if any(spec.options.needs_approval for spec in used):
        succeeded = []
    elif not all(spec.options.read_only for spec in used):  # anything but an action may give a different result now
        succeeded = [call for call in succeeded if call.tool in specs and changes_things(specs[call.tool])]
    # After the operator has modified its call, a model often asks for its own version again, which would act twice.
    proposed = [Call(c.tool, c.proposed) for c in calls if c.proposed is not None and Call(c.tool, c.given) in made]
    failed = [call for call, success in results if not success]
    rejected = [Call(call.tool, call.given) for call in calls if call.rejected]
    current = [Call(r.tool_name, given.get(r.tool_id or "", r.tool_arguments)) for r in _current(run, calls_of(step))]
    unit.log = CallLog(
        log.revision,
        succeeded=(*succeeded[-CALLS_REMEMBERED:], *proposed, *current),
        failed=failed if made else (*log.failed[-CALLS_REMEMBERED:], *failed),
        rejected=rejected if made else (*log.rejected[-CALLS_REMEMBERED:], *rejected),
    )


def since_the_last_change(run: AgentRun, unit: UnitRun) -> list[Call]:
    """Small models loop over several calls, so this looks further back than one step."""
    log = unit.log
    if log.revision != run.seam.revision:
        return []
    return [*log.succeeded, *log.rejected, *(call for call in log.failed if log.failed.count(call) > 2)]


def _current(run: AgentRun, results: list[ActionStepResult]) -> list[ActionStepResult]:
    """The calls of a step that worked, and that no later call of it may have outdated."""
    tools = [result.tool_name for result in results]
    return [r for n, r in enumerate(results, 1) if r.success and not _may_differ_after(run, r.tool_name, tools[n:])]


def _may_differ_after(run: AgentRun, tool: str, others: list[str]) -> bool:
    """Whether a call may give a new result after those. A user's action stays a repeat, since it would act twice."""
    if (spec := _spec(run, tool)) is None:
        return False
    is_an_action = not spec.turn and (spec.options.needs_approval or changes_things(spec))
    changes = (other for name in others if (other := _spec(run, name)) and not other.options.read_only)
    return spec.polls or (not is_an_action and any(other.turn or other is not spec for other in changes))


def _spec(run: AgentRun, tool: str) -> ToolSpec | None:
    return next(
        (each for spec in run.context.tools for each in (spec, *spec.companions) if each.tool_name == tool), None
    )
