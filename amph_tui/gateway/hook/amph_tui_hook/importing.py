"""Patching each framework as the program imports it. Until then, nothing else of the hook is loaded."""

from __future__ import annotations

import sys

PATCHES = {
    "dotenv.main": "patch_dotenv",
    "langchain_core.tools.base": "patch_langchain",
    "pydantic_ai.toolsets.combined": "patch_pydantic_ai",
    "pydantic_ai.tool_manager": "patch_pydantic_ai_manager",
    "agents.tool": "patch_agents_sdk",
    "agents.run_internal.turn_resolution": "patch_agents_sdk_handoffs",
}

TYPE_CHECKING = False  # importing `typing` would slow the start of every Python that the program runs
if TYPE_CHECKING:
    from typing import Any


class _Finder:
    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if name not in PATCHES:
            return None
        others = (finder for finder in sys.meta_path if finder is not self and hasattr(finder, "find_spec"))
        spec = next(filter(None, (finder.find_spec(name, path, target) for finder in others)), None)
        if spec and spec.loader:
            spec.loader = _Loader(spec.loader)  # type: ignore[assignment]
        return spec


class _Loader:
    def __init__(self, loader: Any) -> None:
        self._loader = loader

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: Any) -> None:
        from . import frameworks

        module.__loader__ = module.__spec__.loader = self._loader
        self._loader.exec_module(module)
        getattr(frameworks, PATCHES[module.__name__])(module)


def install() -> None:
    sys.meta_path.insert(0, _Finder())
