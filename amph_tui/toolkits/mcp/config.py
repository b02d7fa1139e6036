"""MCP servers as people configure them. Nothing here starts a server, and variables are expanded only to connect."""

import difflib
import json
import os
import re
import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from amph_tui.formats.redaction import MASK, is_secret_name, mask_url
from amph_tui.formats.user_files import Source, UserFileError, line_of, parse_json, read_text, validated
from amph_tui.formats.values import suggest

_VARIABLE = re.compile(r"\$\{(?:env:)?([A-Za-z_]\w*)(?::-((?:[^{}]|\{[^{}]*\})*))?\}")
_SHORTEST_SECRET = 6
_SECTIONS = ("mcpServers", "servers", "mcp_servers")
_ALIASES = {"transport": "type", "serverUrl": "url", "httpUrl": "url"}


class ServerConfig(BaseModel):
    model_config = ConfigDict(defer_build=True, frozen=True, extra="forbid", coerce_numbers_to_str=True)

    name: str
    type: Literal["stdio", "http", "sse"] | None = None
    command: str | None = None
    args: list[str] = Field(default_factory=list)
    env: dict[str, str] = Field(default_factory=dict, repr=False)
    cwd: str | None = None
    url: str | None = None
    headers: dict[str, str] = Field(default_factory=dict, repr=False)
    timeout: float = Field(default=120, gt=0, allow_inf_nan=False)
    """Seconds that one call may take."""
    disabled: bool = False

    @field_validator("type", mode="before")
    @classmethod
    def _normalize_type(cls, kind: Any) -> Any:
        return re.sub(r"^streamable[-_]?", "", kind.strip().lower()) if isinstance(kind, str) else kind

    @field_validator("command", "url", "cwd")
    @classmethod
    def _without_stray_spaces(cls, text: str | None) -> str | None:
        return (text or "").strip() or None

    @field_validator("env", "headers", mode="before")
    @classmethod
    def _as_text(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        return {str(k).strip(): json.dumps(v) if isinstance(v, bool) else v for k, v in given.items()}

    @model_validator(mode="after")
    def _one_way_to_connect(self) -> Self:
        if bool(self.command) == bool(self.url):
            raise ValueError("give either command, for a program, or url, for a server over HTTP")
        if self.type and (self.type == "stdio") != bool(self.command):
            raise ValueError(f"type {self.type} needs {'command' if self.type == 'stdio' else 'url'}")
        if self.url and not self.url.lower().startswith(("http://", "https://", "${")):
            raise ValueError("url must start with http:// or https://")
        return self

    def describe(self) -> str:
        """What connecting would do, for a person to approve. Variables are shown by name, and secrets are hidden."""
        given = self.headers if self.url else self.env
        shown = [f"{k}={MASK if is_secret_name(k) and '${' not in v else v}" for k, v in given.items()]
        extras = f" with {', '.join(shown)}" if shown else ""
        if self.url:
            return f"{self.name}: connects to {mask_url(self.url)}{extras}"
        folder = f" in {self.cwd}" if self.cwd else ""
        return f"{self.name}: runs {shlex.join([self.command or '', *self.args])}{folder}{extras}"

    def secrets(self) -> list[str]:
        """The values to redact, longest first: settings named like a key, and variables in the URL or headers."""
        settings = self.env | self.headers
        found = [text for name, text in settings.items() if is_secret_name(name)]
        private = [self.url or "", *self.headers.values(), *found]
        for text in (*private, *settings.values(), *self.args):
            for name, default in _VARIABLE.findall(text):
                if text in private or is_secret_name(name):
                    found.append(os.environ.get(name) or default)
        found += [text.rpartition(" ")[2] for text in found]  # the token of "Bearer TOKEN"
        return sorted({text for text in found if len(text) >= _SHORTEST_SECRET}, key=len, reverse=True)

    def expanded(self) -> Self:
        """With `${VAR}` and `${VAR:-default}` filled in."""

        def value_of(found: re.Match[str]) -> str:
            name, default = found.groups()
            if value := os.environ.get(name):
                return value
            if default is None and name not in os.environ:
                raise LookupError(f"the variable {name} is not set; set it, or write ${{{name}:-default}}")
            return _VARIABLE.sub(value_of, default or "")

        def fill(value: Any) -> Any:
            if isinstance(value, dict):
                return {key: fill(item) for key, item in value.items()}
            if isinstance(value, list):
                return [fill(item) for item in value]
            return value and _VARIABLE.sub(value_of, value)

        fields = ("command", "args", "env", "cwd", "url", "headers")
        return self.model_copy(update={field: fill(getattr(self, field)) for field in fields})


def read_mcp_file(path: Source) -> tuple[list[ServerConfig], list[UserFileError]]:
    """The servers of an `mcpServers` file, and an error for each that cannot be used. It never raises."""
    try:
        text = read_text(path)
        data = parse_json(text, path)
    except UserFileError as problem:
        return [], [problem]
    sections = [key for key in data if key.strip() in _SECTIONS] if isinstance(data, dict) else []
    if not sections:
        near = next((key for key in data if suggest(key, _SECTIONS)), None) if isinstance(data, dict) else None
        cause = 'the file must hold {"mcpServers": {"NAME": {...}}}' + (f", not {near!r}" if near else "")
        return [], [UserFileError(path, cause, line_of(text, near) if near else 1)]
    if len(sections) > 1:
        cause = f"servers are listed under both {sections[0]} and {sections[1]}; keep one"
        return [], [UserFileError(path, cause, line_of(text, sections[1]))]
    return parse_servers(data[sections[0]], path, sections[0])


def parse_servers(mapping: Any, source: Source, *keys: str) -> tuple[list[ServerConfig], list[UserFileError]]:
    """Servers from a mapping of names to settings. `keys` say where in the file `source` that mapping is."""
    if not isinstance(mapping, Mapping):
        return [], [UserFileError(source, f"{'.'.join(keys) or 'MCP servers'}: must map names to settings", 1)]
    servers, problems = [], []
    for name, settings in mapping.items():
        if isinstance(settings, Mapping):
            if settings.get("disabled") is True or settings.get("enabled") is False:
                continue
            settings = _own_settings(settings) | {"name": name.strip()}
        try:
            server = validated(ServerConfig, settings, source, *keys, name)
        except UserFileError as problem:
            problems.append(problem)
            continue
        if server.cwd and not server.cwd.startswith(("${", "~")):
            server = server.model_copy(update={"cwd": os.path.abspath(Path(source).parent / server.cwd)})
        if not server.disabled:
            servers.append(server)
    return servers, problems


def _own_settings(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Drop other clients' settings, such as `autoApprove`. A misspelling of one of ours is kept, to be reported."""
    named = {_ALIASES.get(key.strip(), key.strip()): value for key, value in settings.items()}
    absent = [field for field in ServerConfig.model_fields if field not in named and field != "name"]
    return {
        key: value
        for key, value in named.items()
        if value is not None
        and (
            key in ServerConfig.model_fields
            or key in ("arguments", "environment")
            or difflib.get_close_matches(key.lower(), absent, cutoff=0.8)
        )
    }
