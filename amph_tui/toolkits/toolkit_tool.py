"""A tool whose name, description and parameters are worded by us, and so change between releases."""

from pathlib import Path
from typing import Any

from amph_tui.formats.run_format import began_before
from amph_tui.tools.functions import FunctionToolSpec

_TEXT, _FOLDER, _GLOB = {"type": "string"}, {"default": ".", "type": "string"}, {"default": "*", "type": "string"}
_FIRST, _OFF = {"default": 1, "type": "integer"}, {"default": False, "type": "boolean"}


def _schema(**properties: dict[str, Any]) -> dict[str, Any]:
    required = [name for name, schema in properties.items() if "default" not in schema]
    return {"properties": properties, **({"required": required} if required else {}), "type": "object"}


_BEFORE_FORMAT_3 = {
    "read_file": (
        "Read a text file. A long one comes in pages.",
        _schema(path=_TEXT, start_line=_FIRST, start_column=_FIRST),
    ),
    "list_files": (
        "List the files in a folder and its subfolders. A glob such as *.py narrows the list.",
        _schema(path=_FOLDER, glob=_GLOB),
    ),
    "search_files": (
        "Find the lines that contain a text, in the files of a folder.",
        _schema(text=_TEXT, path=_FOLDER, glob=_GLOB, regex=_OFF),
    ),
    "write_file": ("Create a file, or replace all of its content.", _schema(path=_TEXT, content=_TEXT)),
    "edit_file": (
        "Replace old_text with new_text in a file. Copy old_text exactly from the file.",
        _schema(path=_TEXT, old_text=_TEXT, new_text=_TEXT, replace_all=_OFF),
    ),
    "shell": ("Run a shell command in the workspace, and get its output.", _schema(command=_TEXT)),
}
"""These are in the fingerprints of stored runs, down to the order of their keys."""


class ToolkitTool(FunctionToolSpec):
    """Its definition depends on the run that asks, because a program may make it before any run is known."""

    folder: Path | None = None
    """Where it works."""

    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        self._given: dict[str, Any] = {}
        super().__init__(*arguments, **keywords)
        self._today, self._given = (self._given["description"], self._given["parameters"]), {}
        self._earlier = _BEFORE_FORMAT_3.get(self.tool_name, self._today)

    @property
    def tool_description(self) -> str:
        return str(self._given.get("description", self._ours[0]))

    @tool_description.setter
    def tool_description(self, description: str) -> None:
        self._given["description"] = description

    @property
    def tool_parameters(self) -> dict[str, Any]:
        parameters: dict[str, Any] = self._given.get("parameters", self._ours[1])
        return parameters

    @tool_parameters.setter
    def tool_parameters(self, parameters: dict[str, Any]) -> None:
        self._given["parameters"] = parameters

    @property
    def _ours(self) -> tuple[str, dict[str, Any]]:
        return self._earlier if began_before(3) else self._today

    def fingerprinted(self) -> tuple[Any, ...]:
        """Since format 3, only what a program has worded itself."""
        return super().fingerprinted() if began_before(3) else (self.tool_name, dict(self._given))
