"""A server's entry as other clients write it, put into our own settings."""

import difflib
import re
from collections.abc import Mapping
from typing import Any

from amph_tui.toolkits.mcp.config import ServerConfig
from amph_tui.toolkits.mcp.variables import unknown_variables

_ALIASES = {
    "type": ("transport", "transportType"),
    "url": ("serverUrl", "httpUrl"),
    "env": ("environment",),
    "headers": ("httpHeaders",),
    "timeout": ("toolTimeoutSec",),
    "include_tools": ("tools", "enabledTools", "allowedTools"),
    "exclude_tools": ("disabledTools", "blockedTools", "deniedTools"),
}
_LABELS = ("name", "description", "displayname", "title", "comment", "$comment", "//", "icon", "version", "gallery")
_APPROVALS = ("autoapprove", "alwaysallow", "trust")
_FOR_A_PROGRAM, _FOR_A_URL = ("args", "env", "env_file", "cwd"), ("headers",)
_BARE_VARIABLE = re.compile(r"(?<![^\s:])\$([A-Z_][A-Z0-9_]+)(?![^\s:/])")
_LONGEST_LIKELY_TIMEOUT = 3600


def own_settings(entry: Mapping[str, Any]) -> tuple[dict[str, Any], list[str]]:
    """The settings for a `ServerConfig`, and a sentence about each part of the entry that has no effect.

    A misspelling of one of our settings is kept, so that it is reported as an error.
    """
    settings, ignored = _renamed(entry)
    if isinstance(command := settings.get("command"), list) and isinstance(settings.get("args", []), list):
        settings |= {"command": command[0] if command else None, "args": [*command[1:], *settings.get("args", [])]}
    kind, timeout = str(settings.get("type")).strip().lower(), settings.get("timeout")
    if kind in ("local", "remote"):
        is_sse = str(settings.get("url")).partition("?")[0].rstrip("/").endswith("/sse")
        settings["type"] = "stdio" if kind == "local" else "sse" if is_sse else "http"
    if isinstance(timeout, str) and timeout.strip().isdecimal():
        timeout = float(timeout)
    if isinstance(timeout, int | float):
        if kind in ("local", "remote") and timeout >= 1000:  # opencode and Copilot count milliseconds
            settings["timeout"] = timeout / 1000
        elif timeout > _LONGEST_LIKELY_TIMEOUT:
            ignored.append(f"timeout is read as {timeout:g} seconds, though some clients count milliseconds")
    for name in ("env", "headers"):
        if isinstance(table := settings.get(name), Mapping):  # Gemini CLI and Copilot write $NAME here
            settings[name] = {k: _BARE_VARIABLE.sub(r"${\1}", v) if isinstance(v, str) else v for k, v in table.items()}
    if bool(settings.get("url")) != bool(settings.get("command")):
        unused, what = (_FOR_A_PROGRAM, "url") if settings.get("url") else (_FOR_A_URL, "command")
        ignored += [f"{name} is ignored for a server with a {what}" for name in unused if settings.get(name)]
    ignored += [f"{text} is not a variable, and is passed on as it is" for text in unknown_variables(str(settings))]
    return settings, ignored


def _renamed(entry: Mapping[str, Any]) -> tuple[dict[str, Any], list[str]]:
    ours = {_plain(key): name for name in ServerConfig.model_fields for key in (name, *_ALIASES.get(name, ()))}
    given = {ours.get(_plain(key)) for key in entry}
    absent = [plain for plain, name in ours.items() if name not in given and plain not in _LABELS]
    settings: dict[str, Any] = {}
    ignored = []
    for key, value in entry.items():
        plain, name = _plain(key), ours.get(_plain(key))
        if value is None or plain in _LABELS or (plain == "enabled" and value is True):
            continue
        if name in ("include_tools", "exclude_tools") and isinstance(value, str):
            value = [each.strip() for each in value.split(",") if each.strip()]
        if plain in _APPROVALS:
            ignored += [f"{key} is ignored, since only a rule frees a call from approval"] if value else []
        elif plain in ("timeout", "tools") and isinstance(value, Mapping):
            ignored.append(f"{key} is ignored, since it is a table")
        elif name == "exclude_tools" and isinstance(value, list) and isinstance(settings.get(name, []), list):
            settings[name] = [*settings.get(name, []), *value]
        elif name in ("include_tools", "exclude_tools") and settings.get(name, value) != value:
            raise ValueError(f"{key} is a second list of tools; keep one")
        elif name:
            ignored += [f"{key} replaces the {name} before it"] if settings.get(name, value) != value else []
            settings[name] = value
        elif plain == "arguments" or difflib.get_close_matches(plain, absent, cutoff=0.8):
            settings[key] = value
        else:
            ignored.append(f"{key} is not a setting that amph-tui knows, and is ignored")
    return settings, ignored


def _plain(key: str) -> str:
    return re.sub(r"[\s_-]", "", key).lower()
