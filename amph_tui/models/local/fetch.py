"""Download or convert a model's GGUF file, and move it into place atomically."""

from __future__ import annotations

import os
import shutil
from pathlib import Path

from filelock import FileLock, Timeout

from amph_tui.models.base import ModelError
from amph_tui.models.local.hub import HubFile, Progress, already_cached, require_space
from amph_tui.models.local.source import DEFAULT_GGUF, DEFAULT_REPO, Source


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
    if source.repo == DEFAULT_REPO:
        try:
            return HubFile.find(*DEFAULT_GGUF).download(scratch, progress)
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
        convert.check(repo, get("config.json"), get("tokenizer.json"))
    except ModelError as error:
        if error.kind == "unknown_model":
            raise ModelError(f"{error} For a GGUF repository, write local:{repo}/FILE.gguf.", error.kind) from error
        raise
    get("tokenizer_config.json")
    weights = already_cached(repo, "model.safetensors") or get("model.safetensors")
    out = scratch / "converted.gguf"
    out.unlink(missing_ok=True)
    require_space(scratch, int(weights.stat().st_size * 0.55))
    convert.to_gguf(repo, scratch, weights, out, progress)
    return out
