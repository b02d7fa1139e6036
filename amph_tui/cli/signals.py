"""Ctrl-C, a `kill` and a closed terminal all interrupt the run, so that it can be resumed."""

from __future__ import annotations

import contextlib
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from asyncio import AbstractEventLoop

    from amph_tui.client import RunClient

INTERRUPTED = 130
LAST_CHANCE_SECONDS = 5.0


class Interrupted(KeyboardInterrupt):
    """As a KeyboardInterrupt, it is propagated by asyncio and is not caught by an agent's `except Exception`."""


@contextlib.contextmanager
def interrupting(client: RunClient) -> Iterator[None]:
    """The first signal interrupts the client's runs and raises `Interrupted` in the main thread. Others are ignored."""
    signalled, left = threading.Event(), threading.Event()

    def shut_down() -> None:
        client.close()
        if not left.wait(LAST_CHANCE_SECONDS):  # The main thread is blocked on a terminal or a pipe that is gone.
            end_children()
            os._exit(INTERRUPTED)

    def handle(number: int, frame: object) -> None:
        if not signalled.is_set():
            signalled.set()
            threading.Thread(target=shut_down, name="amph-interrupt", daemon=True).start()
            _between_callbacks(_raise)

    numbers = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK") if hasattr(signal, name)]
    if threading.current_thread() is not threading.main_thread():
        numbers = []
    under_nohup = {n for n in numbers if n.name == "SIGHUP" and signal.getsignal(n) is signal.SIG_IGN}
    before = {number: signal.signal(number, handle) for number in numbers if number not in under_nohup}
    try:
        yield
    finally:
        left.set()
        for number, handler in before.items():
            signal.signal(number, handler or signal.SIG_DFL)


def close_runs(client: RunClient) -> None:
    """Interrupt the client's runs and wait until their ends are recorded, even if a signal arrives meanwhile."""
    try:
        client.close()
    except Interrupted:
        client.close()


def end_children() -> None:
    from amph_tui.sessions import children

    children.end_children()


def running_loop() -> AbstractEventLoop | None:
    """This does not import asyncio, because a signal can arrive while the main thread is importing it."""
    get_running_loop = getattr(sys.modules.get("asyncio"), "get_running_loop", lambda: None)
    try:
        return get_running_loop()
    except RuntimeError:
        return None


def _raise() -> None:
    raise Interrupted


def _between_callbacks(action: Callable[[], None]) -> None:
    """Run `action` between the event loop's callbacks. An exception inside a widget could leave the terminal broken."""
    if loop := running_loop():
        loop.call_soon_threadsafe(action)
    else:
        action()
