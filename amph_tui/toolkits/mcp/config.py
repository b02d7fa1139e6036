"""MCP servers as people configure them. Nothing here starts a server, and variables are expanded only to connect."""

import contextlib
import io
import json
import os
import re
import shlex
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from amph_tui.formats.redaction import MASK, is_secret_name, mask_url
from amph_tui.formats.user_files import UserFileError, read_text
from amph_tui.toolkits.mcp.variables import Variables

_SHORTEST_SECRET = 6


@dataclass(frozen=True)
class Surroundings:
    """What a server's file and its run add to its settings. Servers with equal settings are equal whatever this is."""

    variables: Variables = field(default=Variables(), compare=False)
    ignored: tuple[str, ...] = field(default=(), compare=False)
    """A sentence about each part of its file that has no effect."""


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
    env_file: str | None = None
    include_tools: list[str] | None = None
    exclude_tools: list[str] = Field(default_factory=list)
    _surroundings: Surroundings = Surroundings()

    @field_validator("type", mode="before")
    @classmethod
    def _normalize_type(cls, kind: Any) -> Any:
        return re.sub(r"^streamable[-_]?", "", kind.strip().lower()) if isinstance(kind, str) else kind

    @field_validator("command", "url", "cwd", "env_file")
    @classmethod
    def _without_stray_spaces(cls, text: str | None) -> str | None:
        return (text or "").strip() or None

    @field_validator("include_tools", "exclude_tools")
    @classmethod
    def _names_without_stray_spaces(cls, names: list[str] | None) -> list[str] | None:
        return names and [name.strip() for name in names]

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
        if self.url and not self.url.lower().startswith(("http://", "https://", "${", "{env:")):
            raise ValueError("url must start with http:// or https://")
        return self

    def describe(self) -> str:
        """What connecting would do, for a person to approve. Variables are shown by name, and secrets are hidden."""
        given = self.headers if self.url else self.env
        shown = [f"{k}={MASK if is_secret_name(k) and '${' not in v else v}" for k, v in given.items()]
        shown += [f"the variables in {self.env_file}"] if self.env_file and self.command else []
        extras = f" with {', '.join(shown)}" if shown else ""
        if self.url:
            return f"{self.name}: connects to {mask_url(self.url)}{extras}"
        folder = f" in {self.cwd}" if self.cwd else ""
        return f"{self.name}: runs {shlex.join([self.command or '', *self.args])}{folder}{extras}"

    def secrets(self) -> list[str]:
        """The values to redact, longest first: settings named like a key, and variables in the URL or headers."""
        settings, variables = self.env | self.headers, self._surroundings.variables
        with contextlib.suppress(LookupError):  # connecting reports it
            settings = self._read_env_file() | settings
        found = [text for name, text in settings.items() if is_secret_name(name)]
        private = [self.url or "", *self.headers.values(), *found]
        for text in (*private, *settings.values(), *self.args):
            found += variables.secrets_in(text, is_private=text in private)
        found += [text.rpartition(" ")[2] for text in found]  # the token of "Bearer TOKEN"
        return sorted({text for text in found if len(text) >= _SHORTEST_SECRET}, key=len, reverse=True)

    def expanded(self) -> Self:
        """With its variables filled in, and the contents of `env_file` in `env`."""

        def fill(value: Any) -> Any:
            if isinstance(value, dict):
                return {key: fill(item) for key, item in value.items()}
            if isinstance(value, list):
                return [fill(item) for item in value]
            return value and self._surroundings.variables.filled(value)

        settings = {name: getattr(self, name) for name in ("command", "args", "cwd", "url", "headers")}
        return self.model_copy(update=fill(settings | {"env": self._read_env_file() | self.env, "env_file": None}))

    def _read_env_file(self) -> dict[str, str]:
        if not (self.env_file and self.command):
            return {}
        from dotenv.parser import parse_stream

        variables = self._surroundings.variables
        path = variables.workspace / os.path.expanduser(variables.filled(self.env_file))
        try:
            lines = list(parse_stream(io.StringIO(read_text(path))))
        except UserFileError as error:
            raise LookupError(f"envFile: {error}") from None
        if bad := next((line for line in lines if line.error or (line.key and line.value is None)), None):
            raise LookupError(f"envFile: {path}:{bad.original.line}: this is not NAME=VALUE")
        return {line.key: line.value or "" for line in lines if line.key}


# These are functions, so that `ServerConfig` gains no public names.


def surroundings_of(config: ServerConfig) -> Surroundings:
    return config._surroundings


def surrounded(config: ServerConfig, surroundings: Surroundings) -> ServerConfig:
    copy = config.model_copy()
    copy._surroundings = surroundings
    return copy


def in_workspace(config: ServerConfig, workspace: Path) -> ServerConfig:
    known = config._surroundings
    return surrounded(config, replace(known, variables=replace(known.variables, workspace=workspace)))
