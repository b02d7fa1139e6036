"""The models that the plain name `local` stands for."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple


class BuiltIn(NamedTuple):
    ready_repo: str
    ready_file: str
    """A GGUF file that needs no conversion."""
    ready_size: int
    weights_size: int
    """The size of the safetensors, which are converted where the hub does not serve the ready file."""


DEFAULT_REPO = "HuggingFaceTB/SmolLM3-3B"
EARLIER_REPO = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
"""What `local` was in release 0.1.0."""
BUILT_IN = {
    DEFAULT_REPO: BuiltIn("ggml-org/SmolLM3-3B-GGUF", "SmolLM3-Q4_K_M.gguf", 1_920_000_000, 6_170_000_000),
    EARLIER_REPO: BuiltIn(f"{EARLIER_REPO}-GGUF", "smollm2-1.7b-instruct-q4_k_m.gguf", 1_060_000_000, 3_420_000_000),
}

pinned_repo: ContextVar[str | None] = ContextVar("pinned_repo", default=None)


@contextmanager
def local_is(repo: str) -> Iterator[None]:
    """A run keeps the model that it began with, wherever its code says `local`."""
    token = pinned_repo.set(repo)
    try:
        yield
    finally:
        pinned_repo.reset(token)
