"""Reading the files that people type, as they really save them, or refusing with the file, the line and the cause."""

from __future__ import annotations

import contextlib
import json
import os
import re
import stat
import typing
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from amph_tui.formats.text_encoding import NotTextError, decode, with_plain_line_ends

if TYPE_CHECKING:
    from pydantic import BaseModel

Model = TypeVar("Model", bound="BaseModel")
Source = str | os.PathLike[str]

MAX_BYTES = 4 * 1024 * 1024
MAX_NESTING = 64

ODD_SPACES = "\u00a0\u2002\u2003\u2007\u2009\u200b\u202f\u3000\ufeff"
_STRING = r'"(?:[^"\\\n]++|\\.)*+"?'
_JSON_TEXT = rf"{_STRING}|//[^\n]*|/\*[\s\S]*?(?:\*/|\Z)"
_TOML_TEXT = rf"""\"{{3}}(?:[^\\]|\\[\s\S]?)*?(?:"{{3,5}}|\Z)|'{{3}}[\s\S]*?(?:'{{3,5}}|\Z)|{_STRING}|'[^'\n]*'?|#.*"""


class UserFileError(ValueError):
    def __init__(self, path: Source, cause: str, line: int | None = None) -> None:
        super().__init__(path, cause, line)
        self.path, self.cause, self.line = os.fspath(path), cause, line

    def __str__(self) -> str:
        return f"{self.path}:{self.line}: {self.cause}" if self.line else f"{self.path}: {self.cause}"


def read_bytes(path: Source, limit: int = MAX_BYTES) -> bytes:
    try:
        mode = os.stat(path).st_mode
        if not stat.S_ISREG(mode):  # opening a pipe or a device could wait for ever
            raise UserFileError(path, "this is a folder, not a file" if stat.S_ISDIR(mode) else "not a regular file")
        with open(path, "rb") as file:
            data = file.read(min(os.fstat(file.fileno()).st_size, limit) + 1)
            data += file.read(limit + 1 - len(data)) if file.peek(1) else b""
    except FileNotFoundError:
        raise UserFileError(path, "there is no such file") from None
    except OSError as error:
        raise UserFileError(path, f"cannot be read: {error.strerror or error}") from None
    if len(data) > limit:
        raise UserFileError(path, f"the file is larger than the limit of {limit / 2**20:g} MiB")
    return data


def read_text(path: Source, limit: int = MAX_BYTES) -> str:
    """A file's text, with no byte-order mark and with `\\n` for every line end."""
    try:
        text, _ = decode(read_bytes(path, limit))
    except NotTextError as error:
        raise UserFileError(path, str(error), error.line) from None
    return with_plain_line_ends(text).lstrip("\ufeff").removesuffix("\x1a")


def read_toml(path: Source) -> dict[str, Any]:
    return parse_toml(read_text(path), path)


def read_json(path: Source) -> Any:
    return parse_json(read_text(path), path)


def parse_toml(text: str, source: Source) -> dict[str, Any]:
    import tomllib

    text = _with_plain_spaces(text, _TOML_TEXT)
    skeleton = _skeleton(text, _TOML_TEXT)
    _check_nesting(skeleton, source)
    if dotted := re.search(rf"(?:\.[\w \t-]*+){{{MAX_NESTING}}}", skeleton):
        raise too_deep(source, _line_at(text, dotted.start()))
    try:
        return tomllib.loads(text)
    except ValueError as error:
        cause, _, place = str(error).partition(" (at ")
        number = re.match(r"line (\d+)", place)
        line = int(number[1]) if number else _line_at(text, len(text.rstrip()))
        if cause.startswith(("Cannot overwrite", "Cannot declare", "Duplicate")):
            cause = f"{_line(text, line).partition('=')[0].strip()[:80]} is given twice"
        raise _syntax_error(source, "TOML", cause, text, line) from None


