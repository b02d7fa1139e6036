"""What events add to calls and questions. Which of them are open is decided in `state/pending.py`."""

from __future__ import annotations

from amph_tui.protocol import events as ev
from amph_tui.state.packing import due, pack
from amph_tui.state.reducers.agents import close_context
from amph_tui.state.reducers.registry import STREAMED_CHARACTERS_KEPT, reduces
from amph_tui.state.run_data import RunData
from amph_tui.state.views import CallView, Checkpointed


@reduces(ev.CallRepeated)
def _call_repeated(state: RunData, event: ev.CallRepeated) -> None:
    state.contexts[state.context_at(event.place)].repeats.append(event)


@reduces(ev.CallsProposed)
def _calls_proposed(state: RunData, event: ev.CallsProposed) -> None:
    context = state.context_at(event.place)
    repeats = state.contexts[context].repeats
    for data in event.calls:
        call = CallView(data.call, data.tool, data.arguments, event.kind, state.cycle, event.place, context)
        call.repeated = any((r.tool, r.arguments) == (data.tool, data.arguments) for r in repeats)
        state.calls.append(call)
        state.calls_by_id[data.call] = call
        if old := due(len(state.calls)):
            pack(state.calls[old.start : old.stop], "outcome", ev.ToolFinished)


@reduces(ev.ApprovalRequested)
def _approval_requested(state: RunData, event: ev.ApprovalRequested) -> None:
    state.calls_by_id[event.call].request = event


@reduces(ev.ApprovalResolved)
def _approval_resolved(state: RunData, event: ev.ApprovalResolved) -> None:
    call = state.calls_by_id[event.call]
    call.verdict, call.stale = event, False
    if event.arguments is not None:
        call.arguments = event.arguments
    if event.verdict == "rejected":
        close_inside(state, event.place)


@reduces(ev.ToolStarted)
def _tool_started(state: RunData, event: ev.ToolStarted) -> None:
    call = state.calls_by_id[event.call]
    call.started_at = event.time
    if event.checkpoint and not call.checkpoint:
        call.checkpoint = Checkpointed(event.seq, event.checkpoint)


@reduces(ev.FilesChanged)
def _files_changed(state: RunData, event: ev.FilesChanged) -> None:
    # A hook that runs a group's calls one by one makes an event for each.
    if earlier := state.file_changes.get(event.calls[0]):
        files = list({file.key: file for file in (*event.files, *earlier.files)}.values())
        count = max(len(files), event.count, earlier.count)
        event = event.model_copy(update={"before": earlier.before, "files": files, "count": count})
    state.file_changes[event.calls[0]] = event


@reduces(ev.ToolFinished)
def _tool_finished(state: RunData, event: ev.ToolFinished) -> None:
    call = state.calls_by_id[event.call]
    call.outcome, call.output = event, ""
    close_inside(state, event.place)


def close_inside(state: RunData, call_place: str | None) -> None:
    """Close the units, phases and contexts that were still open inside a call when it ended."""
    inside = f"{call_place}>"
    state.units = [unit for unit in state.units if not (unit.started.place or "").startswith(inside)]
    for phase in [phase for phase in state.open_phases if phase.place.startswith(inside)]:
        phase.state = "failed"
        state.open_phases.remove(phase)
    for number in state.open_contexts:
        if state.contexts[number].place.startswith(inside):
            close_context(state, number, failed=True)


@reduces(ev.HookReported)
def _hook_reported(state: RunData, event: ev.HookReported) -> None:
    state.hook_reports.append(event)


@reduces(ev.OutcomeUnknown)
def _outcome_unknown(state: RunData, event: ev.OutcomeUnknown) -> None:
    state.calls_by_id[event.call].unknown = event


@reduces(ev.HumanAsked)
def _human_asked(state: RunData, event: ev.HumanAsked) -> None:
    state.questions_asked += event.question not in state.pending.questions
    state.questions_by_id[event.question] = event


@reduces(ev.ToolStreamed)
def _tool_streamed(state: RunData, event: ev.ToolStreamed) -> None:
    if event.call in state.pending.calls:
        call = state.calls_by_id[event.call]
        call.output = (call.output + event.text)[-STREAMED_CHARACTERS_KEPT:]
