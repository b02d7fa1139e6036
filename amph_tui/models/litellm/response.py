"""Read litellm's response, whole or streamed, into one reply."""

from __future__ import annotations

import asyncio
from dataclasses import dataclass, field
from typing import Any

from amph_tui.models.base import Listener, NativeCall
from amph_tui.models.litellm.errors import DroppedStream
from amph_tui.models.litellm.thread import has_callbacks


@dataclass
class ResponseReader:
    listener: Listener
    text: list[str] = field(default_factory=list)
    reasoning: list[str] = field(default_factory=list)
    calls: list[NativeCall] = field(default_factory=list)
    finish_reason: str | None = None
    usage: Any = None
    """litellm's usage, if the server gave the counts."""
    billed_cost: float | None = None
    """What the server says the call cost."""
    _open_calls: dict[int, NativeCall] = field(default_factory=dict)

    def read_whole(self, response: Any) -> None:
        if not response.choices:
            raise DroppedStream
        choice = response.choices[0]
        self._add(choice.message)
        self.finish_reason = choice.finish_reason
        if _has_counts(usage := getattr(response, "usage", None)):
            self.usage, self.billed_cost = usage, _cost(usage)

    async def read_stream(self, stream: Any, chunk_timeout: float) -> None:
        """`chunk_timeout` limits the wait for each chunk, which keep-alive comments could otherwise extend forever."""
        loop, total = asyncio.get_running_loop(), None
        try:
            async with asyncio.timeout(chunk_timeout) as deadline:
                async for chunk in stream:
                    deadline.reschedule(loop.time() + chunk_timeout)
                    total = getattr(chunk, "usage", None) or total
                    if chunk.choices:
                        self._add(chunk.choices[0].delta)
                        self.finish_reason = chunk.choices[0].finish_reason or self.finish_reason
                    # Reading past the closing usage only makes litellm build the reply again, for its callbacks.
                    if self.finish_reason and getattr(chunk, "usage", None) and not has_callbacks():
                        break
        finally:
            await stream.aclose()
        # litellm makes up both a finish reason and token counts where the server sent none.
        if not (stream.received_finish_reason or stream.intermittent_finish_reason):
            raise DroppedStream
        if sent := [usage for chunk in stream.chunks if _has_counts(usage := getattr(chunk, "usage", None))]:
            self.usage, self.billed_cost = total or sent[-1], _cost(sent[-1])

    def _add(self, part: Any) -> None:
        if thought := getattr(part, "reasoning_content", None):
            self.reasoning.append(thought)
            self.listener.reasoning(thought)
        if part.content:
            self.text.append(part.content)
            self.listener.text(part.content)
        for piece in part.tool_calls or ():
            function, index = piece.function, getattr(piece, "index", None) or 0
            call = self._open_calls.get(index)
            # Some servers number every call 0, so a name that follows complete arguments starts a new call.
            if call is None or (function.name and (not hasattr(piece, "index") or _looks_complete(call))):
                call = self._open_calls[index] = NativeCall(name="", arguments="")
                self.calls.append(call)
            call.name = function.name or call.name
            call.arguments += function.arguments or ""


def _looks_complete(call: NativeCall) -> bool:
    return bool(call.name) and call.arguments.rstrip().endswith("}")


def _has_counts(usage: Any) -> bool:
    return usage is not None and bool(usage.prompt_tokens or usage.completion_tokens)


def _cost(usage: Any) -> float | None:
    cost = getattr(usage, "cost", None)
    return float(cost) if isinstance(cost, int | float) and cost >= 0 else None
