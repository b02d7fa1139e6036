"""litellm, loaded once and kept on a thread of its own.

Its HTTP sessions and its logging task belong to the event loop that made them, so every call runs on one private loop,
whichever loop or thread asks. Connections are then reused, and can be closed in order at exit.
"""

from __future__ import annotations

import asyncio
import atexit
import contextlib
import contextvars
import gc
import importlib
import logging
import os
import threading
import warnings
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

from amph_tui.formats.collector import collector_off
from amph_tui.models.base import Listener

T = TypeVar("T")

_lock = threading.Lock()
_loop: asyncio.AbstractEventLoop | None = None
_litellm: Any = None


def preload() -> None:
    """Start importing litellm in the background, so that the first call need not wait for it."""
    _private_loop().call_soon_threadsafe(_try_to_load)


def litellm() -> Any:
    """The litellm module. The first call takes seconds to import it, so make that call on the private loop."""
    global _litellm
    if _litellm is None:
        _litellm = _load()
    return _litellm


def is_observed() -> bool:
    """Whether the program has given litellm a callback or a cache, which must see each call whole."""
    module = litellm()
    lists = ("callbacks", "input_callback", "success_callback", "failure_callback", "pre_call_rules")
    hidden = ("_async_input_callback", "_async_success_callback", "_async_failure_callback")
    return module.cache is not None or any(getattr(module, name, None) for name in (*lists, *hidden))


async def run(work: Callable[[Listener], Awaitable[T]], listener: Listener) -> T:
    """Run `work` on the private loop. The listener is called on the caller's loop, and cancellation is passed on."""
    relay = _Relay(listener)

    async def call() -> T:
        return await work(relay)

    # Use an empty context. Otherwise litellm's long-lived tasks would keep the first run in memory forever.
    future = contextvars.Context().run(asyncio.run_coroutine_threadsafe, call(), _private_loop())
    try:
        return await asyncio.wrap_future(future)
    finally:
        relay.open = False


class _Relay(Listener):
    def __init__(self, listener: Listener) -> None:
        self.open = True
        self._listener = listener
        self._loop = asyncio.get_running_loop()
        self._context = contextvars.copy_context()

    def text(self, piece: str) -> None:
        self._send(self._listener.text, piece)

    def reasoning(self, piece: str) -> None:
        self._send(self._listener.reasoning, piece)

    def warning(self, message: str) -> None:
        self._send(self._listener.warning, message)

    def _send(self, callback: Callable[[str], None], piece: str) -> None:
        with contextlib.suppress(RuntimeError):  # the caller's loop has closed
            self._loop.call_soon_threadsafe(self._deliver, callback, piece, context=self._context)

    def _deliver(self, callback: Callable[[str], None], piece: str) -> None:
        if self.open:
            callback(piece)


def _private_loop() -> asyncio.AbstractEventLoop:
    global _loop
    with _lock:
        if _loop is None:
            _loop = asyncio.new_event_loop()
            _loop.set_debug(False)  # it would report the import as a slow callback
            _loop.set_exception_handler(_log_task_error)
            threading.Thread(target=_loop.run_forever, name="amph-litellm", daemon=True).start()
        return _loop


def _log_task_error(loop: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
    logging.getLogger(__name__).debug("litellm background task: %s", context["message"])


def _try_to_load() -> None:
    with contextlib.suppress(Exception):  # the first call gets the same error and reports it
        litellm()


def _load() -> Any:
    # Otherwise the import downloads a price list, and loads any .env file that it finds.
    os.environ.setdefault("LITELLM_LOCAL_MODEL_COST_MAP", "True")
    os.environ.setdefault("LITELLM_MODE", "PRODUCTION")
    # Garbage collections over the import's million objects hold the GIL long enough to stall the screen.
    with collector_off():
        module: Any = importlib.import_module("litellm")
        importlib.import_module("openai.resources.chat")
        gc.freeze()
    # This finaliser only resets litellm's log ids, but it sets context variables during a garbage collection.
    # Python 3.11 crashes if that collection began inside another ContextVar.set.
    with contextlib.suppress(AttributeError):
        del module.CustomStreamWrapper.__del__
    module.suppress_debug_info = True
    module.disable_streaming_logging = True
    module.disable_hf_tokenizer_download = True  # or a name such as Llama-3 makes it fetch a tokenizer from the hub
    if "LITELLM_LOG" not in os.environ:
        for name in ("LiteLLM", "LiteLLM Router", "LiteLLM Proxy"):
            logging.getLogger(name).setLevel(logging.CRITICAL + 1)
    warnings.filterwarnings("ignore", message=r"Pydantic serializer warnings:[\s\S]*(Choices|Message|Usage)")
    warnings.filterwarnings("ignore", message=r"Items? .* on TypedDict class .* `ReadOnly` qualifier")
    # A call that is cancelled while litellm prepares it in a thread leaves this behind.
    warnings.filterwarnings("ignore", message=r"coroutine '.*(completion|responses).*' was never awaited")
    warnings.filterwarnings("ignore", category=DeprecationWarning, module=r"litellm\b")
    atexit.register(_close)
    return module


def _close() -> None:
    async def finish() -> None:
        tasks = asyncio.all_tasks() - {asyncio.current_task()}
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        await _litellm.close_litellm_async_clients()

    if _loop is not None:
        with contextlib.suppress(Exception):
            asyncio.run_coroutine_threadsafe(finish(), _loop).result(timeout=2)


def _forget_loop() -> None:
    global _loop, _lock
    _loop, _lock = None, threading.Lock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_loop)  # the loop's thread does not survive a fork
