"""Making one reply for the program out of the model's attempts. Text goes through as it comes, and calls wait."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from amph_tui.gateway.line import Line
from amph_tui.gateway.wire.base import Kind, Protocol
from amph_tui.gateway.wire.sse import Event, Json


class Relay:
    def __init__(self, protocol: Protocol, request: Json) -> None:
        self._protocol, self._request = protocol, request
        self._finish: Callable[[], None] | None = None
        self._connect()
        self.begin_attempt(holds_text=False)

    @property
    def streams(self) -> bool:
        return bool(self._request.get("stream"))

    def begin_attempt(self, *, holds_text: bool) -> None:
        self.has_sent = False
        """Whether some of this attempt has reached the program, which cannot be taken back."""
        self._is_holding = holds_text
        self._held: list[tuple[Kind, Event]] = []
        self._calls: set[Any] = set()
        self._indexes: dict[Any, int] = {}
        self._original: tuple[Json, bytes | None] | None = None
        self._headers: Mapping[str, str] | None = None
        self._continues = self.is_open
        self._is_partial = False
        """Whether some of this attempt went to a connection that the program has closed."""

    def take_headers(self, headers: Mapping[str, str]) -> None:
        self._headers = headers

    def take_event(self, event: Event) -> list[tuple[Kind, Event]]:
        """The next event of the model's stream. Everything from its first call on is held."""
        pieces = self._protocol.sort(event, self._calls)
        for kind, piece in pieces:
            self._is_holding |= kind in ("call", "closing", "error")
            self._held.append((kind, piece))
            if kind == "content" and not self._is_holding:
                self._send(self._held)
                self._held = []
        return pieces

    def take_reply(self, reply: Json, raw: bytes | None) -> None:
        """The attempt is complete. `raw` is its body, if it did not come as a stream."""
        self._original = reply, raw

    def abandon_attempt(self) -> None:
        """Its calls are left out. Text that has begun to go through is brought to its end."""
        if self.has_sent:
            self._send(each for each in self._held if each[0] == "content")
        self._held = []

    def deliver(self, reply: Json) -> None:
        """End the reply with this attempt, whose calls may have been changed or taken out."""
        self._finish = lambda: self.deliver(reply)
        original, raw = self._original or (None, None)
        is_same = original is not None and self._protocol.to_store(original) == self._protocol.to_store(reply)
        if not self.is_open and (raw is not None or not self.streams):
            return self.line.send(200, raw if raw and is_same else reply, self._headers)
        if is_same and raw is None and not self._is_partial:
            self._send(self._held)
        else:
            calls: set[Any] = set()
            made = [
                each
                for event in self._protocol.events(reply, self._request)
                for each in self._protocol.sort(event, calls)
            ]
            self.abandon_attempt()
            self._indexes = {}
            self._send([each for each in made if not self.has_sent or each[0] in ("call", "closing")])
        self.line.close()

    def fail(self, status: int, message: str, body: bytes | None = None, event: Event | None = None) -> None:
        """Pass on the provider's error as it came, as far as a stream that has begun allows that."""
        self._finish = lambda: self.fail(status, message, body, event)
        if event or self.is_open:
            opening = [each for each in self._held if each[0] == "opening"]
            self._send([*opening, ("error", event or self._protocol.error_event(status, message))])
            self.line.close()
        elif body is None:
            self.line.send(status, self._protocol.error(status, message))
        else:
            self.line.send(status, body, self._headers)

    def break_off(self, status: int, message: str) -> None:
        """The provider's connection broke, and so does the program's."""
        if not self.is_open:
            return self.fail(status, message)
        self._finish = lambda: self.fail(status, message)
        self.line.close(complete=False)

    def reconnect(self) -> None:
        """The program gave up waiting, and has sent the same request again. It gets the reply whole."""
        has_lost_some = self.has_sent or self._finish
        self._connect()
        self.has_sent = self._continues = False
        if has_lost_some:
            self._is_holding, self._is_partial, self._indexes = True, True, {}
        if self._finish:
            self._finish()

    def _connect(self) -> None:
        self.line, self.is_open = Line(), False
        self._pieces = self._sequence = 0
        self._id: str | None = None

    def _send(self, events: Iterable[tuple[Kind, Event]]) -> None:
        if not self.is_open:
            self.line.open(self._headers)
        new = (event for kind, event in events if not (kind == "opening" and self._continues))
        self.line.write(b"".join(self._numbered(event).raw for event in new))
        self.is_open = self.has_sent = True

    def _numbered(self, event: Event) -> Event:
        """Clients count on a stream's pieces being numbered without gaps or repeats, and on its keeping one id."""
        data, name, changes = event.data, self._protocol.INDEX, Json()
        if name and name in data:
            if data[name] not in self._indexes:
                self._indexes[data[name]], self._pieces = self._pieces, self._pieces + 1
            changes[name] = self._indexes[data[name]]
        holder = data.get("response") or data
        if "id" in holder:
            self._id = self._id or holder["id"]
            if self._continues:
                changes |= {"id": self._id} if holder is data else {"response": holder | {"id": self._id}}
        if isinstance(number := data.get("sequence_number"), int):
            changes["sequence_number"] = max(number, self._sequence)
            self._sequence = changes["sequence_number"] + 1
        return event if all(data[key] == value for key, value in changes.items()) else Event.of(data | changes)
