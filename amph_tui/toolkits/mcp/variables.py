"""The variables in an MCP file, in the spellings of the clients that write such files."""

import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from amph_tui.formats.redaction import is_secret_name

_VARIABLE = re.compile(
    r"\$\{(?:env:)?(?P<name>[A-Za-z_]\w*|/)(?::-(?P<default>(?:[^{}]|\{[^{}]*\})*))?\}"
    r"|\$\{input:(?P<input>[^{}]+)\}"
    r"|\{env:(?P<opencode>[A-Za-z_]\w*)\}"
    r"|(?P<unsupported>\$\{(?:command|config|workspaceFolder):[^{}]*\}|\$?\{file:[^{}]*\})"
)
_ANY_VARIABLE = re.compile(r"\$\{\{? *[\w.:-]+ *\}\}?")


@dataclass(frozen=True)
class Input:
    """An entry of VS Code's `inputs`, for which that editor would ask."""

    default: str | None = None
    is_password: bool = False


@dataclass(frozen=True)
class Variables:
    workspace: Path = Path()
    inputs: Mapping[str, Input] = field(default_factory=dict)

    def filled(self, text: str) -> str:
        """Raises `LookupError` for a variable that has no value."""
        return _VARIABLE.sub(self._value, text)

    def secrets_in(self, text: str, *, is_private: bool) -> Iterator[str]:
        """The values of all the user's variables in a private text, and in any other of those that look like keys."""
        for found in _VARIABLE.finditer(text):
            key = found["input"]
            name = _variable_for(key) if key else found["name"] or found["opencode"]
            asked = self.inputs.get(key, Input())
            if name and name not in self._built_in() and (is_private or asked.is_password or is_secret_name(name)):
                yield os.environ.get(name) or found["default"] or asked.default or ""

    def _value(self, found: re.Match[str]) -> str:
        if found["unsupported"]:
            raise LookupError(f"{found[0]} is not supported; write its value, or use ${{NAME}} for a variable")
        if key := found["input"]:
            value = os.environ.get(_variable_for(key), self.inputs.get(key, Input()).default)
            if value is None:
                raise LookupError(f"{found[0]} has no value; set the variable {_variable_for(key)}")
            return value
        name, default = found["name"] or found["opencode"], found["default"]
        if value := self._built_in().get(name) or os.environ.get(name):
            return value
        if default is None and name not in os.environ:
            raise LookupError(f"the variable {name} is not set; set it, or write ${{{name}:-default}}")
        return self.filled(default or "")

    def _built_in(self) -> dict[str, str]:
        workspace = os.path.abspath(self.workspace)
        return {
            **dict.fromkeys(("workspaceFolder", "workspaceRoot", "cwd"), workspace),
            **dict.fromkeys(("workspaceFolderBasename", "workspaceRootFolderName"), os.path.basename(workspace)),
            **dict.fromkeys(("pathSeparator", "/"), os.sep),
            "userHome": os.path.expanduser("~"),
        }


def unknown_variables(text: str) -> list[str]:
    """What looks like a variable but is none of ours. It is passed on, since it may be meant for a shell."""
    return _ANY_VARIABLE.findall(_VARIABLE.sub("", text))


def _variable_for(key: str) -> str:
    """The prefix keeps `${input:api-key}` from taking the model's own `API_KEY`."""
    return "AMPH_INPUT_" + re.sub(r"[^A-Z0-9]", "_", key.strip().upper())
