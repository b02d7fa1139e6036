"""Keeping keys out of everything that is stored or shown."""

import json
from collections.abc import Iterable

REDACTED = "[redacted key]"
SHORTEST_SECRET = 8
SHORTEST_PART = 16


class Redactor:
    def __init__(self, secrets: Iterable[str] = ()) -> None:
        self._secrets: set[str] = set()
        self.add(secrets)

    def add(self, secrets: Iterable[str]) -> None:
        self._secrets |= {json.dumps(secret)[1:-1] for secret in secrets if len(secret) >= SHORTEST_SECRET}

    def redact(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, REDACTED)
            if secret[:SHORTEST_PART] in text or secret[-SHORTEST_PART:] in text:  # a clipped result can cut a key
                for length in range(len(secret) - 1, SHORTEST_PART - 1, -1):
                    text = text.replace(secret[:length], REDACTED).replace(secret[-length:], REDACTED)
        return text
