"""Calling the user's hooks, sync or async."""

import inspect
from typing import Any, Final, TypeVar

from amph_tui.runtime.seam import current_seam

F = TypeVar("F")


class _Delegate:
    def __repr__(self) -> str:
        return "_DELEGATE"


_DELEGATE: Final = _Delegate()
"""What a worker's hook returns to leave the matter to the agent's."""


def default_hook(function: F) -> F:
    function.__default_hook__ = True  # type: ignore[attr-defined]
    return function


def overrides(owner: object, hook: str) -> bool:
    return not getattr(getattr(owner, hook), "__default_hook__", False)


async def settled(value: Any) -> Any:
    return await value if inspect.isawaitable(value) else value


async def worker_then_agent(worker: object, agent: object, hook: str, *arguments: Any) -> Any:
    """The worker's answer, unless it delegates; then the agent's. None if neither has one."""
    for owner in (worker, agent):
        if overrides(owner, hook) and (seam := current_seam()):
            seam.flush()  # the hook may block the loop
        answer = await settled(getattr(owner, hook)(*arguments))
        if answer is not None and answer is not _DELEGATE:
            return answer
    return None
