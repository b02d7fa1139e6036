"""The file tools: read, list, search, write and edit, all inside one folder."""

from collections.abc import Callable
from typing import Any

from amph_tui.formats.user_files import Source
from amph_tui.toolkits.files.reading import PAGE, FileReader
from amph_tui.toolkits.files.workspace import Workspace
from amph_tui.toolkits.files.writing import WRITING_TOOLS, FileWriter
from amph_tui.toolkits.toolkit_tool import ToolkitTool
from amph_tui.tools.spec import ToolOptions, ToolSpec


def file_tools(workspace: Source = ".") -> list[ToolSpec]:
    """`read_file`, `list_files`, `search_files`, `write_file` and `edit_file`. The last two need approval."""
    folder = Workspace(workspace)
    reader, writer = FileReader(folder), FileWriter(folder)
    return [
        _FileTool(folder, reader.read_file),
        _FileTool(folder, reader.list_files),
        _FileTool(folder, reader.search_files),
        _FileTool(folder, writer.write_file, writer.preview_write),
        _FileTool(folder, writer.edit_file, writer.preview_edit),
    ]


class _FileTool(ToolkitTool):
    result_budget = PAGE + 600

    def __init__(self, folder: Workspace, work: Callable[..., str], preview: Callable[..., Any] | None = None) -> None:
        writes = preview is not None
        options = ToolOptions(needs_approval=writes, read_only=not writes, preview=preview, path_arguments=("path",))
        super().__init__(work, options=options)
        self._workspace, self.folder = folder, folder.root
        self.turn = "alone" if writes else "shared"
        self.family = WRITING_TOOLS if writes else ()

    def rule_views(self, arguments: dict[str, Any]) -> list[dict[str, Any]]:
        return [arguments | {"path": path} for path in self._workspace.path_forms(str(arguments.get("path", ".")))]

    def replayed(self, arguments: dict[str, Any], result: Any) -> None:
        if self.tool_name in ("read_file", "write_file", "edit_file"):
            self._workspace.remember_replayed(str(result), edited=self.tool_name == "edit_file")
