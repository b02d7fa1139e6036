"""A run in this process. It holds the run's lease, and runs the engine on its own thread and event loop."""

from __future__ import annotations

import asyncio
import contextlib
import threading
import time
import traceback
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from amph_tui.formats.redaction import mask
from amph_tui.protocol.commands import Command
from amph_tui.protocol.events import Event, Progressed, RunFinished, RunForked
from amph_tui.protocol.records import Status
from amph_tui.protocol.storage import JournalError, LeaseLostError
from amph_tui.runtime.config import RunConfig, Services
from amph_tui.runtime.seam import Seam

if TYPE_CHECKING:
    from amph_tui.journal.writer import Writer
    from amph_tui.models.base import Model

BACKLOG = 1000
"""The run blocks when this many events are waiting to be delivered."""
COALESCE_SECONDS = 0.005
"""Events come in bursts. Waking the follower for each one would cost more than recording it."""
GRACE_SECONDS = 1.5
"""How long an interrupted run has to end by itself. Agent code that blocks its loop never gets the interrupt."""
CLEANUP_SECONDS = 6.0


class LocalRun:
    """A `RunLink`. The run begins when it is followed."""

    owned = True

    def __init__(
        self,
        writer: Writer,
        config: RunConfig,
        services: Services,
        past: Sequence[Event],
        work: Callable[[LocalRun], Awaitable[object]],
        seam: type[Seam] = Seam,
    ) -> None:
        self.run, self.config = config.run, config
        self._past = list(past)
        self.past_event_count = len(self._past) - bool(self._past and isinstance(self._past[-1], RunForked))
        """How many of the delivered events were recorded by an earlier process, or copied from a fork's parent."""
        services = replace(services, append=self._append, listeners=[*services.listeners, self._on_event])
        self.finished: RunFinished | None = None
        self.models: Sequence[Model] = ()
        """The agent's model and its workers' own, as they were at the launch."""
        self.model_notices: Sequence[str] = ()
        """The launch's warnings about them, for a caller that does not follow the run."""
        self.tools: Sequence[str] | None = None
        """The names of the tools that the agent begins with. None if servers will add to them."""
        self.cleanup = contextlib.ExitStack()
        self.closing = threading.Event()
        self.seam = seam(config, services, past)
        self._work = work
        self._writer: Writer | None = writer
        self._writing = threading.RLock()
        self._seq = past[-1].seq if past else 0
        self._undelivered: list[Event] = []
        self._changed = threading.Condition()
        self._begun = False
        self._ending = threading.Event()
        self._engine_stopped = threading.Event()
        self._ended = threading.Event()
        writer.listen(self.seam.send, self.seam.refuse, on_lost=self.close)

    @property
    def live(self) -> bool:
        return self.finished is None and not self._ended.is_set()

    def follow(self, deliver: Callable[[list[Event]], None]) -> None:
        with self._changed:
            is_first, self._begun = not self._begun, True
        if not is_first:
            return
        try:
            if self._past:
                deliver(self._past)
            self._past = []
        except BaseException:
            self.close()
            raise
        finally:
            threading.Thread(target=self._run_engine, name=f"amph-run-{self.run}", daemon=True).start()
            threading.Thread(target=self._supervise, name=f"amph-lease-{self.run}", daemon=True).start()
        try:
            while events := self._take():
                deliver(events)
                self._ended.wait(COALESCE_SECONDS)
        finally:
            if not self._ended.is_set():
                self.close()

    def send(self, command: Command) -> None:
        self.seam.send(command)

    def refuse(self, reason: str, command_id: str | int | None = None) -> None:
        self.seam.refuse(reason, command_id)

    def hang_up(self) -> None:
        """Tell the run that no more commands will come, so that it parks when it needs a person."""
        self.seam.hang_up()

    def progress(self, message: str) -> None:
        self._on_event(Progressed(message=message, run=self.run, seq=self._seq, time=time.time()))

    def close(self) -> None:
        with self._changed:
            never_begun, self._begun = not self._begun, True
            self.closing.set()
            self._changed.notify_all()
        if self.finished is None:
            self.seam.interrupt()
        self._ending.set()
        if never_begun:
            self._end()

    def wait(self) -> RunFinished | None:
        """Wait until the run has ended and its lease is released."""
        self._ended.wait()
        return self.finished

    def _append(self, events: list[Event]) -> None:
        with self._writing:
            if self._writer is None:
                raise LeaseLostError("This process has let go of the run.")
            self._writer.append(events)
            self._seq = events[-1].seq if events else self._seq

    def _on_event(self, event: Event) -> None:
        is_last = isinstance(event, RunFinished)
        if is_last:
            self._release()  # The lease is released first, because a listener may resume the run at once.
        with self._changed:
            self._changed.wait_for(lambda: len(self._undelivered) < BACKLOG or self.closing.is_set())
            if self.finished is None:
                self._undelivered.append(event)
                self.finished = event if isinstance(event, RunFinished) else None
                self._changed.notify_all()
        if is_last:
            self._ending.set()

    def _take(self) -> list[Event]:
        with self._changed:
            self._changed.wait_for(lambda: self._undelivered or self._ended.is_set())
            events, self._undelivered = self._undelivered, []
            self._changed.notify_all()
        return events

    def _run_engine(self) -> None:
        async def work() -> None:
            try:
                outcome = await self._work(self)
                # The end could not be recorded, so no listener has seen it.
                if isinstance(outcome, RunFinished) and self.finished is None:
                    self._on_event(outcome)
            except asyncio.CancelledError:
                self._finish("interrupted" if self.closing.is_set() else "failed", "The run was cancelled.")
            except Exception as error:
                self._finish("failed", f"{type(error).__name__}: {error}", traceback.format_exc())
            finally:
                self._engine_stopped.set()
                self._ending.set()

        try:
            asyncio.run(work())
        except BaseException as error:  # asyncio lets SystemExit and KeyboardInterrupt out of any task
            self._finish("failed", f"The agent's code raised {error!r}.")

    def _supervise(self) -> None:
        try:
            self._ending.wait()
            self._engine_stopped.wait(GRACE_SECONDS)
            if self.closing.is_set():
                self._finish("interrupted", "The agent's code was busy, and did not stop in time.")
            self._finish("failed", "The agent's code ended the run's event loop.")
            if not self.closing.is_set():
                self._engine_stopped.wait(CLEANUP_SECONDS)
        finally:
            self._end()

    def _finish(self, status: Status, reason: str, detail: str = "") -> None:
        """Record the end of the run, unless the engine has already done so."""
        with self._writing:
            if self._writer is None:
                return
            reason, detail = mask(reason, self.config.secrets), mask(detail, self.config.secrets)
            end = RunFinished(
                status=status, reason=reason, detail=detail, run=self.run, seq=self._seq + 1, time=time.time()
            )
            try:
                if self._seq:
                    self._append([end])
            except JournalError as error:
                end.detail = f"{end.detail}\nThis could not be recorded: {error}".strip()
            end.seq = self._seq
            self._release()
        self._on_event(end)

    def _release(self) -> None:
        with self._writing:
            writer, self._writer = self._writer, None
            if writer:
                writer.release()

    def _end(self) -> None:
        try:
            self._release()
            self.cleanup.close()
        finally:
            with self._changed:
                self._ended.set()
                self._changed.notify_all()
