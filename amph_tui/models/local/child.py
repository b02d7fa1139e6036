"""The child process. It reads its config, downloads the model if needed, serves it, and exits with the parent."""

from __future__ import annotations

import json
import os
import re
import sys
import threading
import time
from pathlib import Path
from typing import Any

import psutil

from amph_tui.models.base import ModelError
from amph_tui.models.local.source import Source

_SMOLLM3_TEMPLATE = Path(__file__).with_name("smollm3.jinja")


def main() -> None:
    config = json.loads(sys.stdin.buffer.read())
    # Only status messages go to the parent. Whatever llama.cpp prints goes to the log.
    channel = os.fdopen(os.dup(1), "w", encoding="utf-8")
    os.dup2(2, 1)
    threading.Thread(target=_exit_with_parent, args=(psutil.Process(config["parent"]),), daemon=True).start()

    def report(**status: object) -> None:
        print(json.dumps(status), file=channel, flush=True)

    def progress(message: str, fraction: float | None) -> None:
        report(progress=message, fraction=fraction)

    source = Source(Path(config["path"]), config["repo"], config["file"])
    try:
        if not source.path.is_file():
            from amph_tui.models.local.fetch import fetch

            fetch(source, progress)
        progress(f"Loading {source.path.stem}", None)
        server = _serve(source.path, config["window"], config["key"], config["log"])
    except ModelError as error:
        report(error=str(error), kind=error.kind)
        os._exit(1)
    report(address=server.listening_address)
    threading.Event().wait()


def _exit_with_parent(parent: psutil.Process) -> None:
    try:
        while parent.is_running() and parent.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.5)
    finally:
        os._exit(0)


def _serve(path: Path, window: int, key: str, log: str) -> Any:
    with path.open("rb") as file:
        if not (header := file.read(128)).startswith(b"GGUF"):
            raise ModelError(f"{path} is not a GGUF model: download it again, or choose another file.", "setup")
    # Threads that spin while they wait are several times slower as soon as anything else wants a core.
    os.environ.setdefault("OMP_WAIT_POLICY", "passive")
    import xllamacpp  # type: ignore[import-untyped]

    settings = xllamacpp.CommonParams()
    settings.model.path = str(path)
    if re.search(rb"general\.architecture.{12}smollm3", header, re.DOTALL):
        settings.chat_template = _SMOLLM3_TEMPLATE.read_text(encoding="utf-8")
    settings.use_jinja = True
    settings.api_keys = [key]
    settings.ui = False
    settings.endpoint_slots = False
    settings.n_ctx = window
    settings.n_parallel = 1
    settings.warmup = False
    settings.cache_prompt = True
    settings.cache_ram_mib = 2048  # keeps earlier prompts, so that a summary call does not evict the cached prefix
    settings.n_batch = settings.n_ubatch = 256  # a cancelled call is noticed only after this many tokens
    settings.cpuparams.n_threads = settings.cpuparams_batch.n_threads = _cores()
    kinds = xllamacpp.ggml_backend_dev_type
    gpus = (kinds.GGML_BACKEND_DEVICE_TYPE_GPU, kinds.GGML_BACKEND_DEVICE_TYPE_IGPU)
    if not any(device["type"] in gpus for device in xllamacpp.get_device_info()):
        # On a CPU, flash attention reads a long prompt no faster and generates more slowly after one.
        settings.flash_attn_type = xllamacpp.llama_flash_attn_type.LLAMA_FLASH_ATTN_TYPE_DISABLED
    try:
        return xllamacpp.Server(settings)
    except RuntimeError:
        raise ModelError(
            f"llama.cpp could not load {path}: it may be damaged (delete it) or too big for memory; see {log}.", "setup"
        ) from None


def _cores() -> int:
    """The physical cores that this process may use. More threads than that only wait for each other."""
    cores = psutil.cpu_count(logical=False) or os.cpu_count() or 1
    return min(cores, len(os.sched_getaffinity(0))) if hasattr(os, "sched_getaffinity") else cores