def parse_json(text: str, source: Source) -> Any:
    """JSON, with the comments and trailing commas that editors allow in their settings."""
    text = _with_plain_spaces(text, _JSON_TEXT)
    text = re.sub(_JSON_TEXT, lambda found: found[0] if found[0][0] == '"' else _blank(found[0]), text)
    text = re.sub(rf"({_STRING})|,(?=\s*+[\]}}])", lambda found: found[1] or " ", text)
    if not text.strip():
        raise UserFileError(source, "the file is empty", 1)
    _check_nesting(_skeleton(text, _STRING), source)

    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(found := dict(pairs)) < len(pairs):
            raise _repeated_key(text, source)
        return found

    try:
        return json.loads(text, object_pairs_hook=without_repeats)
    except UserFileError:
        raise
    except json.JSONDecodeError as error:
        raise _syntax_error(source, "JSON", error.msg.removesuffix(" at"), text, error.lineno) from None
    except ValueError:
        raise UserFileError(source, "a number has too many digits") from None


def parse_yaml(text: str, source: Source, first_line: int = 1) -> Any:
    """YAML as plain JSON data. `first_line` is where the text starts in its file."""
    from amph_tui.formats.plain_yaml import load

    return load(text, source, first_line)


def line_of(text: str, *keys: str | int) -> int | None:
    """The line of a nested key in TOML, JSON or YAML text, or of the nearest key above it that is there.

    A number picks one of TOML's `[[tables]]`.
    """
    position, found, parent = 0, None, ""
    for key in keys:
        if isinstance(key, int):
            headers = re.compile(rf"^[ \t]*\[\[(?:[^\]\n]*\.)?\s*{parent}\s*\]\]", re.M)
            tables = list(headers.finditer(text, text.rfind("\n", 0, position) + 1)) if parent else []
            if 0 <= key < len(tables):
                position = found = tables[key].end()
            continue
        parent = rf"""["']?{re.escape(key)}["']?"""
        pattern = re.compile(rf"(?:^|[{{\[,.]|- )[ \t{ODD_SPACES}]*+{parent}(?=[ \t{ODD_SPACES}]*[:=.\]])", re.M)
        if match := pattern.search(text, position):
            position = found = match.end()
    return None if found is None else _line_at(text, found)


def validated(model: type[Model], data: Any, path: Source, *keys: str | int, text: str | None = None) -> Model:
    """`data` as a `model`. `keys` say where in the file the data is, if it is not the whole of it."""
    from pydantic import ValidationError

    from amph_tui.formats.values import one_line, suggest

    try:
        return model.model_validate(data)
    except ValidationError as error:
        # A misspelt key is also a missing one, and the misspelling is what the person has to find.
        fault = min(error.errors(include_url=False), key=lambda fault: fault["type"] != "extra_forbidden")
    place, given = fault["loc"], fault["input"]
    cause = fault["msg"].removeprefix("Value error, ")
    if fault["type"] == "extra_forbidden":
        known = _field_names(model, place[:-1])
        cause = "there is no such field." + (suggest(str(place[-1]), known) or f" The fields are: {', '.join(known)}.")
    elif fault["type"] == "missing":
        cause = "this field is required"
    elif fault["type"] != "value_error":
        secret = re.search(r"(?i)key|token|secret|password|env|header", " ".join(map(str, place)))
        cause += "" if secret or isinstance(given, dict | list) else f", not {one_line(repr(given), 60)}"
        if isinstance(given, str) and fault["type"] in ("literal_error", "enum"):
            cause += "." + suggest(given, re.findall(r"'([^']*)'", fault["msg"]))
    if text is None:
        with contextlib.suppress(UserFileError):
            text = read_text(path)
    field = "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in (*keys, *place)).removeprefix(".")
    there = place[:-1] if fault["type"] == "missing" else place  # the same key in a later table is not the fault
    line = line_of(text, *keys, *there) or 1 if text else None
    raise UserFileError(path, f"{field}: {cause}" if field else cause, line)


