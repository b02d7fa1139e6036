"""Ready tools: files, shell and MCP."""
