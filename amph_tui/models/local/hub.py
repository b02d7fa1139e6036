"""Resumable downloads from the Hugging Face hub. The hub's own client restarts an interrupted download from zero."""

from __future__ import annotations

import hashlib
import re
import shutil
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import httpx
from huggingface_hub import constants, get_hf_file_metadata, hf_hub_url, try_to_load_from_cache
from huggingface_hub.utils import build_hf_headers  # type: ignore[attr-defined]

from amph_tui.models.base import ModelError
from amph_tui.models.local.source import format_size

Progress = Callable[[str, float | None], None]

_TRIES_WITHOUT_PROGRESS = 3
_MIN_BYTES_FOR_PROGRESS = 5_000_000


@dataclass(frozen=True)
class HubFile:
    repo: str
    name: str
    size: int
    etag: str

    @classmethod
    def find(cls, repo: str, name: str) -> HubFile:
        try:
            found = get_hf_file_metadata(hf_hub_url(repo, name))
        except Exception as error:  # the client's own errors, or those of whichever HTTP library it has
            raise _hub_error(repo, name, getattr(getattr(error, "response", None), "status_code", None)) from error
        if not found.size or not found.etag:
            raise _hub_error(repo, name, None)
        return cls(repo, name, found.size, found.etag)

    def remaining(self, folder: Path) -> int:
        part = self._part_in(folder)
        return max(0, self.size - (part.stat().st_size if part.exists() else 0))

    def download(self, folder: Path, progress: Progress, which: str = "") -> Path:
        """Download the file into `folder` and verify it, resuming from what an earlier attempt left there."""
        part = self._part_in(folder)
        part.touch()
        if part.stat().st_size > self.size:
            part.write_bytes(b"")
        require_space(folder, self.remaining(folder))
        failures = furthest = 0
        while (before := part.stat().st_size) < self.size:
            furthest = max(furthest, before)
            try:
                self._append_to(part, progress, which)
            except httpx.HTTPError as error:
                print(f"Downloading {self.name} broke off: {type(error).__name__}", flush=True)
            failures = 0 if part.stat().st_size > furthest else failures + 1
            if failures == _TRIES_WITHOUT_PROGRESS:
                raise ModelError(
                    f"The download of {self.repo} broke off at {format_size(before)} of {format_size(self.size)}: "
                    "check your network and try again, and it will go on from there.",
                    "setup",
                )
            time.sleep(failures / 2)
        self._check(part, progress)
        return part

    def _part_in(self, folder: Path) -> Path:
        """The partial file is named after its version, so that parts of two versions are never joined."""
        return folder / f"{hashlib.sha256(self.etag.encode()).hexdigest()[:16]}.part"

    def _append_to(self, part: Path, progress: Progress, which: str) -> None:
        have, reported_at = part.stat().st_size, 0.0
        headers = build_hf_headers() | {"Accept-Encoding": "identity"} | ({"Range": f"bytes={have}-"} if have else {})
        url, timeout = hf_hub_url(self.repo, self.name), max(constants.HF_HUB_DOWNLOAD_TIMEOUT, 30)
        # httpx drops the token when a redirect leaves the hub.
        with httpx.stream("GET", url, headers=headers, follow_redirects=True, timeout=timeout) as response:
            if response.status_code in (401, 403, 404):
                raise _hub_error(self.repo, self.name, response.status_code)
            response.raise_for_status()
            have = have if response.status_code == 206 else 0
            with part.open("ab" if have else "wb") as file:
                for piece in response.iter_bytes():
                    have += file.write(piece)
                    if self.size > _MIN_BYTES_FOR_PROGRESS and time.monotonic() - reported_at > 0.25:
                        reported_at, sizes = time.monotonic(), f"{format_size(have)} of {format_size(self.size)}"
                        progress(f"Downloading {self.repo}{which}: {sizes}", min(have / self.size, 1.0))

    def _check(self, part: Path, progress: Progress) -> None:
        whole = part.stat().st_size == self.size
        if whole and re.fullmatch(r"[0-9a-f]{64}", self.etag):  # a large file's tag is its SHA-256
            progress(f"Checking {self.repo}", None)
            with part.open("rb") as file:
                whole = hashlib.file_digest(file, "sha256").hexdigest() == self.etag
        if not whole:
            part.unlink()
            raise ModelError(f"{self.name} from {self.repo} arrived damaged, and was deleted: try again.", "setup")


def already_cached(repo: str, name: str) -> Path | None:
    """The file, if another program has put it in the hub's own cache."""
    found = try_to_load_from_cache(repo, name)
    return Path(found) if isinstance(found, str) else None


def require_space(folder: Path, size: int) -> None:
    if (free := shutil.disk_usage(folder).free) < size:
        raise ModelError(
            f"The model needs {format_size(size)} more in {folder.parent}, which has {format_size(free)} free: "
            "make room, or set AMPH_MODELS_DIR.",
            "setup",
        )


def _hub_error(repo: str, name: str, status: int | None) -> ModelError:
    if status in (401, 403, 404):
        return ModelError(
            f"The hub does not serve {name} from {repo} ({status}): check the name, or set HF_TOKEN if it is gated.",
            "unknown_model",
        )
    cause = f"answered {status}" if status else "cannot be reached"
    if constants.HF_HUB_OFFLINE:
        cause = "is switched off by HF_HUB_OFFLINE"
    return ModelError(
        f"{repo} must be downloaded, but the Hugging Face hub {cause}: try again online, or use local:PATH.gguf.",
        "setup",
    )
