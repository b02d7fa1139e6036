"""Running the user's sync functions without blocking the event loop."""

import asyncio
import contextlib
import contextvars
import functools
import inspect
import os
import queue
import threading
from collections.abc import Callable
from typing import Any

MOST_IDLE = 4

_Jobs = queue.SimpleQueue[Callable[[], None]]
_idle: list[_Jobs] = []
"""The queue of each thread that has finished its job and is waiting for another."""

if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_idle.clear)


def is_async(function: Callable[..., Any]) -> bool:
    return inspect.iscoroutinefunction(function) or inspect.iscoroutinefunction(type(function).__call__)


async def call_off_loop(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """Await an async function, or run a sync one in a thread.

    The thread is a daemon, because `asyncio.to_thread` would keep the program from exiting until a stuck tool returned.
    """
    if is_async(function):
        return await function(*args, **kwargs)
    loop = asyncio.get_running_loop()
    outcome: asyncio.Future[tuple[Any, BaseException | None]] = loop.create_future()

    def deliver(value: Any, error: BaseException | None) -> None:
        if not outcome.done():
            outcome.set_result((value, error))

    def work() -> None:
        try:
            value, error = function(*args, **kwargs), None
        except BaseException as raised:
            value, error = None, raised
        with contextlib.suppress(RuntimeError):  # the loop closed while the function ran
            loop.call_soon_threadsafe(deliver, value, error)

    job = functools.partial(contextvars.copy_context().run, work)
    try:
        _idle.pop().put(job)
    except IndexError:
        jobs: _Jobs = queue.SimpleQueue()
        jobs.put(job)
        threading.Thread(target=_serve, args=(jobs,), name="amph-tool", daemon=True).start()
    value, error = await outcome
    if error is not None:
        raise error
    return await value if inspect.isawaitable(value) else value


def _serve(jobs: _Jobs) -> None:
    while True:
        jobs.get()()
        if len(_idle) >= MOST_IDLE:
            return
        _idle.append(jobs)
