"""A run as a document to read. Whatever came from a model, a tool or a person is in a code span or block."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from typing import Any

from amph_tui.formats.display import POLICY_NAMES, counted, escaped, signature, value_line, value_text
from amph_tui.protocol import events as ev
from amph_tui.protocol.paths import NotePath, parse_path
from amph_tui.protocol.records import ResultData
from amph_tui.state.agent_tree import path_of, step_number, steps_taken
from amph_tui.state.run_state import RunState

MAX_BLOCK_LENGTH = 20_000
_VERDICT_SOURCES = {"operator": "the operator", "rule": "a rule", "flag": "`--yes`"}


def export_markdown(events: Sequence[ev.Event]) -> str:
    state = RunState()
    body: list[str] = []
    for event in events:
        state.apply(event)
        body += _describe_event(event, state)
    return "\n\n".join([*_header(state), "## What happened", *body, *_waiting(state)]) + "\n"


def _header(state: RunState) -> Iterator[str]:
    yield f"# Run {_span(state.run)}"
    if state.started is None:
        return
    spent = state.spending
    facts = {
        "Agent": _span(state.started.agent),
        "Model": _span(state.model) if state.model else "none",
        "Status": state.finished.status if state.finished else f"not ended ({state.status})",
        "Started": datetime.fromtimestamp(state.started.time, UTC).strftime("%Y-%m-%d %H:%M:%S UTC"),
        "Took": f"{steps_taken(state)}, {state.elapsed():,.1f} s",
        "Tokens": f"{spent.input_tokens:,} in, {spent.output_tokens:,} out" + " (estimated)" * spent.tokens_estimated,
        "Cost": spent.cost_text,
    }
    if state.forked:
        facts["Forked from"] = f"{_span(state.forked.parent)} at step {state.forked.at}"
    yield "\n".join(f"- **{name}:** {fact}" for name, fact in facts.items())
    yield from ("## Goal", _block(state.started.goal))
    if state.finished and state.finished.answer is not None:
        yield from ("## Answer", _block(state.finished.answer, whole=True))


def _describe_event(event: ev.Event, state: RunState) -> Iterator[str]:
    match event:
        case ev.StepAdded(step=step):
            owner = state.histories[event.history].context
            yield f"#### Step {step_number(state, event.history, event.index)}{_of(state, owner)}"
            if step.content:
                yield _block(step.content)
            for call in step.calls or ():
                yield from _call(call, state)
            if step.result is not None:
                yield from ("Result:", _block(step.result))
        case ev.PhaseEntered():
            yield f"### Phase{_of(state, event.context)}: {_span(value_line(event.goal, 300))}"
        case ev.ContextOpened():
            yield f"**An agent began:** {_span(path_of(state, event.context))}"
            yield from ("Its goal:", _block(event.goal)) if event.goal else ()
        case ev.ContextClosed():
            spent, name = state.contexts[event.context].spending, _span(state.title_of(event.context))
            yield f"{name} {'failed' if event.error else 'ended'}, after {spent.tokens:,} tokens ({spent.cost_text})."
        case ev.PhaseExited():
            yield f"The phase {_span(value_line(event.goal))} {'failed' if event.error else 'ended'}."
        case ev.PolicyFired(policy="acquiring"):
            items = ", ".join(_span(item.name or f"{item.field}[{item.index}]") for item in event.acquired)
            yield f"The model{_of(state, state.context_at(event.place))} acquired {items or 'nothing'}."
        case ev.PolicyFired():
            whose = _of(state, state.context_at(event.place))
            yield from (f"The model's {POLICY_NAMES[event.policy]}{whose}:", _block(event.text))
        case ev.ContextEdited():
            for change in event.changes:
                if isinstance(parse_path(change.field), NotePath) and change.value is not None:
                    yield from ("**The operator left a note:**", _block(change.value))
                else:
                    verb = "changed" if event.undoes is None else "restored"
                    field = f"{_span(change.field)}{_of(state, event.context)}"
                    yield from (f"**The operator {verb}** {field} to:", _block(change.value))
        case ev.HumanAsked():
            yield from (f"**{_span(event.agent) if event.agent else 'The agent'} asked:**", _block(event.prompt))
        case ev.HumanAnswered(text=None):
            yield "Nobody answered in time."
        case ev.HumanAnswered():
            yield from ("**The answer:**", _block(event.text))
        case ev.OutcomeUnknown():
            yield f"**Outcome unknown:** {_span(event.tool)} was cut off, and may have had its effect."
        case ev.HistoryCompressed():
            yield from (f"The first {counted(event.count, 'step')} became this summary:", _block(event.summary))
        case ev.FellBack():
            recovery = "the model repairs it" if event.kind == "repair" else "the agent takes over"
            yield from (f"A step of the workflow failed, and {recovery}:", _block(event.error))
        case ev.OutOfAttempts():
            yield f"{_span(event.unit)} used all of its {counted(event.attempts, 'attempt')}."
        case ev.ModelFailed() if event.kind != "cancelled":
            yield f"The model failed: {_span(event.error)}"
        case ev.Warned():
            yield f"Warning: {_span(event.text)}"
        case ev.FollowedUp():
            yield from ("### Follow-up goal", _block(event.goal))
        case ev.FilesChanged():
            yield "Files: " + ", ".join(f"{_span(file.label)} {file.kind}" for file in event.files)
        case ev.Scored():
            yield f"**Scored: {'passed' if event.passed else 'failed'}.**"
            yield from (_block(str(check)) for check in event.checks if check.detail)
        case ev.RunForked():
            yield f"**Forked here** from {_span(event.parent)}."
        case ev.RunResumed():
            yield "**Resumed.**"
        case ev.RunFinished():
            yield f"**Ended: {event.status}.** {_span(event.reason) if event.reason else ''}".rstrip()
            if event.detail:
                yield _block(event.detail)


def _call(call: ResultData, state: RunState) -> Iterator[str]:
    line = f"{'✓' if call.success else '✗'} {_span(call.tool)}"
    view = state.calls_by_id.get(call.call)
    if view and (verdict := view.verdict):
        line += f", {verdict.verdict} by {_span(verdict.who) if verdict.who else _VERDICT_SOURCES[verdict.by]}"
    yield from (line, _block(signature(call.tool, call.arguments)))
    yield from ("Result:", _block(call.result)) if call.success else ("Error:", _block(call.error or ""))
    if view and view.outcome and view.outcome.traceback:
        yield from ("Traceback:", _block(view.outcome.traceback))


def _waiting(state: RunState) -> Iterator[str]:
    if state.held or state.questions:
        yield "## Waiting for a person"
    for call in state.held:
        yield from [f"A call{_of(state, call.context)}:"] if call.context else ()
        yield _block(signature(call.tool, call.arguments))
    for question in state.questions.values():
        yield _block(question.prompt)


def _of(state: RunState, context: int) -> str:
    return f" of {_span(state.title_of(context))}" if context else ""


def _span(text: str) -> str:
    text = escaped(" ".join(text.split()))
    ticks = _more_ticks_than(text, 1)
    padding = " " if "`" in text or not text else ""
    return f"{ticks}{padding}{text}{padding}{ticks}"


def _block(value: Any, *, whole: bool = False) -> str:
    text = value_text(value, indent=2)
    if not whole and (extra := len(text) - MAX_BLOCK_LENGTH) > 0:
        half = MAX_BLOCK_LENGTH // 2
        text = f"{text[:half]}\n[… {extra:,} characters are only in the JSON Lines export …]\n{text[-half:]}"
    ticks = _more_ticks_than(text, 3)
    shown = escaped(text.replace("\r\n", "\n"))
    return f"{ticks}{'text' if isinstance(value, str) else 'json'}\n{shown}\n{ticks}"


def _more_ticks_than(text: str, at_least: int) -> str:
    return "`" * max([at_least, *(len(ticks) + 1 for ticks in re.findall("`+", text))])
