"""A program's request for a reply, taken apart."""

from __future__ import annotations

import json
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile

from amph_tui.gateway.relay import Relay
from amph_tui.gateway.wire.base import Part, Protocol
from amph_tui.gateway.wire.sse import Json


@dataclass(frozen=True)
class Destination:
    variable: str
    """The variable whose address the program used."""
    path: str
    """What came after that address, with the query."""
    headers: dict[str, str]


class ProgramRequest:
    """The constructor raises one of `NOT_UNDERSTOOD` if the body is not as the protocol has it."""

    def __init__(self, protocol: Protocol, destination: Destination, body: Json, raw: bytes | None) -> None:
        self.protocol, self.destination, self.body = protocol, destination, body
        self.raw = raw
        """The bytes to send if nothing is changed. None if the body is already another than the program's."""
        self.model = str(body.get("model") or "")
        parts = protocol.split(body)
        self.head = list(takewhile(lambda part: part.role == "system", parts))
        self.parts: list[Part] = parts[len(self.head) :]
        self.tools = protocol.tools(body)
        self.instructions = "\n\n".join(part.text for part in self.head)
        self.goal = next((part.text for part in self.parts if part.role == "user"), "")
        self.relay = Relay(protocol, body)

    @property
    def news(self) -> str:
        """What the program says after the model's last reply, besides results."""
        latest = list(takewhile(lambda part: part.role != "assistant", reversed(self.parts)))
        said = (part.text for part in reversed(latest) if part.role == "user")
        return "\n".join(said) if len(latest) < len(self.parts) else ""

    @property
    def schema(self) -> object:
        """The form that the program asks the reply's text to have, if it does."""
        body = self.body
        forms = [(body.get(name) or {}).get("format") for name in ("text", "output_config")]
        form = next(filter(None, [body.get("response_format"), body.get("output_format"), *forms]), None)
        return None if form == {"type": "text"} else form

    @property
    def forces_its_only_tool(self) -> bool:
        """That is how programs ask for data in a given form. Such a call seldom gets a result."""
        choice = self.body.get("tool_choice")
        is_forced = self.protocol.forced_tool(self.body) or choice in ("required", {"type": "any"})
        return len(self.tools) == 1 and bool(is_forced)

    @cached_property
    def fingerprinted(self) -> list[str]:
        """One text for each of `FINGERPRINT_PARTS`, of only what the program wrote. This is a stored format."""
        tools = [vars(tool.definition) for tool in self.tools]
        said = [part.text for part in self.parts if part.role not in ("assistant", "result")]
        results = sorted((part.call, part.text) for part in self.parts if part.role == "result")
        texts = ("\0".join(said), "\0".join(text for _, text in results))
        return [self.instructions, json.dumps([self.protocol.NAME, tools, self.schema], sort_keys=True), "", *texts]
