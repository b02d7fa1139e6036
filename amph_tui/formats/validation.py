"""Checking a file's data against a pydantic model, and finding the line of the field that is wrong."""

from __future__ import annotations

import contextlib
import re
import typing
from typing import TYPE_CHECKING, Any, TypeVar

from amph_tui.formats.display import one_line
from amph_tui.formats.file_errors import Source, UserFileError, line_at
from amph_tui.formats.redaction import is_secret_name
from amph_tui.formats.text_files import ODD_SPACES, read_text

if TYPE_CHECKING:
    from pydantic import BaseModel

Model = TypeVar("Model", bound="BaseModel")


def line_of(text: str, *keys: str | int) -> int | None:
    """The line of a nested key in TOML, JSON or YAML text, or of its nearest parent that is present.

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
    return None if found is None else line_at(text, found)


def validated(model: type[Model], data: Any, path: Source, *keys: str | int, text: str | None = None) -> Model:
    """Validate `data` as a `model`. `keys` give its location in the file, if it is not the whole file."""
    from pydantic import ValidationError

    from amph_tui.formats.values import suggest

    try:
        return model.model_validate(data)
    except ValidationError as error:
        # A misspelt key also causes a missing field. The misspelling is the more useful error to report.
        problem = min(error.errors(include_url=False), key=lambda problem: problem["type"] != "extra_forbidden")
    location, given = problem["loc"], problem["input"]
    cause = problem["msg"].removeprefix("Value error, ")
    if problem["type"] == "extra_forbidden":
        known = _field_names(model, location[:-1])
        cause = "there is no such field." + (
            suggest(str(location[-1]), known) or f" The fields are: {', '.join(known)}."
        )
    elif problem["type"] == "missing":
        cause = "this field is required"
    elif problem["type"] != "value_error":
        secret = any(is_secret_name(str(part)) or re.search("(?i)env|header", str(part)) for part in location)
        cause += "" if secret or isinstance(given, dict | list) else f", not {one_line(repr(given), 60)}"
        if isinstance(given, str) and problem["type"] in ("literal_error", "enum"):
            cause += "." + suggest(given, re.findall(r"'([^']*)'", problem["msg"]))
    if text is None:
        with contextlib.suppress(UserFileError):
            text = read_text(path)
    field = "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in (*keys, *location)).removeprefix(".")
    # A missing key is reported at its table, since searching for the key could find it in a later table.
    present = location[:-1] if problem["type"] == "missing" else location
    line = line_of(text, *keys, *present) or 1 if text else None
    raise UserFileError(path, f"{field}: {cause}" if field else cause, line)


def _field_names(model: Any, location: tuple[str | int, ...]) -> list[str]:
    """The fields of the model that is nested at `location`."""

    def fields_of(hint: Any) -> dict[str, Any]:
        if hasattr(hint, "model_fields"):
            return {field.alias or name: field.annotation for name, field in hint.model_fields.items()}
        return next(filter(None, map(fields_of, typing.get_args(hint))), {})

    for key in location:
        model = fields_of(model).get(str(key), model)
    return list(fields_of(model))
