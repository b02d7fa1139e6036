"""Checking that today's code still does what the journal recorded."""

from __future__ import annotations

import difflib
from collections.abc import Sequence
from typing import NoReturn

from amph_tui.formats.values import as_text
from amph_tui.protocol import events as ev
from amph_tui.protocol.prompts import SCHEMA_ROLE, Section, to_text
from amph_tui.protocol.records import CallData
from amph_tui.protocol.stored_names import FINGERPRINT_PARTS
from amph_tui.runtime.lifecycle import Lifecycle
from amph_tui.runtime.recorder import Recorder
from amph_tui.runtime.replay.tape import Tape, load_tapes


class Replay:
    def __init__(self, past: Sequence[ev.Event], recorder: Recorder, lifecycle: Lifecycle, *, checking: bool) -> None:
        self.tapes = load_tapes(past)
        self.is_live = False
        """Whether any operation has reached the end of its tape."""
        self.ending = recorder.state.finished
        """How the recorded run ended, if it did."""
        self.steps = 0
        """How many steps have been replayed."""
        self._state, self._redact = recorder.state, recorder.redactor.redact
        self._lifecycle, self._checking = lifecycle, checking
        self._copied_up_to = recorder.state.forked.seq if recorder.state.forked else 0
        self._differences: list[tuple[int, list[str], str]] = []
        """For each request that a fork copied and today's code would make differently: step, parts and diff."""

    def served(self, event: ev.Event) -> None:
        if isinstance(event, ev.StepAdded) and event.history == 0:
            self.steps = event.index + 1

    def mismatch(self, reason: str, detail: str = "") -> NoReturn:
        self._lifecycle.halt(ev.RunFinished(status="failed", reason=reason, detail=detail, fork_at=self.steps))

    def diverged(self, recorded: str, today: str) -> NoReturn:
        self.mismatch(
            f"The agent's code no longer matches the recorded run at step {self.steps}.",
            f"--- recorded\n+++ today\n-{recorded}\n+{today}",
        )

    def off_tape(self, doing: str, tape: Tape) -> NoReturn:
        self.diverged(describe_event(tape.head), doing)

    def may_go_live(self, doing: str, *, optional: bool) -> bool:
        """`check` never goes live: it ends at the first operation that would have to."""
        if not self._checking:
            return True
        if optional:
            return False
        if self.ending and self.ending.status == "finished":
            self.diverged("ends", doing)
        self._lifecycle.halt(ev.RunFinished(status="finished"))

    def compare_request(self, asked: ev.ModelRequested, fingerprint: str, sections: list[Section]) -> None:
        pairs = zip(FINGERPRINT_PARTS, asked.fingerprint.split("."), fingerprint.split("."), strict=False)
        changed = [part for part, recorded, today in pairs if recorded != today]
        if not changed:
            return
        if asked.seq > self._copied_up_to:
            reason = f"Request {asked.request}, at step {self.steps}, is not as recorded: it differs in"
            self.mismatch(f"{reason} {', '.join(changed)}.", self._diff(asked, sections))
        self._differences.append((self.steps, changed, "" if self._differences else self._diff(asked, sections)))

    def compare_calls(self, recorded: list[CallData], today: list[CallData]) -> None:
        recorded_text, todays_text = self._redact(calls_text(recorded)), self._redact(calls_text(today))
        if recorded_text != todays_text:
            self.diverged(recorded_text, todays_text)

    def compare_end(self, answer: str | None) -> None:
        if (tape := self.tapes[""]).head is not None:
            self.off_tape("ends", tape)
        ending, today = self.ending, answer and self._redact(answer)
        if self._checking and ending and ending.status == "finished" and ending.answer != today:
            self.diverged(f"answers: {ending.answer}", f"answers: {today}")

    def fork_differences(self) -> ev.Warned | None:
        """A warning about the steps that a fork kept although today's code would have asked differently."""
        if not self._differences:
            return None
        parts = [part for part in FINGERPRINT_PARTS if any(part in changed for _, changed, _ in self._differences)]
        first, last = self._differences[0][0], self._differences[-1][0]
        steps = f"Step {first} was" if first == last else f"Steps {first}-{last} were"
        return ev.Warned(
            text=f"{steps} kept, though made with other {', '.join(parts)}.", detail=self._differences[0][2]
        )

    def _diff(self, asked: ev.ModelRequested, sections: list[Section]) -> str:
        def lines(prompt: list[Section]) -> list[str]:
            shown = [section for section in prompt if section.role != SCHEMA_ROLE and section.name != "notes"]
            return self._redact(to_text(shown)).splitlines()

        recorded = lines(self._state.prompt(asked.request))
        return "\n".join(difflib.unified_diff(recorded, lines(sections), "recorded", "today", lineterm="", n=2))


def calls_text(calls: list[CallData]) -> str:
    return "calls " + ", ".join(f"{call.tool}({as_text(call.arguments)})" for call in calls)


def describe_event(event: ev.Event | None) -> str:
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
