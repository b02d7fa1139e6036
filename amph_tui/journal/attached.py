"""A link to a stored run. It gives the past events, and new ones while another process is running it."""

from __future__ import annotations

import queue
import threading
import time
from collections.abc import Callable

from amph_tui.journal.errors import StoreError, UnknownRunError
from amph_tui.journal.listing import RunInfo
from amph_tui.journal.skimming import skim
from amph_tui.journal.store import Store
from amph_tui.protocol import events as ev
from amph_tui.protocol.commands import Command
from amph_tui.state.run_state import RunState

FAST_POLL_SECONDS = 0.04
POLL_SECONDS = 0.3


class StoredRun:
    """A `RunLink`. `wake` is called after a command is queued for a background run, which may be parked."""

    owned = False

    def __init__(self, store: Store, run: str, wake: Callable[[str], None] | None = None) -> None:
        self.run, self._store, self._wake = run, store, wake
        self.info = store.info(run)
        self._seq = 0
        self._last: ev.Event | None = None
        self._outbox: queue.SimpleQueue[Command] = queue.SimpleQueue()
        self._posting = threading.Lock()
        self._unanswered: dict[str | int | None, Command] = {}
        self._refused: queue.SimpleQueue[tuple[Command, str]] = queue.SimpleQueue()
        self._wakeup = threading.Event()
        self._closed = self._ended = self._hung_up = False

    @property
    def live(self) -> bool:
        return not self._ended and reachable(self.info)

    def skip_ahead(self) -> RunState:
        """The state after most of the run's past, which `follow` then leaves out."""
        state = skim(self._store, self.run)
        self._seq = state.seq
        return state

    def follow(self, deliver: Callable[[list[ev.Event]], None]) -> None:
        """Deliver events until the run ends. A background run is still followed after it parks with `run_finished`."""
        self._forward(self._store.events(self.run, self._seq), deliver)
        if self.info.status == "queued":
            deliver([self._local_event(ev.Progressed(message="Queued: waiting for its turn"))])
        wait, warned, is_quiet = FAST_POLL_SECONDS, False, False
        while not self._closed and reachable(self.info) and not self._needs_a_person(is_quiet):
            if self._wakeup.wait(wait):
                self._wakeup.clear()
                wait = FAST_POLL_SECONDS
            try:
                # The status is read first, so that no events are missed from a run that is seen to have ended.
                info, events = self._store.info(self.run), self._store.events(self.run, self._seq)
            except UnknownRunError:
                deliver([self._local_event(ev.Warned(text=f"Run {self.run} was deleted."))])
                break
            except StoreError as error:
                if not warned:
                    deliver([self._local_event(ev.Warned(text=f"{error} Still trying."))])
                warned = True
                continue
            self.info, warned, is_quiet = info, False, not events
            self._forward(events, deliver)
            wait = FAST_POLL_SECONDS if events else min(wait * 1.2, POLL_SECONDS)
            if info.status == "crashed" and not reachable(info):
                text = f"The process that had this run is gone. Go on with: amph-tui resume {self.run}"
                deliver([self._local_event(ev.Warned(text=text))])
        self._ended = True
        if not self._closed:
            if (
                self.info.background
                and self.info.status in ("failed", "exhausted", "stopped")
                and not self._end_was_delivered()
            ):
                deliver([self._local_event(ev.RunFinished(status=self.info.status, reason=self.info.reason))])
            with self._posting:
                for command in self._unanswered.values():
                    self._refused.put((command, "The run ended before it took this up."))
            self._forward([], deliver)

    def send(self, command: Command) -> None:
        self._outbox.put(command)
        # Not a daemon: a verdict given just before quitting must still reach the store.
        threading.Thread(target=self._post_next, name=f"command for {self.run}", daemon=False).start()

    def hang_up(self) -> None:
        """No more commands will come from here, so following ends once the run needs a person."""
        self._hung_up = True

    def close(self) -> None:
        self._closed = True
        self._wakeup.set()

    def _needs_a_person(self, is_quiet: bool) -> bool:
        """Whether the run waits for a command after `hang_up`. `is_quiet` means that no event is newer than `info`."""
        with self._posting:
            expects_more = bool(self._unanswered) or not self._outbox.empty()
        if not self._hung_up or expects_more:
            return False
        if self.info.status == "parked":
            return self._end_was_delivered()
        is_stepping = isinstance(self._last, ev.Accepted | ev.ModelRequested | ev.ToolStarted)
        return is_quiet and (self.info.status == "waiting" or (self.info.status == "paused" and not is_stepping))

    def _end_was_delivered(self) -> bool:
        """This is false for a background run that failed to launch or was over budget, since no event records that."""
        return isinstance(self._last, ev.RunFinished) and self._last.status == self.info.status

    def _post_next(self) -> None:
        with self._posting:
            command = self._outbox.get()
            try:
                if not reachable(info := self._store.info(self.run)):
                    raise StoreError(f"Nothing is at work on this run. Go on with: amph-tui resume {self.run}")
                self._unanswered[self._store.post(self.run, command)] = command
                if self._wake and info.background:
                    self._wake(self.run)
            except Exception as error:
                self._refused.put((command, str(error)))
        self._wakeup.set()

    def _forward(self, events: list[ev.Event], deliver: Callable[[list[ev.Event]], None]) -> None:
        """Deliver events. An answer gets the id that its command was sent with, and other senders' ids are removed."""
        for event in events:
            if event.id is not None:
                with self._posting:
                    command = self._unanswered.pop(event.id, None)
                event.id = command.id if command else None
        if events:
            self._seq, self._last = events[-1].seq, events[-1]
        while not self._refused.empty():
            command, reason = self._refused.get()
            events.append(
                self._local_event(ev.CommandRefused(id=command.id, reason=reason, call=getattr(command, "call", None)))
            )
        if events:
            deliver(events)

    def _local_event(self, event: ev.Event) -> ev.Event:
        """Stamp an event that is delivered on this link only and is never stored."""
        event.run, event.seq, event.time = self.run, self._seq, time.time()
        return event


def reachable(run: RunInfo) -> bool:
    """Whether a command that is posted now will be handled without anyone resuming the run."""
    if run.batch and run.status == "crashed":  # another fleet worker takes it over
        return True
    return run.live or (run.background and run.status in ("queued", "parked"))
