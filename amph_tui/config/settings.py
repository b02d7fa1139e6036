"""The user's `settings.toml` and a project's `amph.toml`, checked without pydantic for a quick first frame."""

from __future__ import annotations

import difflib
import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from amph_tui.config.folders import config_folder
from amph_tui.formats.user_files import (
    UserFileError,
    line_of,
    parse_toml,
    read_json,
    read_text,
    read_toml,
    validated,
    write_atomically,
)

__all__ = [
    "PROJECT_FILE",
    "Settings",
    "SettingsFile",
    "UserFileError",
    "line_of",
    "load_settings",
    "parse_toml",
    "read_json",
    "read_text",
    "read_toml",
    "remember",
    "user_settings_path",
    "validated",
    "write_atomically",
]

PROJECT_FILE = "amph.toml"
_FIELDS = ("model", "base_url", "theme", "skills", "mcp", "keys")
_CREDENTIALS = re.compile(r"(?i)(?<=://)[^/]*@|[?&][\w-]*(?:key|token|secret)=[^&]*")
ENVIRONMENT = "the environment"


@dataclass
class SettingsFile:
    source: str
    model: str | None = None
    base_url: str | None = None
    theme: str | None = None
    skills: list[Path] = field(default_factory=list)
    mcp: list[Path] = field(default_factory=list)
    keys: dict[str, str] = field(default_factory=dict)


@dataclass
class Settings:
    model: str | None = None
    base_url: str | None = None
    theme: str | None = None
    keys: dict[str, str] = field(default_factory=dict)
    """Binding ids, each with its keys separated by commas."""
    problems: list[str] = field(default_factory=list)
    skills: list[Path] = field(default_factory=list)
    mcp: list[Path] = field(default_factory=list)
    layers: list[SettingsFile] = field(default_factory=list)
    """The environment, the project and the user, in the order in which they count."""
    withheld: list[str] = field(default_factory=list)
    """What the project asks for that does not count until the user trusts it."""


def user_settings_path() -> Path:
    return config_folder() / "settings.toml"


def load_settings(project: Path) -> Settings:
    """Never raises: a fault is left out, and named in `problems`."""
    from amph_tui.config.trust import ProjectPermissions

    problems: list[str] = []
    user = read_settings(user_settings_path(), problems)
    own = read_settings(project / PROJECT_FILE, problems)
    permissions = ProjectPermissions(project, own, user)
    withheld = [] if permissions.trusted else permissions.requested
    if withheld:
        own = permissions.untrusted_settings
    layers = [_environment(), own, user]
    chosen = next((layer for layer in layers if layer.model), None)
    address = chosen.base_url if chosen else next((layer.base_url for layer in layers if layer.base_url), None)
    return Settings(
        model=chosen.model if chosen else None,
        base_url=address and without_credentials(address),
        theme=own.theme or user.theme,
        keys=user.keys,
        problems=problems,
        skills=own.skills + user.skills,
        mcp=own.mcp + user.mcp,
        layers=layers,
        withheld=withheld,
    )


def remember(key: str, value: Any) -> None:
    """Set one of the user's settings, keeping the file's comments. Raises ValueError or OSError, and loses nothing."""
    import tomlkit

    path = user_settings_path()
    text = read_text(path) if path.exists() else ""
    data = parse_toml(text, path)
    try:
        document = tomlkit.parse(text)
    except ValueError:  # our reader forgives pasted spaces that tomlkit does not
        document = tomlkit.parse(tomlkit.dumps(data))
    if value is None:
        document.pop(key, None)
    else:
        document[key] = value
    write_atomically(path, tomlkit.dumps(document).encode())


def read_settings(path: Path, problems: list[str]) -> SettingsFile:
    found = SettingsFile(str(path))
    if not os.path.lexists(path):
        return found
    try:
        text = read_text(path)
        data = parse_toml(text, path)
    except UserFileError as error:
        problems.append(str(error))
        return found
    for key, value in data.items():
        try:
            setattr(found, key, _checked(key, value, path))
        except ValueError as error:
            problems.append(str(UserFileError(path, f"{key}: {error}", line_of(text, key) or 1)))
    return found


def without_credentials(url: str) -> str:
    return _CREDENTIALS.sub("", url)


def check_base_url(url: str, *, may_hold_key: bool = False) -> str:
    from urllib.parse import urlsplit

    try:
        parts = urlsplit(url)
        is_address = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        is_address = False
    if not is_address:
        raise ValueError("must be an http:// or https:// address, such as http://localhost:8080/v1")
    if not may_hold_key and without_credentials(url) != url:
        raise ValueError("must not hold a password or a key, since it is recorded: put the key in API_KEY")
    return url


def _checked(key: str, value: Any, path: Path) -> Any:
    if key.lower().replace("-", "_") == "api_key":
        raise ValueError("keys are not read from files: set API_KEY, or the provider's own variable")
    if key not in _FIELDS:
        close = difflib.get_close_matches(key, _FIELDS, n=1)
        hint = f"Did you mean {close[0]!r}?" if close else f"The settings are: {', '.join(_FIELDS)}."
        raise ValueError(f"there is no such setting. {hint}")
    if key == "keys":
        if path.name == PROJECT_FILE:  # a cloned folder could otherwise turn "reject" into "approve"
            raise ValueError(f"keys are read only from your own settings, {user_settings_path()}")
        if not isinstance(value, dict):
            raise ValueError('must be a table, such as [keys] with pause = "f2" under it')
        return _bindings(value)
    if key in ("skills", "mcp"):
        return [path.parent / os.path.expanduser(name) for name in _texts(value)]
    if not isinstance(value, str):
        raise ValueError("must be text, in quotes")
    return check_base_url(value.strip()) if key == "base_url" and value.strip() else value.strip() or None


def _bindings(table: dict[str, Any], prefix: str = "") -> dict[str, str]:
    bindings: dict[str, str] = {}
    for name, keys in table.items():
        if isinstance(keys, dict):  # TOML reads a dotted id as a table
            bindings |= _bindings(keys, f"{prefix}{name}.")
        else:
            bindings[prefix + name] = ",".join(_texts(keys))
    return bindings


def _texts(value: Any) -> list[str]:
    items = value if isinstance(value, list) else [value]
    if not all(isinstance(item, str) and item.strip() and "\0" not in item for item in items):
        raise ValueError("must be a text in quotes, or a list of them")
    return [item.strip() for item in items]


def _environment() -> SettingsFile:
    def variable(name: str) -> str | None:
        return os.environ.get(name, "").strip() or None

    model = variable("AMPH_MODEL") or variable("MODEL_NAME")
    return SettingsFile(ENVIRONMENT, model=model, base_url=variable("BASE_URL"))
