"""Reading text files, and writing them back in the encoding that they had."""

from __future__ import annotations

import codecs
import contextlib
import os
import re
import stat
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from amph_tui.formats.file_errors import MAX_BYTES, Source, UserFileError, line_at
from amph_tui.formats.guesses import GUESSED, alters_unknown_text, report_guess

if TYPE_CHECKING:
    from charset_normalizer import CharsetMatch

ODD_SPACES = "\u00a0\u2002\u2003\u2007\u2009\u200b\u202f\u3000\ufeff"
"""Spaces that come with text pasted from a web page, and that parsers do not accept as whitespace."""

_BINARY = "this is binary data, not text"

# In order of preference. charset-normalizer tries `utf_16` and `utf_32` only where there is a BOM.
_WITHOUT_NUL = ["utf_8", "utf_16", "cp1252"]
_WITH_NUL = ["utf_32", "utf_16", "utf_32_le", "utf_32_be", "utf_16_le", "utf_16_be"]


@dataclass(frozen=True)
class Encoding:
    name: str = "utf-8"
    bom: bytes = b""
    is_guessed: bool = False
    """Whether nothing in the file says that this is its encoding, and its bytes would fit others as well."""
    is_declared: bool = False
    """Whether a Python file's `# coding:` line names it."""

    def encode(self, text: str) -> bytes:
        return self.bom + text.encode(self.name)


# UTF-32 comes first, because its little-endian BOM starts with that of UTF-16.
_WITH_BOM = [
    Encoding(name, "\ufeff".encode(name)) for name in ("utf-32-le", "utf-32-be", "utf-16-le", "utf-16-be", "utf-8")
]


def read_bytes(path: Source, limit: int = MAX_BYTES) -> bytes:
    try:
        mode = os.stat(path).st_mode
        if not stat.S_ISREG(mode):  # opening a pipe or a device could block forever
            raise UserFileError(path, "this is a folder, not a file" if stat.S_ISDIR(mode) else "not a regular file")
        with open(path, "rb") as file:
            data = file.read(min(os.fstat(file.fileno()).st_size, limit) + 1)
            data += file.read(limit + 1 - len(data)) if file.peek(1) else b""
    except FileNotFoundError:
        raise UserFileError(path, "there is no such file") from None
    except OSError as error:
        raise UserFileError(path, f"cannot be read: {error.strerror or error}") from None
    if len(data) > limit:
        raise UserFileError(path, f"the file is larger than the limit of {limit / 2**20:g} MiB", kind="too_large")
    return data


def read_text(path: Source, limit: int = MAX_BYTES, encoding: str | None = None) -> str:
    """A file's text, with no byte-order mark and with `\\n` for every line end. A guessed code page is reported.

    `encoding` is one that the user has named. A byte-order mark outranks it.
    """
    data = read_bytes(path, limit)
    if encoding and not _marked(data):
        _refuse_if_utf_8(data, encoding, path)
        text, found = _decode_as(data, encoding, path), Encoding(encoding)
    else:
        text, found = decode(data, path)
    text = with_plain_line_ends(text).lstrip("\ufeff").removesuffix("\x1a")
    if found.is_guessed:
        report_guess(path, text)
    return text


def rewrite_text(path: Source, text: str, mode: int | None = None) -> None:
    """Save a changed copy of a file's text as UTF-8, with its line ends. A guessed code page is kept too."""
    before, encoding = decode(read_bytes(path), path) if os.path.exists(path) else ("", Encoding())
    if encoding.is_guessed and alters_unknown_text(before, text):
        raise UserFileError(path, f"this file is {GUESSED}, and only ASCII can be added to it; save it as UTF-8")
    if "\r\n" in before:
        text = with_plain_line_ends(text).replace("\n", "\r\n")
    write_atomically(path, encoding.encode(text) if encoding.is_guessed else text.encode(), mode)


def declared_encoding(data: bytes, source: Source) -> Encoding | None:
    """The encoding in a Python file's `# coding:` line, unless that is UTF-8 or one that Python does not know."""
    if not os.fspath(source).lower().endswith((".py", ".pyw")) or b"\0" in data or _marked(data):
        return None
    import tokenize

    # `tokenize` wants these two lines in UTF-8, but an import does not.
    lines = (line.decode("ascii", "ignore").encode() for line in re.split(rb"\r\n?|\n", data, maxsplit=2)[:2])
    try:
        name, _ = tokenize.detect_encoding((line + b"\n" for line in lines).__next__)
        return None if name == "utf-8" or "#".encode(name) != b"#" else Encoding(name, is_declared=True)
    except (SyntaxError, LookupError, UnicodeError):
        return None


