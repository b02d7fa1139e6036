"""Keys take effect in the order typed, however fast they come.

Textual hands each key to whatever has the focus as it arrives, and a binding acts only once its key has bubbled up to
the app. In a burst, as over ssh, text would overtake a backspace, or miss the dialog that it was meant for.
"""

from __future__ import annotations

import asyncio
import contextlib
import time
from collections import deque
from collections.abc import Awaitable, Callable
from typing import Any, Protocol, runtime_checkable

from textual.app import App
from textual.events import Key, Paste
from textual.message_pump import MessagePump

GUARD_SECONDS = 0.3
"""A key that arrives this soon after a card or a question appears was meant for something else."""
SETTLING_SECONDS = 3.0
ANSWER_SECONDS = 1.0
"""How long keys wait for a dialog that is about to open, or to close once its command is answered."""


@runtime_checkable
class CanBeBusy(Protocol):
    @property
    def busy(self) -> bool:
        """Whether the screen is about to open a dialog or to close, so that the next keys should wait."""


class Keyboard:
    def __init__(
        self, app: App[Any], clock: Callable[[], float], deliver: Callable[[Key | Paste], Awaitable[None]]
    ) -> None:
        self._app, self._clock, self._deliver = app, clock, deliver
        self._waiting: deque[tuple[Key | Paste, float]] = deque()
        self._draining: asyncio.Task[None] | None = None
        self._held_back = self._wait_until = 0.0

    @property
    def idle(self) -> bool:
        return self._draining is None or self._draining.done()

    async def take(self, event: Key | Paste) -> None:
        if self.idle and not self._expects_a_change():
            text = self._is_text(event)
            await self._dispatch(event)
            self._draining = asyncio.create_task(self._drain(text))
            return
        self._waiting.append((event, self._clock()))
        if self.idle:
            self._draining = asyncio.create_task(self._drain(text=False))

    def came_too_soon(self, shown_at: float) -> bool:
        """Whether the current key was typed before a person could have read what appeared at `shown_at`."""
        return abs(self._clock() - shown_at) < GUARD_SECONDS + self._held_back

    def close(self) -> None:
        if self._draining:
            self._draining.cancel()

    async def _drain(self, text: bool) -> None:
        while True:
            if not (text and self._waiting and self._is_text(self._waiting[0][0])):  # Typed text stays in order anyway.
                with contextlib.suppress(TimeoutError):
                    await asyncio.wait_for(self._settle(), SETTLING_SECONDS)
            if not self._waiting:
                self._held_back = 0.0
                return
            event, typed_at = self._waiting.popleft()
            self._held_back, text = self._clock() - typed_at, self._is_text(event)
            self._app.call_later(self._dispatch, event)

    async def _dispatch(self, event: Key | Paste) -> None:
        if not self._is_busy():  # Otherwise every key would wait again for the same slow answer.
            self._wait_until = time.monotonic() + ANSWER_SECONDS
        await self._deliver(event)

    def _is_busy(self) -> bool:
        screen = self._app.screen if self._app.screen_stack else None
        return isinstance(screen, CanBeBusy) and screen.busy

    def _expects_a_change(self) -> bool:
        return time.monotonic() < self._wait_until and self._is_busy()

    def _is_text(self, event: Key | Paste) -> bool:
        box = self._app.focused
        return isinstance(event, Key) and box is not None and box.check_consume_key(event.key, event.character)

    async def _settle(self) -> None:
        """Wait until the last key and the messages that it caused are handled, and the focus has stopped moving."""
        paths = [self._path()]
        while len(paths) < 3 or paths[-1] != paths[-3]:
            await _caught_up(self._app)
            for node in self._path():
                await _caught_up(node)
            while self._waiting and self._expects_a_change():
                await asyncio.sleep(0.005)
            paths.append(self._path())

    def _path(self) -> list[MessagePump]:
        stack = self._app.screen_stack
        return [*(stack[-1].focused or stack[-1]).ancestors_with_self] if stack else []


async def _caught_up(node: MessagePump) -> None:
    """Wait until a node has handled the messages that it holds now, or has been removed."""
    reached: asyncio.Future[None] = asyncio.Future()
    if node.call_later(reached.set_result, None):
        has_task = node.is_running and not isinstance(node, App)  # The app's `task` is set only in tests.
        await asyncio.wait([reached, node.task if has_task else reached], return_when=asyncio.FIRST_COMPLETED)
