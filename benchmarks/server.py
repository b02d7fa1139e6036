"""A scripted OpenAI-compatible server on loopback, which meters what it is sent."""

from __future__ import annotations

import contextlib
import json
import threading
import time
from bisect import bisect_left
from collections import deque
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Literal, Self

from benchmarks import workload

Speech = Literal["decision", "bridgic", "native"]
RECENT = 8
"""How many requests the provider's cache is assumed to hold."""
CACHED_PRICE = 0.1


class Meter:
    def __init__(self) -> None:
        self.billed = 0.0
        self.largest = 0
        self._recent: deque[str] = deque(maxlen=RECENT)

    def count(self, prompt: str) -> None:
        cached = max((_shared(prompt, earlier) for earlier in self._recent), default=0)
        self.billed += len(prompt) - cached + cached * CACHED_PRICE
        self.largest = max(self.largest, len(prompt))
        self._recent.append(prompt)


class Server(ThreadingHTTPServer):
    def __init__(self, speech: Speech, *, first_step: int = 0) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.speech, self.step = speech, first_step
        self.meter = Meter()
        self.chunk_size = 16
        self.chunk_seconds = 0.0
        self.streaming = threading.Event()
        """Set while the reply for a step is being streamed."""

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, daemon=True).start()
        return self

    def __exit__(self, *error: object) -> None:
        self.shutdown()
        self.server_close()

    def reply(self, body: dict[str, Any]) -> dict[str, Any]:
        if not (body.get("tools") or body.get("response_format")):
            return {"content": workload.summary(self.step)}
        step, self.step = self.step, self.step + 1
        if self.speech == "native":
            function = {"name": "look_up", "arguments": json.dumps({"record": step})}
            call = {"id": f"call_{step}", "type": "function", "function": function}
            return {"content": workload.reasoning(step), "tool_calls": [call]}
        pairs = [{"name": "record", "value": str(step)}] if self.speech == "bridgic" else None
        return {"content": workload.decision(step, pairs)}


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Server

    def handle(self) -> None:
        with contextlib.suppress(ConnectionError):  # contenders are ended in mid-run
            super().handle()

    def log_message(self, format: str, *args: Any) -> None:
        pass

    def do_GET(self) -> None:
        self._send({"data": []})

    def do_POST(self) -> None:
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        prompt = "\n".join(_text(message.get("content")) for message in body["messages"])
        self.server.meter.count(prompt)
        step = self.server.step
        message = {"role": "assistant"} | self.server.reply(body)
        sent, written = len(prompt) // 4, len(message["content"]) // 4
        usage = {"prompt_tokens": sent, "completion_tokens": written, "total_tokens": sent + written}
        head = {"id": f"reply-{self.server.step}", "created": 1, "model": body["model"]}
        if body.get("stream"):
            self._stream(head, message["content"], usage, paced=self.server.step > step)
        else:
            choice = {"index": 0, "message": message, "finish_reason": "tool_calls" if body.get("tools") else "stop"}
            self._send(head | {"object": "chat.completion", "choices": [choice], "usage": usage})

    def _send(self, data: dict[str, Any]) -> None:
        payload = json.dumps(data).encode()
        self._begin("application/json", "Content-Length", str(len(payload)))
        self.wfile.write(payload)

    def _stream(self, head: dict[str, Any], text: str, usage: dict[str, int], *, paced: bool) -> None:
        def chunk(choices: list[dict[str, Any]], **more: Any) -> bytes:
            return _event(json.dumps(head | {"object": "chat.completion.chunk", "choices": choices} | more))

        size, pause = self.server.chunk_size, self.server.chunk_seconds if paced else 0
        self._begin("text/event-stream", "Transfer-Encoding", "chunked")
        for at in range(0, len(text), size):
            self.wfile.write(chunk([{"index": 0, "delta": {"content": text[at : at + size]}}]))
            if pause:
                self.server.streaming.set()
                time.sleep(pause)
        self.server.streaming.clear()
        end = chunk([{"index": 0, "delta": {}, "finish_reason": "stop"}]) + chunk([], usage=usage)
        self.wfile.write(end + _event("[DONE]") + b"0\r\n\r\n")

    def _begin(self, kind: str, header: str, value: str) -> None:
        self.send_response(200)
        self.send_header("Content-Type", kind)
        self.send_header(header, value)
        self.end_headers()


def _shared(one: str, other: str) -> int:
    """The length of their common prefix."""
    return bisect_left(range(1, len(other) + 1), True, key=lambda length: not one.startswith(other[:length]))


def _event(data: str) -> bytes:
    line = f"data: {data}\n\n".encode()
    return b"%x\r\n%s\r\n" % (len(line), line)


def _text(content: str | list[dict[str, str]] | None) -> str:
    return "".join(part.get("text", "") for part in content) if isinstance(content, list) else content or ""
