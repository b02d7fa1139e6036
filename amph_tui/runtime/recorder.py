"""Numbering events, writing them to the journal, and only then passing them to listeners."""

import time
from collections import deque
from collections.abc import Iterable, Sequence

from amph_tui.formats.images import Image, cache
from amph_tui.formats.redaction import Redactor
from amph_tui.protocol import events as ev
from amph_tui.protocol.storage import JournalError, LeaseLostError
from amph_tui.runtime.config import EventListener, RunConfig, Services
from amph_tui.runtime.images import RunImages
from amph_tui.runtime.lifecycle import Lifecycle
from amph_tui.runtime.redacting import redact_event
from amph_tui.state.run_state import RunState

_DERIVED = (ev.CycleStarted, ev.Decided, ev.ArgumentsConverted, ev.CallsProposed, ev.StepAdded)
"""A replay can derive these from earlier events, so they are buffered and written together with the next event."""


class Recorder:
    def __init__(self, config: RunConfig, services: Services, past: Sequence[ev.Event], lifecycle: Lifecycle) -> None:
        self.state = RunState.of(past)
        self.redactor = Redactor(config.secrets)
        self.listeners: Sequence[EventListener] = services.listeners
        """They get each event once it is in the journal."""
        self.watchers: list[EventListener] = []
        """They get each event as soon as it is in `state`, and may record more."""
        self.error: JournalError | None = None
        """Why the last write failed. Its events are kept, and no listener gets them until a retry succeeds."""
        self.buffered: tuple[type[ev.Event], ...] = _DERIVED
        self.buffer_seconds = 0.0
        """How long a buffered event may wait for the next. An agent's own code could block the loop meanwhile."""
        self._config, self._append, self._lifecycle = config, services.append, lifecycle
        self._images = RunImages(past)
        self._buffer: list[ev.Event] = []
        self._unwritten: deque[list[ev.Event]] = deque()
        self._last_shown = self.state.seq
        self._flush_is_scheduled = False

    def record(self, *events: ev.Event) -> None:
        """Record these events in one transaction, with the images that they are the first to mention."""
        if events and type(events[0]) is ev.RunResumed:
            events += tuple(self._images.warnings())
        if self._config.checking:
            for event in events:
                if isinstance(event, ev.Warned):
                    self.show(event)
        if self._lifecycle.closed or self._config.checking or self._lease_is_lost:
            return
        urgent = False
        for event in self._images.added_to(events):
            event.run, event.seq, event.time = self._config.run, self.state.seq + 1, time.time()
            self._buffer.append(redact_event(event, self.redactor))
            self.state.apply(self._buffer[-1])
            urgent |= type(event) not in self.buffered or event.place is None or not self._append
        if urgent:
            self.write()
        elif self._buffer and self._lifecycle.loop and not self._flush_is_scheduled:
            self._flush_is_scheduled = True
            if self.buffer_seconds:
                self._lifecycle.loop.call_later(self.buffer_seconds, self._flush_when_idle)
            else:
                self._lifecycle.loop.call_soon(self._flush_when_idle)
        if not self._lease_is_lost:
            for event in events:
                for watcher in self.watchers:
                    watcher(event)

    def images_in(self, texts: Iterable[str]) -> dict[str, Image]:
        """The images that these texts mention, by marker. Those that the run has not stored yet are stored now."""
        if not cache:
            return {}
        texts = list(texts)
        if new := self._images.take_new(texts):
            self.record(*new)
        return self._images.mentioned_in(texts)

    def flush(self) -> None:
        """Write the buffered events now, since the next event may be long in coming."""
        if self._buffer and not self.error:
            self.write()

    def write(self) -> bool:
        """Write everything that is not in the journal yet, and say whether that worked. A lost lease halts the run."""
        if self._buffer:
            self._unwritten.append(self._buffer)
            self._buffer = []
        while self._unwritten:
            try:
                if self._append:
                    self._append(self._unwritten[0])
            except JournalError as error:
                self.error = error
                if self._lease_is_lost:
                    self._lifecycle.begin_halt(ev.RunFinished(status="interrupted", reason=str(error)))
                return False
            for event in self._unwritten.popleft():
                self._last_shown = event.seq
                self._notify(event)
        self.error = None
        return True

    def show(self, event: ev.Event) -> None:
        """Pass an event to listeners without recording it: streamed text, or the news that the journal has failed."""
        if self.listeners:
            event.run, event.seq, event.time = self._config.run, self._last_shown, time.time()
            self._notify(redact_event(event, self.redactor))

    @property
    def _lease_is_lost(self) -> bool:
        return isinstance(self.error, LeaseLostError)

    def _flush_when_idle(self) -> None:
        self._flush_is_scheduled = False
        self.flush()

    def _notify(self, event: ev.Event) -> None:
        for listener in self.listeners:
            listener(event)
