"""Base64 in a server's result, and what the model is shown in its place."""

import base64
import binascii
import json
import re
from typing import Any

from amph_tui.formats.images import Image

_BASE64 = re.compile(r"(?:data:(?P<type>[\w.+/-]+)[^,\s]{0,100};base64,)?(?P<data>[A-Za-z0-9+/\r\n]{16,}={0,2})\s*")
_SHORTEST = 16
_LONG = 2000
"""Shorter text that only looks like base64 may be an id or a token, which the model has to pass on."""
_ABOUT_A_FILE = re.compile(r"(?i)(mime|media|content)_?type")
_OPAQUE = re.compile(r"(?i)token|cursor")


class Blobs:
    def __init__(self) -> None:
        self._shown_as: dict[str, str] = {}
        self._images: set[str] = set()

    def shown(self, encoded: str, declared_type: str | None, kind: str) -> str:
        """The line for a blob that is a part of the result. Its repeats will refer to that line."""
        if len(encoded) >= _SHORTEST:
            self._shown_as[encoded] = f"[the {kind} in this result]"
        if kind == "image":
            self._images.add(line := _image(encoded, declared_type))
            return line
        return f"[{kind}, {declared_type or 'binary'}, {_size(encoded)}; not shown]"

    def find(self, data: Any, key: str = "", *, is_file: bool = False) -> None:
        """Note the blobs that are only in the structured data."""
        if isinstance(data, dict):
            is_file = any(map(_ABOUT_A_FILE.fullmatch, data))
            for name, value in data.items():
                self.find(value, name, is_file=is_file and name in ("data", "blob", "base64", "content"))
        elif isinstance(data, list):
            for value in data:
                self.find(value, key)
        elif isinstance(data, str) and (found := _BASE64.fullmatch(data)) and self.replaced(data) == data:
            is_long = len(data) >= _LONG and not _OPAQUE.search(key) and _has_mixed_letters(data)
            if text := _decoded(found["data"], found["type"], is_blob=is_file or is_long or bool(found["type"])):
                self._shown_as[data] = "[the image in this result]" if text in self._images else text

    def replaced(self, value: Any) -> Any:
        """A text or JSON data, without the blobs."""
        if isinstance(value, dict):
            return {key: self.replaced(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self.replaced(item) for item in value]
        if isinstance(value, str):
            for blob, text in self._shown_as.items():
                if value == blob:
                    return text
                in_json = json.dumps(blob)[1:-1]
                for spelling in {blob, in_json, in_json.replace("/", "\\/")}:
                    value = value.replace(spelling, json.dumps(text, ensure_ascii=False)[1:-1])
        return value


def _decoded(encoded: str, declared_type: str | None, *, is_blob: bool) -> str | None:
    try:
        data = base64.b64decode(encoded + "==")
    except binascii.Error:
        return None
    try:
        return str(Image(data))
    except ValueError:
        if not is_blob:
            return None
    text = data.decode(errors="replace")
    if "\ufffd" not in text and "".join(text.split()).isprintable():
        return f"[decoded from base64] {text}"
    return f"[{declared_type or 'binary data'}, {len(data):,} bytes; not shown]"


def _has_mixed_letters(text: str) -> bool:
    """Hexadecimal digits and DNA sequences are spelt in base64's alphabet too."""
    return text not in (text.lower(), text.upper()) and not re.fullmatch(r"(?i)[0-9a-fx\s]+|[acgtun\s]+", text)


def _image(encoded: str, declared_type: str | None) -> str:
    """The image's marker, or why the model cannot be shown it."""
    try:
        return str(Image(base64.b64decode(encoded)))
    except binascii.Error:
        return f"[image, {declared_type}; not shown: its data is not valid base64]"
    except ValueError as error:
        return f"[image, {declared_type}, {_size(encoded)}; not shown: {error}]"


def _size(encoded: str) -> str:
    return f"{len(encoded.rstrip('=')) * 3 // 4:,} bytes"
