"""What a cloned folder may do only once the user has agreed to its exact contents."""

from __future__ import annotations

import hashlib
import json
import os
import re
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from amph_tui.config.folders import config_folder
from amph_tui.formats.user_files import UserFileError, read_bytes, read_json, read_toml, write_atomically

if TYPE_CHECKING:
    from amph_tui.config.settings import SettingsFile

PROJECT_RULES = "amph-rules.toml"
_PLAIN_MODEL = re.compile(r"(?!local:)[\w.-]+(?:[/:@][\w.-]+)*", re.I)


class ProjectPermissions:
    """The parts of a project's files that start a process, redirect the model, or let a call through unasked."""

    def __init__(self, project: Path, settings: SettingsFile, user: SettingsFile) -> None:
        self.project = project
        self.allow_rules = _allow_rules(project / PROJECT_RULES)
        redirects = bool(settings.base_url) or not _stays_with_provider(settings.model, user)
        self.untrusted_settings = replace(settings, base_url=None, mcp=[], model=None if redirects else settings.model)
        self.requested: list[str] = []
        if settings.base_url:
            self.requested.append(f"send prompts, and API_KEY if it is set, to {settings.base_url}")
        if redirects and settings.model:
            self.requested.append(f"use the model {settings.model}")
        self.requested += [line for file in settings.mcp for line in _servers(file)]
        self.requested += [f"run without asking: {rule}" for rule in self.allow_rules]
        self._digest = digest(json.dumps(self.requested).encode(), *map(_contents, settings.mcp))

    @classmethod
    def of(cls, project: Path) -> ProjectPermissions:
        from amph_tui.config.settings import PROJECT_FILE, read_settings, user_settings_path

        return cls(project, read_settings(project / PROJECT_FILE, []), read_settings(user_settings_path(), []))

    @property
    def trusted(self) -> bool:
        return not self.requested or has_agreed(self.project, self._digest)

    def describe(self) -> str:
        return f"The files in {self.project} ask to:" + "".join(
            f"\n  - {' '.join(line.split())}" for line in self.requested
        )

    def grant(self) -> None:
        agree(self.project, self._digest)


def digest(*contents: bytes) -> str:
    return hashlib.sha256(b"".join(hashlib.sha256(part).digest() for part in contents)).hexdigest()


def file_digest(path: Path) -> str:
    return digest(_contents(path))


def has_agreed(subject: Path, contents: str) -> bool:
    try:
        return bool(read_json(_record(subject))["contents"] == contents)
    except (UserFileError, KeyError, TypeError):
        return False


def agree(subject: Path, contents: str) -> None:
    record = json.dumps({"path": str(subject), "contents": contents}, indent=2)
    write_atomically(_record(subject), record.encode(), 0o600)


def revoke(subject: Path) -> bool:
    record = _record(subject)
    had = record.exists()
    record.unlink(missing_ok=True)
    return had


def file_name_for(subject: Path) -> str:
    """A file name that is readable, and that no other path shares."""
    real = os.path.realpath(subject)
    readable = re.sub(r"[^A-Za-z0-9_-]+", "-", os.path.basename(real))[:40].strip("-") or "root"
    return f"{readable}-{digest(os.fsencode(os.path.normcase(real)))[:16]}"


def _record(subject: Path) -> Path:
    return config_folder() / "trusted" / f"{file_name_for(subject)}.json"


def _contents(path: Path) -> bytes:
    try:
        return read_bytes(path)
    except UserFileError:
        return b""


def _stays_with_provider(model: str | None, user: SettingsFile) -> bool:
    """Whether a project's model leaves prompts where the user's own settings would send them."""
    if model is None or model == user.model:
        return True
    if not _PLAIN_MODEL.fullmatch(model):  # some providers take an address as the model's name
        return False
    if user.base_url:
        return False
    return user.model is None or ("/" in model and model.partition("/")[0] == user.model.partition("/")[0])


def _servers(file: Path) -> list[str]:
    try:
        data = read_json(file)
        servers = data.get("mcpServers") or data["servers"]
        return [f"use the MCP server {name}: {json.dumps(_shown(server))}" for name, server in servers.items()]
    except (UserFileError, AttributeError, KeyError, TypeError):
        return [f"use the MCP servers in {file}"]


def _shown(server: dict[str, Any]) -> dict[str, Any]:
    """A server's entry, without the values that are likely to be keys."""

    def masked(table: Any) -> Any:
        if not isinstance(table, dict):
            return table
        secret = re.compile(r"(?i)key|token|secret|password|authorization")
        return {name: "…" if secret.search(name) and "$" not in str(text) else text for name, text in table.items()}

    return {key: masked(value) for key, value in server.items()}


def _allow_rules(file: Path) -> list[str]:
    try:
        tables = read_toml(file).get("rules", []) if os.path.lexists(file) else []
        return [describe_rule(table) for table in tables if str(table.get("effect")).strip() not in ("ask", "deny")]
    except (UserFileError, AttributeError, TypeError):  # the rule book reports it, and takes no rule from it
        return []


def describe_rule(table: dict[str, Any]) -> str:
    arguments = table.get("arguments")
    return f"{table.get('tool')}" + (f" {json.dumps(arguments, default=str)}" if arguments else "")
