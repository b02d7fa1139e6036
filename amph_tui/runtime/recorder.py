"""Stamping events, writing them to the journal, and only then telling anyone."""

import json
import time
from collections import deque
from collections.abc import Iterable

from pydantic import ValidationError
from pydantic_core import PydanticSerializationError

from amph_tui.formats.values import to_json_or_text
from amph_tui.protocol import events as ev
from amph_tui.protocol.storage import JournalError
from amph_tui.runtime.wiring import Wiring
from amph_tui.state.run_state import RunState

REDACTED = "[redacted key]"
SHORTEST_SECRET = 8
SHORTEST_PART = 16

_DERIVED = (ev.CycleStarted, ev.Decided, ev.CallsProposed, ev.StepAdded)
"""A replay makes these again from what came before them, so they can wait to be written along with the next event."""


class Recorder:
    def __init__(self, wiring: Wiring) -> None:
        self.state = RunState.of(wiring.past)
        self.fault: JournalError | None = None
        self._wiring = wiring
        self.waiting: list[ev.Event] = []
        """Events that have not been offered to the journal yet."""
        self._backlog: deque[list[ev.Event]] = deque()
        self._told = self.state.seq
        self._secrets: set[str] = set()
        self.keep_secret(wiring.secrets)

    def keep_secret(self, secrets: Iterable[str]) -> None:
        self._secrets |= {json.dumps(secret)[1:-1] for secret in secrets if len(secret) >= SHORTEST_SECRET}

    def scrub(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, REDACTED)
            if secret[:SHORTEST_PART] in text or secret[-SHORTEST_PART:] in text:  # a clipped result can cut a key
                for length in range(len(secret) - 1, SHORTEST_PART - 1, -1):
                    text = text.replace(secret[:length], REDACTED).replace(secret[-length:], REDACTED)
        return text

    def record(self, events: Iterable[ev.Event]) -> None:
        """Append events as one. If the journal refuses, they wait, unseen, and `fault` says why."""
        urgent = False
        for event in events:
            event.run, event.seq, event.time = self._wiring.run, self.state.seq + 1, time.time()
            self.waiting.append(self._clean(event))
            self.state.apply(self.waiting[-1])
            urgent |= type(event) not in _DERIVED or event.place is None or not self._wiring.append
        if urgent:
            self.flush()

    def flush(self) -> bool:
        if self.waiting:
            self._backlog.append(self.waiting)
            self.waiting = []
        while self._backlog:
            try:
                if self._wiring.append:
                    self._wiring.append(self._backlog[0])
            except JournalError as error:
                self.fault = error
                return False
            for event in self._backlog.popleft():
                self._told = event.seq
                self._tell(event)
        self.fault = None
        return True

    def show(self, event: ev.Event) -> None:
        """Tell listeners without recording: streamed text, and the news that nothing can be recorded."""
        if self._wiring.listeners:
            event.run, event.seq, event.time = self._wiring.run, self._told, time.time()
            self._tell(self._clean(event))

    def _tell(self, event: ev.Event) -> None:
        for listener in self._wiring.listeners:
            listener(event)

    def _clean(self, event: ev.Event) -> ev.Event:
        """Without keys, and without text that cannot be encoded."""
        try:
            line = event.__pydantic_serializer__.to_json(event).decode()
        except PydanticSerializationError:
            return ev.parse_event(self.scrub(json.dumps(to_json_or_text(event.model_dump()))))
        scrubbed = self.scrub(line)
        try:
            return event if scrubbed == line else ev.parse_event(scrubbed)
        except ValidationError:  # the "key" is one of our own words, as a dummy key for a local server can be
            return event
