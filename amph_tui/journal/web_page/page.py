"""The page around the story: its head, and what a reader wants to know first."""

from __future__ import annotations

import base64
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path

from amph_tui.journal.web_page.markup import Child, Element, badge, block, facts, muted
from amph_tui.journal.web_page.story import Story, knowledge
from amph_tui.protocol import events as ev
from amph_tui.state.agent_tree import steps_taken, where_it_failed
from amph_tui.state.run_state import RunState

_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; base-uri 'none'; form-action 'none'"


def export_html(events: Sequence[ev.Event]) -> str:
    state = RunState.of(events)
    state.viewed, title = 0, f"{state.title_of(0)} · run {state.run}"
    status = state.finished.status if state.finished else f"not ended ({state.status})"
    kind = {"finished": "good", "failed": "bad"}.get(status, "")
    sections: dict[str, Child] = {
        "Goal": state.started and state.started.goal and block(state.started.goal, "prose"),
        **_ending(state),
        "The context at the end": facts(knowledge(state, state.context)),
        "What happened": Story(events, state).root,
        "Images": [_image(event) for event in events if isinstance(event, ev.ImageStored)],
    }
    body = Element("body", Element("h1", title, badge(status, kind)), facts(_facts(state)))
    body.add([Element("h2", heading), content] for heading, content in sections.items() if content)
    style = Path(__file__).with_name("style.css").read_text(encoding="utf-8")
    return (
        '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">\n'
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        f"{Element('title', title)}\n<style>\n{style}</style></head>\n{body}</html>\n"
    )


def _facts(state: RunState) -> list[tuple[str, Child]]:
    spent, began = state.spending, datetime.fromtimestamp(state.started.time if state.started else 0, UTC)
    return [
        ("Model", state.model or "none"),
        ("Started", state.started and began.strftime("%Y-%m-%d %H:%M:%S UTC")),
        ("Took", f"{steps_taken(state)}, {state.elapsed():,.1f} s"),
        ("Tokens", f"{spent.input_tokens:,} in, {spent.output_tokens:,} out" + " (estimated)" * spent.tokens_estimated),
        ("Cost", spent.cost_text),
        ("Forked from", state.forked and f"{state.forked.parent} at step {state.forked.at}"),
    ]


def _ending(state: RunState) -> dict[str, Child]:
    end, scored = state.finished, state.scored
    parts: dict[str, Child] = {"Answer": end and end.answer and block(end.answer, "prose")}
    if end and end.reason:
        where = where_it_failed(state) if end.status == "failed" else ""
        parts["Why it ended"] = [where and Element("p", f"In {where}"), block(f"{end.reason}\n{end.detail}".strip())]
    if scored:
        verdict = Element("b", "Passed" if scored.passed else "Failed", class_="good" if scored.passed else "bad")
        parts["Score"] = [verdict, (Element("p", str(check)) for check in scored.checks if check.detail)]
    return parts


def _image(event: ev.ImageStored) -> Element:
    """The bytes are checked and encoded again, since an imported run may claim anything for them."""
    image = event.image()
    source = image and f"data:{image.media_type};base64,{base64.b64encode(image.data).decode()}"
    return Element("p", muted(event.marker), source and Element("img", src=source, alt=event.marker))
