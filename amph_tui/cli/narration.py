"""A run's events as readable lines."""

from __future__ import annotations

from amph_tui.cli.printing import clip
from amph_tui.formats.attachments import as_typed
from amph_tui.formats.display import counted, signature
from amph_tui.formats.values import as_text, clip_middle
from amph_tui.protocol import events as ev
from amph_tui.state.agent_tree import path_of
from amph_tui.state.run_state import RunState
from amph_tui.state.views import CallView

WIDTH = 200


def labelled(label: str, text: str) -> str:
    """Later lines are indented, so that outside text cannot imitate a labelled line."""
    return f"{label:<8} " + text.rstrip("\n").replace("\n", "\n" + " " * 9)


def card(call: CallView, agent: str) -> str:
    """Describe a held call in full, however long it is, since the person approves exactly this."""
    lines = [f"{call.tool} ({call.call})" + (f", from {agent}" if agent else "")]
    for name, value in call.arguments.items():
        lines.append(f"{name}: " + as_text(value).replace("\n", "\n  | "))
    if call.state == "unknown":
        lines.append(call.unknown.reason if call.unknown and call.unknown.reason else "It was cut off.")
        return labelled("unknown", "\n".join(lines))
    if request := call.request:
        lines += [request.preview.text] if request.preview else []
        for policy, text in (("Prediction", request.rehearsal), ("Reflection", request.reflection)):
            lines += [f"{policy}, made before the decision: {text}"] if text else []
        lines += [] if request.rehearsal is not None else ["The model made no prediction."]
    return labelled("held", "\n".join(lines))


def narrate(event: ev.Event, state: RunState) -> str | None:
    """Return the line for an event, if it has one. The event must already have been applied to `state`."""
    line = _about_the_run(event, state) or _about_thinking(event, state) or _about_calls(event, state)
    if line is None:
        return None
    has_own = isinstance(event, ev.ContextEdited | ev.PhaseEntered)
    agent = state.sub_agent(getattr(event, "context", 0) if has_own else state.context_at(event.place))
    return labelled(line[0], f"[{agent}] {line[1]}" if agent and line[0] != "agent" else line[1])


def _about_the_run(event: ev.Event, state: RunState) -> tuple[str, str] | None:
    match event:
        case ev.RunStarted():
            return "run", f"{event.run}  {event.agent}  {_model(state)}\n{as_typed(event.goal)}"
        case ev.RunResumed():
            return "resumed", f"{event.run}  at step {len(state.histories[0].steps)}  {_model(state)}"
        case ev.RunForked():
            return "fork", f"{event.run}  from {event.parent}, at step {event.at}"
        case ev.FollowedUp():
            return "goal", as_typed(event.goal)
        case ev.Warned():
            return "warning", f"{event.text}\n{event.detail}"
        case ev.ToolsJoined():
            changes = {"now also": event.tools, "no longer": event.removed}
            return "tools", "; ".join(f"{how} {clip(', '.join(each), WIDTH)}" for how, each in changes.items() if each)
        case ev.ContextOpened():
            return "agent", f"{path_of(state, event.context)}: {clip(event.goal, WIDTH)}"
        case ev.ContextClosed():
            context, name = state.contexts[event.context], state.title_of(event.context)
            took = f"{counted(context.steps, 'step')}, {context.spending.tokens:,} tokens"
            return "agent", f"{name} {'failed' if event.error else 'ended'} after {took}"
        case ev.PhaseEntered():
            return "phase", event.goal
        case ev.Scored():
            return "score", "passed" if event.passed else "\n".join(["failed", *event.faults])
        case ev.FellBack():
            what = f"the model repairs {event.tool}" if event.kind == "repair" else "the agent takes over"
            return "fallback", f"{what}: {clip(event.error, WIDTH)}"
        case ev.Paused():
            return "paused", event.reason or "by the operator"
        case ev.ContextEdited():
            return "edit", ", ".join(f"{c.field} = {clip(as_text(c.value), 80)}" for c in event.changes)
        case ev.CommandRefused():
            return "refused", event.reason
        case ev.HumanAsked():
            return "question", event.prompt
        case ev.HumanAnswered():
            return "answer", "(none in time)" if event.text is None else event.text
    return None


def _model(state: RunState) -> str:
    return state.model or ("wrapped" if state.is_wrapped else "no model")


def _about_thinking(event: ev.Event, state: RunState) -> tuple[str, str] | None:
    match event:
        case ev.PolicyFired(policy="acquiring"):
            return "acquire", ", ".join(
                item.name or f"{item.field} {item.index}" for item in event.acquired
            ) or "nothing"
        case ev.PolicyFired():
            return "predict" if event.policy == "rehearsal" else "reflect", clip_middle(event.text, 2000)
        case ev.Decided() if event.content and not event.finish:
            return "think", clip_middle(event.content, 2000)
        case ev.ReplyRefused():
            return "retry", clip(event.fault, WIDTH)
        case ev.DecisionDropped():
            return "dropped", event.reason
        case ev.ModelRetrying():
            return "retry", f"{event.error} Attempt {event.attempt + 1} of {event.attempts} in {event.wait:g} s."
        case ev.ModelFailed() if event.raised and state.is_wrapped:
            return "model", event.error
        case ev.ModelFailed() if not event.raised and event.kind != "cancelled":
            return "model", event.error
        case ev.HistoryCompressed():
            return "history", f"steps 0 to {event.count - 1} are now a summary"
        case ev.OutOfAttempts():
            return "attempts", f"{event.unit} has used all {event.attempts}"
    return None


def _about_calls(event: ev.Event, state: RunState) -> tuple[str, str] | None:
    call = state.calls_by_id.get(getattr(event, "call", None) or "")
    match event:
        case ev.CallRepeated():
            return "repeat", clip(signature(event.tool, event.arguments), WIDTH)
        case ev.ApprovalRequested():
            return "held", f"{clip(signature(event.tool, event.arguments), WIDTH)} ({event.call})"
        case ev.OutcomeUnknown():
            return "unknown", f"{clip(signature(event.tool, event.arguments), WIDTH)} ({event.call}) may have happened"
        case ev.ApprovalResolved() if call:
            by = {"rule": f"the rule `{event.rule}`", "flag": "--yes"}.get(event.by, event.who or "the operator")
            return event.verdict, f"{call.tool}, by {by}" + (f": {event.reason}" if event.reason else "")
        case ev.ToolStarted() if call and call.kind == "tool":
            return "call", clip(signature(event.tool, event.arguments), WIDTH)
        case ev.FilesChanged():
            return "files", clip(", ".join(f"{file.label} {file.kind}" for file in event.files), WIDTH)
        case ev.ToolFinished(reused=int()) if call:
            return "reused", f"{clip(signature(call.tool, call.arguments), WIDTH)} had already run"
        case ev.ToolFinished(success=False) if call:
            frames = event.traceback.rpartition("\n")[0]  # Its last line is the error again.
            return "failed", f"{call.tool}: {clip_middle(event.error or '', 1000)}\n{frames}"
        case ev.ToolFinished() if call and call.kind == "tool":
            return "result", f"{call.tool}: {clip(as_text(event.result), WIDTH)}"
    return None
