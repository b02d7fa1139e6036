"""What `--headless` asks on a terminal. Each dialogue yields prompts, is sent the replies, and returns a command."""

from __future__ import annotations

import json
from collections.abc import Generator
from typing import Any

from amph_tui.cli.narration import card
from amph_tui.protocol import commands as do
from amph_tui.protocol import events as ev
from amph_tui.protocol.paths import FieldPath
from amph_tui.state.run_state import RunState
from amph_tui.state.views import CallView

Dialogue = Generator[str, str, do.Command | None]
"""A result of None means quit, which leaves the run resumable."""


def about_call(call: CallView, agent: str) -> Dialogue:
    rule = call.request.proposed_rule if call.request and call.state == "held" else None
    if call.state == "unknown":
        menu = "a run it again, x tell the model that it may have happened, q quit: "
    else:
        menu = f"a approve, {'A always, ' if rule else ''}m modify, x reject, q quit: "
    reply = yield f"{card(call, agent)}\n{menu}"
    while True:
        word = reply.strip()
        if (word == "A" or word.lower() == "always") and rule:
            scope = yield f"The rule: {rule}\nKeep it for r this run, or p this project? Anything else goes back: "
            if scope.strip().lower() in ("r", "run", "p", "project"):
                return do.AddRule(rule=rule, scope="run" if scope.strip().lower()[0] == "r" else "project")
        elif word == "a" or word.lower() in ("approve", "y", "yes"):
            return do.Approve(call=call.call)
        elif word.lower() in ("x", "reject", "r", "n", "no"):
            reason = yield "Reason, for the model (optional): "
            return do.Reject(call=call.call, reason=reason.strip() or None)
        elif word.lower() in ("m", "modify") and call.state == "held":
            arguments = yield from _modified(call.arguments)
            sure = yield f"{call.tool} with {json.dumps(arguments, ensure_ascii=False)}\nRun that? [y/N] "
            if sure.strip().lower() in ("y", "yes"):
                return do.Approve(call=call.call, arguments=arguments, confirm=True)
        elif word.lower() in ("q", "quit"):
            return None
        reply = yield menu


def _modified(arguments: dict[str, Any]) -> Generator[str, str, dict[str, Any]]:
    changed = dict(arguments)
    for name, value in arguments.items():
        text = (yield f"{name} (enter keeps it): ").strip()
        try:
            is_plain_text = isinstance(value, str) and not text.startswith('"')
            changed[name] = value if not text else text if is_plain_text else json.loads(text)
        except (ValueError, RecursionError):
            changed[name] = text
    return changed


def about_question(question: ev.HumanAsked) -> Dialogue:
    return do.Answer(question=question.question, text=(yield "Your answer: "))


def about_pause(state: RunState) -> Dialogue:
    can_grant = any(unit.out_of_attempts for unit in state.units)
    menu = f"c continue, n step, {'g grant attempts, ' if can_grant else ''}i note, e edit the goal, s stop, q quit: "
    while True:
        match (yield menu).strip().lower():
            case "c" | "continue":
                return do.Resume()
            case "n" | "step":
                return do.StepOnce()
            case "s" | "stop":
                return do.Stop()
            case "q" | "quit":
                return None
            case "i" | "note" if (text := (yield "Note: ")).strip():
                return do.Note(text=text)
            case "e" | "edit" if (text := (yield "Goal: ")).strip():
                return do.Edit(field=str(FieldPath("goal")), value=text)
            case "g" | "grant" if can_grant and (text := (yield "How many? ").strip()).isdecimal() and int(text):
                return do.Grant(attempts=int(text))
