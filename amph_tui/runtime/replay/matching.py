"""Checking that today's code still does what the journal recorded."""

from __future__ import annotations

import json
from collections.abc import Sequence
from pathlib import PurePosixPath
from typing import Any, NoReturn

from amph_tui.formats.redaction import REDACTED
from amph_tui.formats.typed_json.kinds import SCALARS
from amph_tui.formats.values import as_json, as_text, clip_middle
from amph_tui.protocol import events as ev
from amph_tui.protocol.records import CallData, WayOn
from amph_tui.runtime.config import RunConfig
from amph_tui.runtime.exchanges import Prompt
from amph_tui.runtime.lifecycle import Lifecycle
from amph_tui.runtime.recorder import Recorder
from amph_tui.runtime.redacting import holds_redaction, restore_event
from amph_tui.runtime.replay.differences import USE_ONCE, Differences
from amph_tui.runtime.replay.tape import Tape, load_tapes
from amph_tui.runtime.replay.values import OnUse, Values
from amph_tui.state.forking import tools_run_since


class Replay:
    def __init__(self, config: RunConfig, past: Sequence[ev.Event], recorder: Recorder, lifecycle: Lifecycle) -> None:
        self.tapes = load_tapes(past)
        self.values = Values(config.modules)
        self.is_live = False
        """Whether any operation has reached the end of its tape."""
        self.ending = recorder.state.finished
        """How the recorded run ended, if it did."""
        self.steps = 0
        """How many steps have been replayed."""
        self.unchecked_calls: set[str] = set()
        """The functions whose `once` results were served from format 1, which has no arguments to compare."""
        self.differences = Differences(config, past, recorder, self.spellings)
        self._config, self._recorder, self._lifecycle = config, recorder, lifecycle
        self._state, self._redactor = recorder.state, recorder.redactor
        self._has_secrets = any(tag for event in past if event.redacted for tag in event.redacted)
        self._projects = {
            str(e.origin.get("project", "")) for e in past if isinstance(e, ev.RunStarted | ev.RunResumed)
        }
        self._reported: set[str] = set()

    def serve(self, event: ev.Event) -> ev.Event:
        if isinstance(event, ev.StepAdded) and event.history == 0:
            self.steps = event.index + 1
        return event if isinstance(event, ev.ModelRequested) else restore_event(event, self._redactor)

    def failure(
        self, reason: str, detail: str = "", *, at: int | None = None, ways_on: Sequence[WayOn] = ("fork",)
    ) -> ev.RunFinished:
        """The end of a replay that cannot go on. `at` is the step from which a fork can, if not the current one."""
        at = self.steps if at is None else at
        return ev.RunFinished(
            status="failed",
            reason=reason,
            detail=detail,
            fork_at=at,
            ways_on=list(ways_on),
            ran_since=dict(tools_run_since(self._state, at)),
            reruns_tools=self._config.results_may_differ,
        )

    def mismatch(self, reason: str, detail: str = "") -> NoReturn:
        self._lifecycle.halt(self.failure(reason, detail))

    def diverged(self, recorded: str, today: str, ways_on: Sequence[WayOn] = ("fork",)) -> NoReturn:
        reason = f"The agent's code no longer matches the recorded run at step {self.steps}."
        reason += "" if self._state.is_wrapped else f" {USE_ONCE}"
        diff = f"--- recorded\n+++ today\n-{recorded}\n+{today}"
        self._lifecycle.halt(self.failure(reason, diff, ways_on=ways_on))

    def spellings(self, text: str) -> list[str]:
        """Today's text, and as it would have been in each other folder that the project has been in."""
        here = str(self._config.origin.get("project", ""))
        folders = self._projects - {here, ""} if here else ()
        moved = {pair for old in folders for pair in zip(_in_json(here), _in_json(old), strict=True)}
        return [text, *(text.replace(new, old) for new, old in moved)]

    def off_tape(self, doing: str, tape: Tape) -> NoReturn:
        self.diverged(describe_event(tape.head), doing)

    def stop_on_use(self, source: str) -> OnUse:
        """For the placeholders in a value that is being made again. `source` says where it is from."""
        at = self.steps

        def stop(kind: str) -> NoReturn:
            reason = (
                f"The agent's code uses {source}, but the {kind} in it could not be stored or made again. Use plain "
                "data, standard types, or models and dataclasses that are defined at the top of a file. A fork can get "
                "the value only by making that call again, and asks you before it does."
            )
            self._lifecycle.halt_from_any_thread(self.failure(reason, at=at))

        return stop

    def may_go_live(self, doing: str, *, optional: bool) -> bool:
        """`check` never goes live: it ends at the first operation that would have to."""
        if not self._config.checking:
            return True
        if optional:
            return False
        if self.ending and self.ending.status == "finished":
            self.diverged("ends", doing)
        self._lifecycle.halt(ev.RunFinished(status="finished"))

    def compare_request(self, asked: ev.ModelRequested, prompt: Prompt) -> None:
        if refusal := self.differences.compare(asked, prompt, self.steps):
            at = None if "fork" in refusal.ways_on else len(self._state.histories[0].steps)
            self._lifecycle.halt(self.failure(refusal.reason, refusal.diff, at=at, ways_on=refusal.ways_on))

    def lost_fields(self, names: Sequence[str]) -> None:
        what = f"A tool set the field {', '.join(names)} to a value that could not be stored"
        self._stop_unless_accepted(what, "Declare a cache or a connection with Field(exclude=True).")

    def lost_secrets(self, names: Sequence[str]) -> None:
        variables = ", ".join(sorted(self._redactor.missing - {""}))
        what = f"The field {', '.join(names)} held a secret that is not in the record and is not known now"
        self._stop_unless_accepted(what, f"It was the value of {variables}." if variables else "")

    def _stop_unless_accepted(self, what: str, advice: str) -> None:
        if not (self._config.accept_changes or self._state.forked):
            reason = f"{what}, so it cannot be restored. {advice}".strip()
            self._lifecycle.halt(self.failure(reason, ways_on=["accept_changes"]))
        self._recorder.record(ev.Warned(text=f"{what}. The run goes on without it."))

    def compare_end(self, answer: str | None, fields: dict[str, Any]) -> None:
        """`fields` are those of the context that a check compares, in JSON form."""
        if (tape := self.tapes[""]).head is not None:
            self.off_tape("ends", tape)
        ending = self.ending

        def same(recorded: str, today: str) -> bool:
            return any(self._redactor.same(recorded, spelling) for spelling in self.spellings(today))

        if not (self._config.checking and ending and (ending.status == "finished" or ending.limit == "attempts")):
            return
        if ending.status == "finished" and not same(as_json(ending.answer), as_json(answer)):
            self.diverged(f"answers: {ending.answer}", f"answers: {answer}")
        recorded = self._state.contexts[0].fields
        texts = {
            name: (_sorted_json(recorded[name]), _sorted_json(fields[name])) for name in fields if name in recorded
        }
        if differing := {name: pair for name, pair in texts.items() if not same(*pair)}:
            reason = f"The field {', '.join(differing)} ends with another value than in the recorded run."
            lines = [
                f"{sign}{name}: {clip_middle(self._redactor.redact(text), 2000)}"
                for name, pair in differing.items()
                for sign, text in zip("-+", pair, strict=True)
            ]
            diff = "\n".join(["--- recorded", "+++ today", *lines])
            if self._state.started and self._state.started.version > 1:
                self.mismatch(f'{reason} To leave a field out, give it json_schema_extra={{"check": False}}.', diff)
            self._recorder.record(
                ev.Warned(text=f"{reason} The export is in format 1, so this only warns.", detail=diff)
            )

    def redaction_error(self, arguments: Any) -> str | None:
        """Why these arguments must not reach a tool, if they hold what is left of a secret that was not put back."""
        if not (self._redactor.missing or self._has_secrets) or not holds_redaction(arguments):
            return None
        return (
            f"Not run: the arguments hold {REDACTED!r} in place of a value that was kept out of the run's record, "
            "and that value is not known now."
        )

    def report(self) -> None:
        """Record what the replay so far could not vouch for."""
        events = self.differences.take()
        texts = [
            f"{name} was recorded without its arguments, so they were not compared."
            for name in sorted(self.unchecked_calls)
        ]
        for variable in sorted(self._redactor.missing):
            secret = f"The value that {variable} had" if variable else "A secret"
            texts.append(f"{secret} is not in the record and is not known now, so {REDACTED} stands in its place.")
        events += [ev.Warned(text=text) for text in texts if text not in self._reported]
        self._reported.update(texts)
        if events:
            self._recorder.record(*events)


def _in_json(folder: str) -> list[str]:
    """How a folder is spelt in JSON, as a text and in the typed form of a path."""
    texts = folder, SCALARS[PurePosixPath].dump(folder)
    return [json.dumps(text, ensure_ascii=is_ascii)[1:-1] for text in texts for is_ascii in (False, True)]


def _sorted_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, sort_keys=True)


def calls_text(calls: Sequence[CallData]) -> str:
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
