"""Ready tools: files, a shell, and the tools of MCP servers."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from amph_tui.toolkits.files.toolkit import file_tools
    from amph_tui.toolkits.mcp.config import ServerConfig
    from amph_tui.toolkits.mcp.files import parse_servers, read_mcp_file
    from amph_tui.toolkits.mcp.servers import connect_servers
    from amph_tui.toolkits.shell.toolkit import shell_tool

__all__ = ["ServerConfig", "connect_servers", "file_tools", "parse_servers", "read_mcp_file", "shell_tool"]

_HOMES = {
    "ServerConfig": "mcp.config",
    "connect_servers": "mcp.servers",
    "file_tools": "files.toolkit",
    "parse_servers": "mcp.files",
    "read_mcp_file": "mcp.files",
    "shell_tool": "shell.toolkit",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
