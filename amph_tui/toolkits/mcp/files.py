"""Reading MCP files, whichever client they were written for."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from amph_tui.formats.user_files import Source, UserFileError, line_of, parse_json, read_text, validated
from amph_tui.formats.values import suggest
from amph_tui.toolkits.mcp.config import ServerConfig, Surroundings, surrounded, surroundings_of
from amph_tui.toolkits.mcp.other_clients import own_settings
from amph_tui.toolkits.mcp.variables import Input, Variables

_SECTIONS = ("mcpServers", "servers", "mcp_servers", "context_servers")
_NESTED = "mcp"
"""opencode and VS Code's settings keep their servers under this key, and Gemini CLI its choice among them."""


def read_mcp_file(path: Source) -> tuple[list[ServerConfig], list[UserFileError]]:
    """The servers of an `mcpServers` file, and an error for each that cannot be used. It never raises."""
    try:
        text = read_text(path)
        data = parse_json(text, path)
        keys = _section(data, path, text)
    except UserFileError as problem:
        return [], [problem]
    holder = dict(data[keys[0]] if len(keys) > 1 else data)
    servers, problems = parse_servers(holder.pop(keys[-1]), path, *keys)
    inputs, others = _inputs(holder.pop("inputs", None)), {key: data[key] for key in data if key != keys[0]} | holder
    if isinstance(choice := others.get(_NESTED), dict):
        allowed, excluded = (choice.get(key) for key in ("allowed", "excluded"))
        servers = [each for each in servers if not isinstance(allowed, list) or each.name in allowed]
        servers = [each for each in servers if not isinstance(excluded, list) or each.name not in excluded]
        del others[_NESTED]
        others |= {f"mcp.{k}": v for k, v in choice.items() if not (k in ("allowed", "excluded") and type(v) is list)}
    unread = [key for key, value in others.items() if value and key != "inputs" and not key.startswith(("$", "//"))]
    ignored = [f"{os.fspath(path)}: only the MCP servers are read, and not {', '.join(unread)}."] if unread else []
    return [
        surrounded(each, Surroundings(Variables(inputs=inputs), (*surroundings_of(each).ignored, *ignored)))
        for each in servers
    ], problems


def parse_servers(mapping: Any, source: Source, *keys: str) -> tuple[list[ServerConfig], list[UserFileError]]:
    """Servers from a mapping of names to settings. `keys` say where in the file `source` that mapping is."""
    if not isinstance(mapping, Mapping):
        return [], [UserFileError(source, f"{'.'.join(keys) or 'MCP servers'}: must map names to settings", 1)]
    servers, problems = [], []
    for name, entry in mapping.items():
        if isinstance(entry, Mapping) and (entry.get("disabled") is True or entry.get("enabled") is False):
            continue
        try:
            if not (server := _server(name, entry, source, keys)).disabled:
                servers.append(server)
        except UserFileError as problem:
            problems.append(problem)
    return servers, problems


def _server(name: str, entry: Any, source: Source, keys: tuple[str, ...]) -> ServerConfig:
    ignored: list[str] = []
    if isinstance(entry, Mapping):
        try:
            settings, ignored = own_settings(entry)
        except ValueError as error:
            raise UserFileError(source, f"{'.'.join([*keys, name])}: {error}") from None
        entry = settings | {"name": name.strip()}
    server = validated(ServerConfig, entry, source, *keys, name)
    if server.cwd and not server.cwd.startswith(("${", "{env:", "~")):
        server = server.model_copy(update={"cwd": os.path.abspath(Path(source).parent / server.cwd)})
    return surrounded(server, Surroundings(ignored=tuple(f"MCP server {server.name}: {each}." for each in ignored)))


def _section(data: Any, path: Source, text: str) -> tuple[str, ...]:
    """The keys under which the file has its servers."""
    data = data if isinstance(data, dict) else {}
    sections = [key for key in data if key.strip() in _SECTIONS]
    if len(sections) > 1:
        cause = f"servers are listed under both {sections[0]} and {sections[1]}; keep one"
        raise UserFileError(path, cause, line_of(text, sections[1]))
    if sections:
        return (sections[0],)
    if isinstance(nested := data.get(_NESTED), dict):
        return (_NESTED, "servers") if isinstance(nested.get("servers"), dict) else (_NESTED,)
    near = next((key for key in data if suggest(key, _SECTIONS)), None)
    cause = 'the file must hold {"mcpServers": {"NAME": {...}}}' + (f", not {near!r}" if near else "")
    raise UserFileError(path, cause, line_of(text, near) if near else 1)


def _inputs(entries: Any) -> dict[str, Input]:
    return {
        str(each.get("id")): Input(
            None if each.get("default") is None else str(each["default"]), bool(each.get("password"))
        )
        for each in (entries if isinstance(entries, list) else ())
        if isinstance(each, dict)
    }
