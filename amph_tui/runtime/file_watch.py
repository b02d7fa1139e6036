"""Taking a checkpoint before each group of calls that may write, and recording what the group changed."""

from __future__ import annotations

import asyncio
import contextlib
from collections.abc import Iterator

from amph_tui.protocol import events as ev
from amph_tui.runtime.config import Checkpointer
from amph_tui.runtime.pending_calls import CallGroup
from amph_tui.runtime.recorder import Recorder
from amph_tui.tools.threads import call_off_loop

MOST_FILES_RECORDED = 200
_SLOW_SECONDS = 0.5


class FileWatch:
    def __init__(self, recorder: Recorder, checkpointer: Checkpointer | None, *, warns: bool) -> None:
        self._recorder, self._checkpointer, self._warns = recorder, checkpointer, warns
        self._lock = asyncio.Lock()
        self._said: set[str] = set()

    async def before(self, group: CallGroup) -> str | None:
        if self._checkpointer:
            async with self._lock:
                group.checkpoint = group.checkpoint or await self._take(self._checkpointer)
            group.changes_since = group.changes_since or group.checkpoint
        return group.checkpoint

    async def after(self, group: CallGroup) -> None:
        """Called as each call ends. It acts once the last has."""
        before, checkpointer = group.changes_since, self._checkpointer
        if not (before and checkpointer) or any(call.turn_over and not call.turn_over.is_set() for call in group.calls):
            return
        group.checkpoint = group.changes_since = None
        async with self._lock:
            after = await self._take(checkpointer)
        with self._reporting():
            if after and after != before and (files := await call_off_loop(checkpointer.changes, before, after)):
                calls, some = [call.id for call in group.calls], files[:MOST_FILES_RECORDED]
                self._recorder.record(
                    ev.FilesChanged(calls=calls, before=before, after=after, files=some, count=len(files))
                )

    async def _take(self, checkpointer: Checkpointer) -> str | None:
        if name := checkpointer.if_unchanged():
            return name
        show, loop = self._recorder.show, asyncio.get_running_loop()
        slow = loop.call_later(_SLOW_SECONDS, show, ev.Progressed(message="Taking a checkpoint of the files"))
        try:
            with self._reporting():
                name = str(await call_off_loop(checkpointer.take))
        finally:
            slow.cancel()
            if slow.when() <= loop.time():
                show(ev.Progressed(message=""))
        for notice in checkpointer.take_notices():
            self._warn(notice)
        return name

    @contextlib.contextmanager
    def _reporting(self) -> Iterator[None]:
        """The run goes on without a checkpoint, whatever kept it from being taken."""
        try:
            yield
        except Exception as error:
            self._warn(f"No checkpoint was taken, so changes to files cannot be undone: {error}.")

    def _warn(self, text: str) -> None:
        if self._warns and text not in self._said:
            self._said.add(text)
            self._recorder.record(ev.Warned(text=text))
