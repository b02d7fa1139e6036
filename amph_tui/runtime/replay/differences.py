"""Requests and calls that today's code makes differently. A resume stops at one unless it is told to keep them."""

from __future__ import annotations

import difflib
import hashlib
import itertools
import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from amph_tui.formats.redaction import Redactor
from amph_tui.protocol import events as ev
from amph_tui.protocol.prompts import REASONING_ROLE, SCHEMA_ROLE, Section, to_text
from amph_tui.protocol.records import ProposedCall, WayOn
from amph_tui.protocol.stored_names import FINGERPRINT_PARTS
from amph_tui.runtime.config import RunConfig
from amph_tui.runtime.exchanges import Prompt
from amph_tui.runtime.recorder import Recorder

USE_ONCE = "If a clock, chance or a folder's contents caused that, read them with `await self.once(...)`."

_DESCRIPTIONS = {"tools", "skills"}
_IN_A_PROGRAM = {"fields": "messages", "history": "results"}
_FIELD_HEADING = re.compile(r"\w+( \(.*\))?:")


class Refusal(NamedTuple):
    reason: str
    diff: str
    ways_on: list[WayOn]


def fingerprint(parts: Sequence[str], redactor: Redactor) -> str:
    return ".".join(_hash(redactor.redact(text)) for text in parts)


class Differences:
    def __init__(
        self, config: RunConfig, past: Sequence[ev.Event], recorder: Recorder, spellings: Callable[[str], list[str]]
    ) -> None:
        self._spellings = spellings
        self._config, self._state, self._redactor = config, recorder.state, recorder.redactor
        self._copied_up_to = recorder.state.forked.seq if recorder.state.forked else 0
        self._is_new_fork = bool(past) and isinstance(past[-1], ev.RunForked)
        self._starts = [event for event in past if isinstance(event, ev.RunStarted | ev.RunResumed)]
        self._accepted: dict[int, str] = {}
        self._digests: dict[str, str] = {}
        for event in past:
            if isinstance(event, ev.ChangesAccepted):
                self._accepted |= event.fingerprints
                self._digests |= event.digests
        self._new = ev.ChangesAccepted()
        self._kept: list[tuple[int, list[str], str]] = []
        """For each request that is kept although it differs: step, parts and, for the first, the diff."""

    def compare(self, asked: ev.ModelRequested, prompt: Prompt, step: int) -> Refusal | None:
        hashes = self._accepted.get(asked.request, asked.fingerprint).split(".")
        changed = [
            part
            for part, recorded, today in zip(FINGERPRINT_PARTS, hashes, prompt.fingerprinted, strict=False)
            if not any(recorded in map(_hash, self._redactor.stored_forms(text)) for text in self._spellings(today))
        ]
        is_copied = asked.seq <= self._copied_up_to
        if not changed or (is_copied and not self._is_new_fork):
            return None
        is_expected = self._config.results_may_differ and changed == ["history"]
        if not (is_copied or is_expected or self._config.keep_results):
            ways_on = self._ways_on(asked, prompt, set(changed))
            if not (self._config.accept_changes and "accept_changes" in ways_on):
                parts = self._named(changed)
                reason = f"Request {asked.request}, at step {step}, is not as recorded: it differs in {parts}."
                hint = f" {USE_ONCE}" if set(changed) - _DESCRIPTIONS and not self._state.is_wrapped else ""
                return Refusal(reason + hint, self._diff(asked, prompt), ways_on)
        if not is_copied:
            self._new.fingerprints[asked.request] = fingerprint(prompt.fingerprinted, self._redactor)
        self._kept.append((step, changed, "" if self._kept else self._diff(asked, prompt)))
        return None

    def digest_of(self, call: ProposedCall) -> str | None:
        return self._digests.get(call.call, call.digest)

    def keeps_call(self, recorded: ProposedCall, today: ProposedCall) -> bool:
        """Whether the operator has agreed that a `once` call with other arguments gets the recorded result."""
        if self._config.keep_results and today.digest:
            self._new.digests[recorded.call] = today.digest
        return self._config.keep_results

    def take(self) -> list[ev.Event]:
        """The events that record the differences which were let through since the last call."""
        kept, new, self._kept, self._new = self._kept, self._new, [], ev.ChangesAccepted()
        events: list[ev.Event] = [new] if new.fingerprints or new.digests else []
        if new.digests:
            events.append(ev.Warned(text=f"Kept, though made with other arguments: {', '.join(new.digests)}."))
        if kept:
            parts = [part for part in FINGERPRINT_PARTS if any(part in changed for _, changed, _ in kept)]
            first, last = kept[0][0], kept[-1][0]
            steps = f"Step {first} was" if first == last else f"Steps {first}-{last} were"
            events.append(
                ev.Warned(text=f"{steps} kept, though made with other {self._named(parts)}.", detail=kept[0][2])
            )
        return events

    def _named(self, parts: Sequence[str]) -> str:
        return ", ".join(_IN_A_PROGRAM.get(part, part) if self._state.is_wrapped else part for part in parts)

    def _ways_on(self, asked: ev.ModelRequested, prompt: Prompt, changed: set[str]) -> list[WayOn]:
        """Where the data differs, the recorded replies may have been about something else."""
        if "fields" in changed and self._only_headings_differ(asked, prompt):
            changed = changed - {"fields"}
        if not (changed := changed - _DESCRIPTIONS):
            return ["accept_changes"]
        is_edited = self._code_has_changed_since(asked)
        if changed != {"instructions"} or (asked.purpose == "direct" and not is_edited):
            return ["fork", "keep_results"]
        return ["accept_changes"] if is_edited else ["accept_changes", "fork"]

    def _only_headings_differ(self, asked: ev.ModelRequested, prompt: Prompt) -> bool:
        """A field's heading has its description, which is wording."""
        recorded, today = (
            self._lines([section for section in sections if section.name in ("goal", "fields", "observation")])
            for sections in (self._state.prompt(asked.request), prompt.sections)
        )
        differing = [pair for pair in itertools.zip_longest(recorded, today, fillvalue="") if pair[0] != pair[1]]
        return bool(differing) and all(
            _FIELD_HEADING.fullmatch(old) and _FIELD_HEADING.fullmatch(new) and _name(old) == _name(new)
            for old, new in differing
        )

    def _code_has_changed_since(self, asked: ev.ModelRequested) -> bool:
        then = next((start.origin.get("code") for start in reversed(self._starts) if start.seq < asked.seq), None)
        return then is None or then != self._config.origin.get("code")

    def _diff(self, asked: ev.ModelRequested, prompt: Prompt) -> str:
        recorded, today = self._lines(self._state.prompt(asked.request)), self._lines(prompt.sections)
        return "\n".join(difflib.unified_diff(recorded, today, "recorded", "today", lineterm="", n=1))

    def _lines(self, sections: list[Section]) -> list[str]:
        shown = [each for each in sections if each.role not in (SCHEMA_ROLE, REASONING_ROLE) and each.name != "notes"]
        return self._redactor.redact(to_text(shown)).splitlines()


def _name(heading: str) -> str:
    return re.split("[ :]", heading)[0]


def _hash(text: str) -> str:
    return hashlib.blake2s(text.encode(errors="backslashreplace"), digest_size=4).hexdigest()