def write_atomically(path: Source, data: bytes, mode: int | None = None) -> None:
    """Replace a file whole or not at all. A link stays a link, and permissions stay unless `mode` is given."""
    target = Path(os.path.realpath(path))
    target.parent.mkdir(parents=True, exist_ok=True)
    before = target.stat() if target.exists() else None
    if mode is None and before:
        mode = stat.S_IMODE(before.st_mode)
    draft = target.with_name(f".amph-{os.urandom(6).hex()}.tmp")
    try:
        with open(
            draft, "xb", opener=lambda name, flags: os.open(name, flags, 0o666 if mode is None else 0o600)
        ) as out:
            out.write(data)
            out.flush()
            os.fsync(out.fileno())
        if before and hasattr(os, "chown"):
            with contextlib.suppress(OSError):
                os.chown(draft, before.st_uid, before.st_gid)
        if mode is not None:
            os.chmod(draft, mode)
        os.replace(draft, target)
    except BaseException:
        draft.unlink(missing_ok=True)
        raise


def too_deep(source: Source, line: int) -> UserFileError:
    return UserFileError(source, f"nested deeper than the limit of {MAX_NESTING} levels", line)


def _line_at(text: str, position: int) -> int:
    return text.count("\n", 0, position) + 1


def _line(text: str, number: int) -> str:
    return "".join(text.split("\n", number)[number - 1 : number])


def _blank(text: str) -> str:
    return "\n".join(" " * len(line) for line in text.split("\n"))


def _with_plain_spaces(text: str, strings: str) -> str:
    """Outside strings, make ordinary the spaces that come with text pasted from a web page."""
    return text if text.isascii() else re.sub(f"({strings})|[{ODD_SPACES}]", lambda found: found[1] or " ", text)


def _skeleton(text: str, strings: str) -> str:
    return re.sub(strings, lambda found: _blank(found[0]), text)


def _check_nesting(skeleton: str, source: Source) -> None:
    depth = 0
    for bracket in re.finditer(r"[\[\]{}]", skeleton):
        depth = depth + 1 if bracket[0] in "[{" else max(0, depth - 1)
        if depth > MAX_NESTING:
            raise too_deep(source, _line_at(skeleton, bracket.start()))


def _repeated_key(text: str, source: Source) -> UserFileError:
    open_objects: list[set[str]] = []
    for token in re.finditer(rf"({_STRING})(\s*:)?|[{{}}]", text):
        if token[0] == "{":
            open_objects.append(set())
        elif token[0] == "}":
            open_objects.pop()
        elif token[2]:
            if (key := json.loads(token[1])) in open_objects[-1]:
                return UserFileError(source, f"{key!r} is given twice", _line_at(text, token.start()))
            open_objects[-1].add(key)
    return UserFileError(source, "a key is given twice")


def _syntax_error(source: Source, language: str, cause: str, text: str, line: int) -> UserFileError:
    shown = _line(text, line)
    if shown.lstrip().startswith("```"):
        cause = "remove the ``` lines around it"
    elif re.search("[“”‘’]", shown):
        cause += '; use straight quotes (") in place of curly ones'
    elif "\\" in shown and re.search("(?i)escape|hex", cause):
        cause += "; write each backslash twice, or use / in paths"
    return UserFileError(source, f"not valid {language}: {cause}", line)


def _field_names(model: Any, place: tuple[str | int, ...]) -> list[str]:
    """The fields of the model that is nested at `place`."""

    def fields_of(hint: Any) -> dict[str, Any]:
        if hasattr(hint, "model_fields"):
            return {field.alias or name: field.annotation for name, field in hint.model_fields.items()}
        return next(filter(None, map(fields_of, typing.get_args(hint))), {})

    for key in place:
        model = fields_of(model).get(str(key), model)
    return list(fields_of(model))
