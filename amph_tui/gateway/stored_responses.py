"""What `previous_response_id` stands for. The provider's own copy lacks the verdicts, and a replay cannot use it."""

from __future__ import annotations

from typing import NamedTuple

from amph_tui.gateway.wire.responses import input_items
from amph_tui.gateway.wire.sse import Json

_PREVIOUS = "previous_response_id"


class _Stored(NamedTuple):
    given: list[Json]
    output: list[Json]


class StoredResponses:
    def __init__(self) -> None:
        self._by_id: dict[str, _Stored] = {}

    def add(self, names: list[str], request: Json, output: list[Json]) -> None:
        """A stream that went on with another attempt has told the program several ids."""
        if request.get("store") is not False:
            given, before = input_items(request), next(reversed(self._by_id.values()), None)
            # Items that repeat the last request's share its objects, or a long run would hold each many times.
            known = before.given if before else []
            shared = [old if old == new else new for old, new in zip(known, given, strict=False)]
            self._by_id |= dict.fromkeys(names, _Stored(shared + given[len(shared) :], output))

    def expanded(self, body: Json) -> Json:
        """The same body if it names no response of this run."""
        if (stored := self._by_id.get(body.get(_PREVIOUS) or "")) is None:
            return body
        rest = {name: value for name, value in body.items() if name != _PREVIOUS}
        return rest | {"input": [*stored.given, *stored.output, *input_items(body)]}
