"""What happened, as a tree: agents hold phases, phases hold steps, steps hold calls, and calls hold agents."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

from amph_tui.formats.display import counted, one_line
from amph_tui.journal.web_page.markup import Child, Element, badge, block, facts, folded, muted
from amph_tui.journal.web_page.parts import Prompts, call_part, remark
from amph_tui.protocol import events as ev
from amph_tui.state.agent_tree import step_number, step_prefix
from amph_tui.state.run_state import RunState
from amph_tui.state.views import ContextView

TIERS = {"working": "working memory", "short_term": "short-term", "pending": "long-term", "long_term": "long-term"}
_OPEN_STEPS = 60
"""In a longer history, only the last so many steps and those that failed begin unfolded."""
_BEFORE_A_STEP = (ev.PolicyFired, ev.ReplyRefused, ev.DecisionDropped)


@dataclass
class _Thread:
    """Where one agent's events go."""

    open: list[Element]
    """The agent, and the phases that it is in."""
    pending: list[Element] = field(default_factory=list)
    """What belongs to the step to come."""
    calls: list[str] = field(default_factory=list)


class Story:
    def __init__(self, events: Sequence[ev.Event], final: RunState) -> None:
        self.root = Element("div")
        self._final, self._now, self._prompts = final, RunState(), Prompts(final)
        self._threads = {0: _Thread([self.root])}
        self._agents_in: dict[str, list[Element]] = {}
        for event in events:
            self._now.apply(event)
            self._take(event)
        for thread in reversed(self._threads.values()):
            self._flush(thread)

    def _take(self, event: ev.Event) -> None:
        number = getattr(event, "context", None)
        thread = self._threads.get(self._now.context_at(event.place) if number is None else number)
        match event:
            case ev.ContextOpened():
                self._open_agent(event.context)
            case _ if thread is None:
                pass
            case ev.PhaseEntered():
                self._flush(thread)
                phase = self._final.phases[event.phase]
                title: list[Child] = [
                    muted("Phase "),
                    one_line(event.goal, 300),
                    badge(phase.state, "bad" * (phase.state == "failed")),
                ]
                thread.open[-1].add(part := folded(title, is_open=True, class_="phase"))
                thread.open.append(part)
            case ev.PhaseExited() if len(thread.open) > 1 and self._final.phases[event.phase].state != "running":
                self._flush(thread)
                thread.open.pop()
            case ev.ModelRequested():
                thread.pending.append(self._prompts.part(self._final.requests[event.request]))
            case ev.CallsProposed():
                thread.calls += [call.call for call in event.calls]
            case ev.StepAdded():
                self._add_step(thread, event)
            case _ if said := remark(event):
                (thread.pending.append if isinstance(event, _BEFORE_A_STEP) else thread.open[-1].add)(said)

    def _open_agent(self, number: int) -> None:
        context = self._final.contexts[number]
        spent = (
            f" · {counted(context.steps, 'step')} · {context.spending.tokens:,} tokens · {context.spending.cost_text}"
        )
        title: list[Child] = [
            f"↳ {self._final.title_of(number)}",
            muted(spent),
            badge(context.state, "bad" * (context.state == "failed")),
        ]
        rows: list[tuple[str, Child]] = [("Goal", block(context.run_goal, "prose"))]
        rows += [("Answer", context.answer and block(context.answer, "prose")), *knowledge(self._final, context)]
        part = folded(title, facts(rows), is_open=True, class_="agent")
        self._threads[number] = _Thread([part])
        if context.call:
            self._agents_in.setdefault(context.call, []).append(part)
        else:
            self._threads[context.parent or 0].open[-1].add(part)

    def _add_step(self, thread: _Thread, event: ev.StepAdded) -> None:
        history, data = self._final.histories[event.history], event.step
        step, shape = history.steps[event.index], history.shape
        tools = ", ".join(call.tool for call in data.calls or ())
        marks = {"edited": step.original, "pinned": step.index in shape.pinned, "omitted": step.index in shape.omitted}
        title: list[Child] = [
            f"Step {step_number(self._final, event.history, event.index)} ",
            muted(one_line(tools, 80)),
        ]
        title += [badge(TIERS[history.tiers.of(event.index)]), badge("failed", "bad") if step.failed else None]
        title += [badge(word, "operator") for word, holds in marks.items() if holds]
        logged = set(thread.calls)
        calls = [*self._calls(thread), *(call_part(call, []) for call in data.calls or () if call.call not in logged)]
        is_open = step.failed or event.index >= len(history.steps) - _OPEN_STEPS
        part = folded(
            title, thread.pending, data.content and block(data.content, "prose"), calls, is_open=is_open, class_="step"
        )
        thread.open[-1].add(part.add(None if data.result is None else block(data.result)))
        thread.pending = []

    def _calls(self, thread: _Thread) -> list[Element]:
        calls, thread.calls = thread.calls, []
        changed = (file for call in calls if (it := self._final.file_changes.get(call)) for file in it.files)
        files = ", ".join(f"{file.label} {file.kind}" for file in changed)
        parts = [call_part(self._final.calls_by_id[call], self._agents_in.get(call, [])) for call in calls]
        return [*parts, Element("p", muted(f"± {files}"))] if files else parts

    def _flush(self, thread: _Thread) -> None:
        """Show what has no step: the calls of the agent's own code, and whatever the run's end cut short."""
        thread.open[-1].add(thread.pending, self._calls(thread))
        thread.pending = []


def knowledge(state: RunState, context: ContextView) -> list[tuple[str, Child]]:
    """An agent's tiers, skills and fields, as the run left them."""
    history, prefix = state.history_of(context), step_prefix(state, context.history or 0)
    tiers, summary = history.tiers, history.shape.compressed_summary
    ranges = {"long-term": range(tiers.pending.stop), "short-term": tiers.short_term, "working": tiers.working}
    spans = [f"{name}: {prefix}{it[0]}" + f" to {prefix}{it[-1]}" * (len(it) > 1) for name, it in ranges.items() if it]
    fields = context.own_fields
    return [
        ("Tiers", " · ".join(spans)),
        ("Summary", summary and block(summary, "prose")),
        ("Skills", [_skill(context, index) for index in range(len(context.exposures.get("skills", ())))]),
        ("Fields", block(fields) if fields else None),
    ]


def _skill(context: ContextView, index: int) -> Element:
    skill = context.exposures["skills"][index]
    if ("skills", index) not in context.once_disclosed:
        return Element("div", skill.name, badge("not disclosed"))
    when = "disclosed" if ("skills", index) in context.disclosed_in else "disclosed earlier"
    return folded([skill.name, badge(when, "policy")], block(skill.content))