def decode(data: bytes, source: Source) -> tuple[str, Encoding]:
    """The text, with its line ends untouched, and its encoding. The caller must report one that `is_guessed`."""
    if declared := declared_encoding(data, source):
        with contextlib.suppress(UnicodeError):
            return data.decode(declared.name), declared
    if data.isascii() and b"\0" not in data:  # the bundled themes are ASCII, so the first frame is spared the import
        return data.decode(), Encoding()
    from charset_normalizer import from_bytes

    # `chunk_size=0` turns off the scoring, which takes short or punctuation-heavy UTF-8 for other encodings.
    allowed = _WITH_NUL if b"\0" in data else _WITHOUT_NUL
    matches = from_bytes(data, cp_isolation=allowed, steps=1, chunk_size=0, preemptive_behaviour=False)
    marked = _marked(data)
    # Matches are grouped by the hash of their text, which can hide UTF-32 among the submatches of UTF-16.
    readings = {match.encoding: match for group in matches for match in (group, *group.submatch)}
    for match in (readings[name] for name in allowed if name in readings):
        if match.bom == bool(marked) and _is_text(match):
            name = codecs.lookup(match.encoding).name
            return str(match), marked or Encoding(name, is_guessed=name == "cp1252")
    if marked or b"\0" not in data:
        _decode_as(data, marked.name if marked else "utf-8", source)  # This raises an error that names the line.
    raise UserFileError(source, _BINARY, data.count(b"\n", 0, data.find(b"\0")) + 1)


def with_plain_line_ends(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def write_atomically(path: Source, data: bytes, mode: int | None = None) -> None:
    """Replace a file atomically. A symbolic link is kept, and so are the permissions unless `mode` is given."""
    target = Path(os.path.realpath(path))
    target.parent.mkdir(parents=True, exist_ok=True)
    before = target.stat() if target.exists() else None
    if mode is None and before:
        mode = stat.S_IMODE(before.st_mode)
    temporary = target.with_name(f".amph-{os.urandom(6).hex()}.tmp")
    try:
        with open(
            temporary, "xb", opener=lambda name, flags: os.open(name, flags, 0o666 if mode is None else 0o600)
        ) as out:
            out.write(data)
            out.flush()
            os.fsync(out.fileno())
        if before and hasattr(os, "chown"):
            with contextlib.suppress(OSError):
                os.chown(temporary, before.st_uid, before.st_gid)
        if mode is not None:
            os.chmod(temporary, mode)
        os.replace(temporary, target)
    except BaseException:
        temporary.unlink(missing_ok=True)
        raise


def _refuse_if_utf_8(data: bytes, named: str, source: Source) -> None:
    """Text in a code page is almost never valid UTF-8, so such a file has been saved anew since it was in one."""
    if not (data.isascii() or b"\0" in data or codecs.lookup(named).name.startswith("utf")):
        with contextlib.suppress(UnicodeDecodeError):
            data.decode()
            raise UserFileError(source, f"this is valid UTF-8, which {named} would garble; leave the encoding out")


def _marked(data: bytes) -> Encoding | None:
    return next((encoding for encoding in _WITH_BOM if data.startswith(encoding.bom)), None)


def _decode_as(data: bytes, name: str, source: Source) -> str:
    try:
        text = data.decode(name)
    except UnicodeDecodeError as error:
        line = data[: error.start].decode(name, "replace").count("\n") + 1
        cause = f"this is not valid {name.upper()} text; save it as UTF-8"
        raise UserFileError(source, cause, line, kind="encoding") from None
    if "\0" in text:
        raise UserFileError(source, _BINARY, line_at(text, text.find("\0")))
    return text


def _is_text(match: CharsetMatch) -> bool:
    """Almost any bytes decode as Windows-1252 or UTF-16, so damaged UTF-8 and binary data have to be refused here."""
    if match.bom or match.encoding == "utf_8":
        return "\0" not in str(match)
    if match.encoding == "cp1252":
        intact = match.raw.decode("utf-8", "ignore")
        errors = len(match.raw.decode("utf-8", "replace")) - len(intact)
        return len(intact) - len(intact.encode("ascii", "ignore")) < errors
    start = str(match)[:2048]
    plain = [character for character in start if character.isascii()]
    return len(plain) * 4 > len(start) and all(c.isprintable() or c.isspace() for c in plain) and "\0" not in str(match)
