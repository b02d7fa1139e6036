"""Judging whether today's code still matches a journal."""

from __future__ import annotations

import difflib
from typing import TYPE_CHECKING, NoReturn

from amph_tui.formats.values import as_text
from amph_tui.protocol import events as ev
from amph_tui.protocol.prompts import SCHEMA_ROLE, Section, to_text
from amph_tui.protocol.records import CallData
from amph_tui.runtime.replay.tape import Tape

if TYPE_CHECKING:
    from amph_tui.runtime.seam import Seam

FINGERPRINTED = ("instructions", "tools", "skills", "fields", "history")
"""The parts of a fingerprint, in order."""


class Replay:
    def __init__(self, seam: Seam) -> None:
        self._seam = seam
        state = seam.state
        self.ending = state.finished
        """How the recorded run ended, if it did."""
        self.steps = 0
        self._copied_up_to = state.forked.seq if state.forked else 0
        self._differences: list[tuple[int, list[str], str]] = []

    def served(self, event: ev.Event) -> None:
        if isinstance(event, ev.StepAdded) and event.history == 0:
            self.steps = event.index + 1

    def mismatch(self, reason: str, detail: str = "") -> NoReturn:
        self._seam.halt(ev.RunFinished(status="failed", reason=reason, detail=detail, fork_at=self.steps))

    def diverged(self, recorded: str, today: str) -> NoReturn:
        self.mismatch(
            f"The agent's code no longer matches the recorded run at step {self.steps}.",
            f"--- recorded\n+++ today\n-{recorded}\n+{today}",
        )

    def went_astray(self, doing: str, tape: Tape) -> NoReturn:
        self.diverged(doing_of(tape.head), doing)

    def may_go_live(self, doing: str, *, optional: bool) -> bool:
        if not self._seam.wiring.checking:
            return True
        if optional:
            return False
        if self.ending and self.ending.status == "finished":
            self.diverged("ends", doing)
        self._seam.halt(ev.RunFinished(status="finished"))

    def compare_request(self, asked: ev.ModelRequested, fingerprint: str, sections: list[Section]) -> None:
        pairs = zip(FINGERPRINTED, asked.fingerprint.split("."), fingerprint.split("."), strict=False)
        changed = [part for part, recorded, today in pairs if recorded != today]
        if not changed:
            return
        if asked.seq > self._copied_up_to:
            reason = f"Request {asked.request}, at step {self.steps}, is not as recorded: it differs in"
            self.mismatch(f"{reason} {', '.join(changed)}.", self._diff(asked, sections))
        self._differences.append((self.steps, changed, "" if self._differences else self._diff(asked, sections)))

    def compare_end(self, answer: str | None) -> None:
        if (tape := self._seam.tapes[""]).head is not None:
            self.went_astray("ends", tape)
        ending, today = self.ending, answer and self._seam.recorder.scrub(answer)
        if self._seam.wiring.checking and ending and ending.status == "finished" and ending.answer != today:
            self.diverged(f"answers: {ending.answer}", f"answers: {today}")

    def fork_differences(self) -> ev.Warned | None:
        """What a fork served although today's code would have asked differently."""
        if not self._differences:
            return None
        parts = [part for part in FINGERPRINTED if any(part in changed for _, changed, _ in self._differences)]
        first, last = self._differences[0][0], self._differences[-1][0]
        steps = f"Step {first} was" if first == last else f"Steps {first}-{last} were"
        return ev.Warned(
            text=f"{steps} kept, though made with other {', '.join(parts)}.", detail=self._differences[0][2]
        )

    def _diff(self, asked: ev.ModelRequested, sections: list[Section]) -> str:
        def lines(prompt: list[Section]) -> list[str]:
            shown = [section for section in prompt if section.role != SCHEMA_ROLE and section.name != "notes"]
            return self._seam.recorder.scrub(to_text(shown)).splitlines()

        recorded = lines(self._seam.state.prompt(asked.request))
        return "\n".join(difflib.unified_diff(recorded, lines(sections), "recorded", "today", lineterm="", n=2))


def calls_text(calls: list[CallData]) -> str:
    return "calls " + ", ".join(f"{call.tool}({as_text(call.arguments)})" for call in calls)


def doing_of(event: ev.Event | None) -> str:
    match event:
        case ev.UnitStarted():
            return f"starts the unit {event.unit}"
        case ev.UnitFinished():
            return f"ends the unit {event.unit}"
        case ev.PhaseEntered():
            return f"enters the phase {event.goal!r}"
        case ev.PhaseExited():
            return f"leaves the phase {event.goal!r}"
        case ev.CallsProposed():
            return calls_text(event.calls)
        case ev.CycleStarted():
            return "starts a cycle"
        case ev.ModelRequested():
            return "asks the model"
        case ev.HumanAsked():
            return f"asks a person: {event.prompt}"
    return event.type.replace("_", " ") if event else "ends"
