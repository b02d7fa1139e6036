"""Resolve a `local` model name to its file. This module uses no network and imports nothing slow."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from amph_tui.models.base import ModelError

DEFAULT_REPO = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
DEFAULT_GGUF = (f"{DEFAULT_REPO}-GGUF", "smollm2-1.7b-instruct-q4_k_m.gguf")
INSTALL_HINT = 'run `pip install ".[local]"` in a checkout of amph-tui, or `pip install "amph-tui[local] @ git+URL"`'

_EXTRA = ("xllamacpp", "huggingface_hub", "filelock", "gguf", "ml_dtypes", "numpy", "safetensors")
_SIZES = {
    DEFAULT_REPO: 3_420_000_000,
    "HuggingFaceTB/SmolLM2-360M-Instruct": 724_000_000,
    "HuggingFaceTB/SmolLM2-135M-Instruct": 269_000_000,
}
_HUB_NAME = re.compile(r"\w[\w.+-]*(/\w[\w.+-]*)+", re.ASCII)


@dataclass(frozen=True)
class Source:
    path: Path
    """The GGUF file to serve. It exists only once it is complete."""
    repo: str | None = None
    file: str | None = None
    """A GGUF file in `repo`. Without one, the repository's safetensors are converted."""


@dataclass(frozen=True)
class Download:
    repo: str
    size: int | None
    """The approximate size in bytes, as an upper bound, if it is known without asking the hub."""
    folder: Path

    @property
    def size_text(self) -> str:
        return f"up to {format_size(self.size)}" if self.size else "a file of unknown size"


def is_local(name: str) -> bool:
    return name == "local" or name.startswith("local:")


def local_available() -> bool:
    """Whether the `local` extra is installed."""
    return all(find_spec(module) for module in _EXTRA)


def pending_download(name: str) -> Download | None:
    """What the first use of this model would download. An invalid name gives None, and fails on first use."""
    if not is_local(name := name.strip()):
        return None
    try:
        source = locate(name)
    except ModelError:
        return None
    if source.repo is None or os.path.isfile(source.path):
        return None
    return Download(source.repo, None if source.file else _SIZES.get(source.repo), models_folder())


def models_folder() -> Path:
    if folder := os.environ.get("AMPH_MODELS_DIR"):
        return Path(folder).expanduser().absolute()
    if home := os.environ.get("AMPH_HOME"):
        return Path(home).expanduser().absolute() / "models"
    from platformdirs import user_cache_path

    return user_cache_path("amph-tui", appauthor=False) / "models"


def locate(name: str) -> Source:
    target = DEFAULT_REPO if name == "local" else name.removeprefix("local:").strip()
    path, parts = Path(os.path.expanduser(target)), target.split("/")
    is_gguf, on_hub = target.lower().endswith(".gguf"), _HUB_NAME.fullmatch(target)
    if is_gguf and os.path.isfile(path):
        return Source(path.absolute())
    if on_hub and is_gguf and len(parts) > 2:
        return Source(models_folder().joinpath(*parts), "/".join(parts[:2]), "/".join(parts[2:]))
    if on_hub and not is_gguf and len(parts) == 2:
        return Source(models_folder() / parts[0] / f"{parts[1]}.gguf", target)
    if is_gguf:
        raise ModelError(
            f"There is no file {path.absolute()}: correct the path, or write local:OWNER/REPO/FILE.gguf.",
            "unknown_model",
        )
    raise ModelError(
        f"{name!r} names no model: write local, local:PATH.gguf, local:OWNER/REPO/FILE.gguf or local:OWNER/REPO.",
        "unknown_model",
    )


def format_size(size: int) -> str:
    return f"{size / 1e9:.1f} GB" if size >= 1e9 else f"{size / 1e6:.0f} MB"
