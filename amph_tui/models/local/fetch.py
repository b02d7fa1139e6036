"""Download or convert a model's GGUF file, and move it into place atomically."""

from __future__ import annotations

import json
import os
import re
import shutil
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock, Timeout

from amph_tui.models.base import ModelError
from amph_tui.models.local.built_in import BUILT_IN
from amph_tui.models.local.hub import HubFile, Progress, already_cached, require_space
from amph_tui.models.local.source import Source

_WEIGHTS, _INDEX = "model.safetensors", "model.safetensors.index.json"


def fetch(source: Source, progress: Progress) -> None:
    path = source.path
    scratch, lock = path.with_name(f"{path.name}.partial"), FileLock(path.with_name(f"{path.name}.lock"))
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            lock.acquire(blocking=False)
        except Timeout:
            progress(f"Waiting for another process that is downloading {source.repo}", None)
            lock.acquire()
        if not path.is_file():
            scratch.mkdir(exist_ok=True)
            with (made := _make(source, scratch, progress)).open("rb+") as file:
                os.fsync(file.fileno())
            made.replace(path)
        shutil.rmtree(scratch, ignore_errors=True)
    except OSError as error:
        raise ModelError(
            f"Cannot save the model in {path.parent} ({error.strerror or error}): make room, or set AMPH_MODELS_DIR.",
            "setup",
        ) from error
    finally:
        lock.release()


def _make(source: Source, scratch: Path, progress: Progress) -> Path:
    assert source.repo is not None
    progress(f"Looking up {source.repo}", None)
    if source.file:
        return HubFile.find(source.repo, source.file).download(scratch, progress)
    if known := BUILT_IN.get(source.repo):
        try:
            return HubFile.find(known.ready_repo, known.ready_file).download(scratch, progress)
        except ModelError as error:
            if error.kind != "unknown_model":
                raise
    return _convert(source.repo, scratch, progress)


def _convert(repo: str, scratch: Path, progress: Progress) -> Path:
    from amph_tui.models.local import convert

    def get(name: str) -> Path:
        if not (scratch / name).is_file():
            if cached := already_cached(repo, name):
                shutil.copyfile(cached, scratch / "copy")
                (scratch / "copy").replace(scratch / name)
            else:
                HubFile.find(repo, name).download(scratch, progress).replace(scratch / name)
        return scratch / name

    # Get the small files first, so that a model that cannot be converted costs no large download.
    try:
        family = convert.family_of(repo, get("config.json"), get("tokenizer.json"))
    except ModelError as error:
        if error.kind == "unknown_model":
            raise ModelError(f"{error} For a GGUF repository, write local:{repo}/FILE.gguf.", error.kind) from error
        raise
    get("tokenizer_config.json")
    names = _weight_files(repo, get)
    have = {name: already_cached(repo, name) or scratch / name for name in names}
    missing = [HubFile.find(repo, name) for name, path in have.items() if not path.is_file()]
    total = sum(file.size for file in missing) + sum(path.stat().st_size for path in have.values() if path.is_file())
    out = scratch / "converted.gguf"
    out.unlink(missing_ok=True)
    require_space(scratch, sum(file.remaining(scratch) for file in missing) + int(total * family.size_ratio))
    for file in missing:
        part = f" (part {names.index(file.name) + 1} of {len(names)})" if len(names) > 1 else ""
        file.download(scratch, progress, part).replace(have[file.name])
    convert.to_gguf(repo, family, scratch, list(have.values()), out, progress)
    return out


def _weight_files(repo: str, get: Callable[[str], Path]) -> list[str]:
    """A large model's weights are in several files, which an index lists."""
    try:
        index = None if already_cached(repo, _WEIGHTS) else get(_INDEX)
    except ModelError as error:
        if error.kind != "unknown_model":
            raise
        index = None
    names = sorted(set(json.loads(index.read_bytes())["weight_map"].values())) if index else [_WEIGHTS]
    if not all(re.fullmatch(r"[\w.-]+\.safetensors", name) for name in names):
        raise ModelError(f"The index of {repo} lists files that are not its weights: name a GGUF file.", "setup")
    return names
