"""Noticing a model that makes the same call again."""

from functools import partial

from amph_tui.context.data import Step, calls_of
from amph_tui.engine.loop.agent_run import AgentRun
from amph_tui.engine.loop.unit_run import Deliberation, UnitRun
from amph_tui.engine.modes import OnRepeat
from amph_tui.engine.prompting.decision import Call, Decision
from amph_tui.engine.prompting.inputs import CallLog
from amph_tui.engine.prompting.tool_effects import only_reads
from amph_tui.engine.styles.registry import style_for
from amph_tui.protocol import events as ev
from amph_tui.protocol.stored_names import PlaceKind
from amph_tui.runtime.pending_calls import PendingCall

CALLS_REMEMBERED = 20


def on_repeat(deliberation: Deliberation) -> OnRepeat:
    assert deliberation.inputs is not None
    return deliberation.unit.spec.on_repeat or style_for(deliberation.style, deliberation.inputs).on_repeat


async def find(run: AgentRun, deliberation: Deliberation, decision: Decision) -> list[Call]:
    """The calls of a decision that repeat an earlier one to no purpose. Each is reported to the operator."""
    seam, response = run.seam, on_repeat(deliberation)
    if response == "finish":
        earlier = since_the_last_change(run, deliberation.unit)
    else:
        earlier = _succeeded(run.history[-1]) if len(run.history) else []

    def report(call: Call) -> ev.CallRepeated | None:
        if call not in earlier:
            return None
        if response == "pause" and seam.attended:
            seam.pause(f"{call.tool} is called again in the same way")
        return ev.CallRepeated(tool=call.tool, arguments=call.tool_arguments)

    return [call for call in decision.calls if await seam.decide_or_replay(PlaceKind.REPEAT, partial(report, call))]


def remember(run: AgentRun, unit: UnitRun, step: Step, calls: list[PendingCall]) -> None:
    log = unit.log if unit.log.revision == run.seam.revision else CallLog(run.seam.revision)
    made, specs = _succeeded(step), {spec.tool_name: spec for spec in run.context.tools}
    used = [specs[call.tool] for call in made if call.tool in specs]
    succeeded = log.succeeded
    if any(spec.options.needs_approval for spec in used):
        succeeded = []
    elif not all(map(only_reads, used)):  # a lookup may give a different result now
        succeeded = [call for call in succeeded if call.tool in specs and not only_reads(specs[call.tool])]
    # After the operator has modified its call, a model often asks for its own version again, which would act twice.
    proposed = [Call(c.tool, c.proposed) for c in calls if c.proposed is not None and Call(c.tool, c.arguments) in made]
    failed = [Call(call.tool_name, call.tool_arguments) for call in calls_of(step) if not call.success]
    rejected = [Call(call.tool, call.arguments) for call in calls if call.rejected]
    unit.log = CallLog(
        log.revision,
        succeeded=(*succeeded[-CALLS_REMEMBERED:], *proposed, *made),
        failed=failed if made else (*log.failed[-CALLS_REMEMBERED:], *failed),
        rejected=rejected if made else (*log.rejected[-CALLS_REMEMBERED:], *rejected),
    )


def since_the_last_change(run: AgentRun, unit: UnitRun) -> list[Call]:
    """Small models loop over several calls, so this looks further back than one step."""
    log = unit.log
    if log.revision != run.seam.revision:
        return []
    return [*log.succeeded, *log.rejected, *(call for call in log.failed if log.failed.count(call) > 2)]


def _succeeded(step: Step) -> list[Call]:
    return [Call(call.tool_name, call.tool_arguments) for call in calls_of(step) if call.success]
