"""A call, a request to the model, and the other events that the page shows."""

from __future__ import annotations

from collections.abc import Iterator

from amph_tui.formats.display import POLICY_NAMES, counted, duration, one_line, signature
from amph_tui.journal.web_page.markup import Child, Element, badge, block, facts, folded, muted
from amph_tui.protocol import events as ev
from amph_tui.protocol.paths import NotePath, parse_path
from amph_tui.protocol.prompts import Section
from amph_tui.protocol.records import ResultData
from amph_tui.state.run_state import RunState
from amph_tui.state.views import CallView, RequestView

_SOURCES = {"operator": "the operator", "rule": "a rule", "flag": "--yes"}
_PURPOSES = {"think": "Prompt", "compress": "Compression", "direct": "Request by the agent's code"}


def call_part(call: CallView | ResultData, agents: list[Element]) -> Element:
    """A step that the agent's own code added has only the `ResultData` of its calls."""
    view = call if isinstance(call, CallView) else None
    end = call.outcome if isinstance(call, CallView) else call
    state = view.state if view else "done" if end and end.success else "failed"
    sign, kind = {"done": ("✓ ", "good"), "failed": ("✗ ", "bad"), "rejected": ("✗ ", "bad")}.get(
        state, ("○ ", "muted")
    )
    summary: list[Child] = [
        Element("span", sign, class_=kind),
        Element("code", one_line(signature(call.tool, call.arguments), 140)),
    ]
    summary += [badge(state)] if state not in ("done", "failed", "rejected") else []
    rows: list[tuple[str, Child]] = [("Arguments", block(call.arguments) if call.arguments else None)]
    if view and (request := view.request):
        rows.append(("As proposed", block(request.arguments) if request.arguments != call.arguments else None))
        rows += [("Held because", request.why), ("Preview", block(request.preview.text) if request.preview else None)]
    if view and (verdict := view.verdict):
        summary.append(badge(f"{verdict.verdict} by {verdict.who or _SOURCES[verdict.by]}", "operator"))
        rows += [("Rule", str(verdict.rule or "")), ("Reason", verdict.reason)]
    if end:
        rows.append(("Result", block(end.result)) if end.success else ("Error", block(end.error or "", "error")))
    if view and view.outcome:
        summary.append(badge(duration(view.outcome.seconds)))
        rows.append(("Traceback", block(view.outcome.traceback) if view.outcome.traceback else None))
    return folded(summary, agents, facts(rows), is_open=bool(agents) or state != "done", class_="call")


class Prompts:
    """A section is written once. Later prompts link to it, so the page does not grow with the square of the run."""

    def __init__(self, state: RunState) -> None:
        self._state = state
        self._first_in: dict[Section, tuple[int, int]] = {}

    def part(self, request: RequestView) -> Element:
        asked, reply = request.asked, request.reply
        summary: list[Child] = [muted(f"{_PURPOSES[asked.purpose]} {asked.request} · {asked.model}")]
        after: list[Child] = [block(request.failure.error, "error")] if request.failure else []
        if reply:
            usage = reply.usage
            cost = f" · ${usage.cost:.4f}" if usage.cost else ""
            summary.append(muted(f" · {usage.input_tokens:,} in, {usage.output_tokens:,} out{cost}"))
            texts = [reply.reasoning, reply.text, *(f"{call.name} {call.arguments}" for call in reply.calls)]
            after.append(folded("The reply", map(block, filter(None, texts)), is_open=True))
        return folded(summary, self._sections(asked.request), after, class_="prompt")

    def _sections(self, request: int) -> Iterator[Element]:
        repeated: list[tuple[Section, tuple[int, int]]] = []
        for number, section in enumerate(self._state.prompt(request)):
            if (first := self._first_in.setdefault(section, (request, number))) != (request, number):
                repeated.append((section, first))
                continue
            yield from _links(repeated)
            repeated, text = [], block(section.text)
            text.attributes["id"] = f"p{request}-{number}"
            yield folded([section.name, muted(f" {section.role} · ~{section.tokens:,} tokens")], text, is_open=True)
        yield from _links(repeated)


def _links(repeated: list[tuple[Section, tuple[int, int]]]) -> Iterator[Element]:
    links = [Element("a", section.name, href=f"#p{request}-{number}") for section, (request, number) in repeated]
    shown: list[Child] = [*links] if len(links) <= 12 else [*links[:6], muted(f"{len(links) - 12:,} more"), *links[-6:]]
    if shown:
        yield Element("p", muted("As sent before: "), ([", " * bool(at), link] for at, link in enumerate(shown)))


def remark(event: ev.Event) -> Element | None:
    match event:
        case ev.PolicyFired():
            items = ", ".join(item.name or f"{item.field} {item.index}" for item in event.acquired)
            return Element("p", Element("b", f"◆ {POLICY_NAMES[event.policy]} ", class_="policy"), event.text or items)
        case ev.ContextEdited():
            return _edit(event)
        case ev.HumanAsked():
            return _said("The agent asked", event.prompt)
        case ev.HumanAnswered():
            return _said("The answer", "(none in time)" if event.text is None else event.text, "edit")
        case ev.FollowedUp():
            return Element(
                "div", event.answer and _said("Answer", event.answer), _said("Follow-up", event.goal, "edit")
            )
        case ev.HistoryCompressed():
            return folded(muted(f"≡ The first {counted(event.count, 'step')} became a summary"), block(event.summary))
        case ev.FellBack():
            return _said("A step of the workflow failed", event.error)
        case ev.RunFinished() if event.status != "finished":
            return Element("div", _line(f"Ended: {event.status}. {event.reason}"), event.detail and block(event.detail))
        case ev.Warned():
            return _line(f"Warning: {event.text}")
        case ev.ReplyRefused():
            return _line(f"The reply could not be used: {event.fault}")
        case ev.DecisionDropped():
            return _line(f"The decision was dropped. {event.reason}")
        case ev.OutOfAttempts():
            return _line(f"{event.unit} used all of its {counted(event.attempts, 'attempt')}.")
        case ev.Paused() if event.reason:
            return _line(f"Paused. {event.reason}")
        case ev.RunForked():
            return _line(f"Forked here from {event.parent}.")
    return None


def _edit(event: ev.ContextEdited) -> Element:
    part = Element("div", class_="edit")
    for change in event.changes:
        who = event.who or "The operator"
        if isinstance(parse_path(change.field), NotePath) and change.value is not None:
            part.add(Element("b", f"✎ {who} left a note", class_="operator"), block(change.value, "prose"))
        else:
            verb = "changed" if event.undoes is None else "restored"
            part.add(Element("b", f"✎ {who} {verb} {change.field}", class_="operator"))
            part.add(facts([("From", block(change.previous)), ("To", block(change.value))]))
    return part


def _said(title: str, text: str, kind: str | None = None) -> Element:
    return Element("div", Element("b", title), block(text, "prose"), class_=kind)


def _line(text: str) -> Element:
    return Element("p", muted(text))
