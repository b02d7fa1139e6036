"""Working out how a text file was saved, so that it can be read, and written back the same way."""

import codecs
from dataclasses import dataclass

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),  # before UTF-16, whose mark it starts with
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)


class NotTextError(ValueError):
    def __init__(self, cause: str, line: int | None = None) -> None:
        super().__init__(cause)
        self.line = line


@dataclass(frozen=True)
class Encoding:
    name: str = "utf-8"
    mark: bytes = b""

    def encode(self, text: str) -> bytes:
        return self.mark + text.encode(self.name)


def decode(data: bytes) -> tuple[str, Encoding]:
    """The text, with its line ends untouched, and the encoding that turns it back into the same bytes."""
    encoding = next((Encoding(name, mark) for mark, name in _MARKS if data.startswith(mark)), None)
    encoding = encoding or Encoding(_wide_encoding(data) or "utf-8")
    body = data[len(encoding.mark) :]
    try:
        text = body.decode(encoding.name)
    except UnicodeDecodeError as error:
        if encoding != Encoding() or not _is_windows_text(body):
            line = body[: error.start].decode(encoding.name, "replace").count("\n") + 1
            raise NotTextError(f"this is not valid {encoding.name.upper()} text; save it as UTF-8", line) from None
        text, encoding = body.decode("cp1252"), Encoding("cp1252")
    if "\0" in text:
        raise NotTextError("this is binary data, not text", text.count("\n", 0, text.index("\0")) + 1)
    return text, encoding


def with_plain_line_ends(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _wide_encoding(data: bytes) -> str | None:
    """UTF-16 or UTF-32 without a mark, told by where the zero bytes of its ASCII characters fall."""
    head = data[:4096]
    if b"\0" not in head:
        return None
    for name in ("utf-32-le", "utf-32-be", "utf-16-le", "utf-16-be"):
        try:
            text = codecs.getincrementaldecoder(name)().decode(head)
        except UnicodeDecodeError:
            continue
        plain = [character for character in text if character.isascii()]
        if len(plain) * 4 > len(text) and all(c.isprintable() or c.isspace() for c in plain):
            return name
    return None


def _is_windows_text(data: bytes) -> bool:
    # Damaged UTF-8 also decodes as cp1252, into nonsense. What is left of its accents gives it away.
    try:
        data.decode("cp1252")
    except UnicodeDecodeError:
        return False
    as_utf8 = data.decode("utf-8", "replace")
    damaged = as_utf8.count("\ufffd")
    return len(as_utf8) - len(as_utf8.encode("ascii", "ignore")) - damaged < damaged
