"""Resolve a `local` model name to its file. This module uses no network and imports nothing slow."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from amph_tui.models.base import ModelError
from amph_tui.models.local.built_in import BUILT_IN, DEFAULT_REPO, EARLIER_REPO, pinned_repo

DEFAULT_WINDOW = 8192
INSTALL_HINT = 'run `pip install ".[local]"` in a checkout of amph-tui, or `pip install "amph-tui[local] @ git+URL"`'

_EXTRA = ("xllamacpp", "huggingface_hub", "gguf", "ml_dtypes", "numpy", "safetensors")
_SIZES = {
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
    size_text: str
    """What is known of its size without asking the hub."""
    folder: Path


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
    return Download(source.repo, _size_text(source), models_folder())


def local_repo() -> str:
    """What `local` is. Someone who has the earlier model keeps it until they download the newer one."""
    has_earlier_only = os.path.isfile(_path_of(EARLIER_REPO)) and not os.path.isfile(_path_of(DEFAULT_REPO))
    return pinned_repo.get() or (EARLIER_REPO if has_earlier_only else DEFAULT_REPO)


def models_folder() -> Path:
    if folder := os.environ.get("AMPH_MODELS_DIR"):
        return Path(folder).expanduser().absolute()
    if home := os.environ.get("AMPH_HOME"):
        return Path(home).expanduser().absolute() / "models"
    from platformdirs import user_cache_path

    return user_cache_path("amph-tui", appauthor=False) / "models"


def locate(name: str) -> Source:
    target = local_repo() if name == "local" else name.removeprefix("local:").strip()
    path, parts = Path(os.path.expanduser(target)), target.split("/")
    is_gguf, on_hub = target.lower().endswith(".gguf"), _HUB_NAME.fullmatch(target)
    if is_gguf and os.path.isfile(path):
        return Source(path.absolute())
    if on_hub and is_gguf and len(parts) > 2:
        return Source(models_folder().joinpath(*parts), "/".join(parts[:2]), "/".join(parts[2:]))
    if on_hub and not is_gguf and len(parts) == 2:
        return Source(_path_of(target), target)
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


def _path_of(repo: str) -> Path:
    return models_folder() / f"{repo}.gguf"


def _size_text(source: Source) -> str:
    if not source.file and (known := BUILT_IN.get(source.repo or "")):
        return f"{known.ready_size / 1e9:.1f} to {format_size(known.weights_size)}"
    size = None if source.file else _SIZES.get(source.repo or "")
    return format_size(size) if size else "a file of unknown size"
