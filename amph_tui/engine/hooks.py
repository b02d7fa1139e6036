"""Telling the user's hooks from our defaults, and calling them whether they are sync or async."""

import inspect
from typing import Any, Final, TypeVar

F = TypeVar("F")


class _Delegate:
    def __repr__(self) -> str:
        return "_DELEGATE"


_DELEGATE: Final = _Delegate()
"""What a worker's hook returns to pass the decision on to the agent's hook."""


def default_hook(function: F) -> F:
    function.__default_hook__ = True  # type: ignore[attr-defined]
    return function


def overrides(owner: object, hook: str) -> bool:
    return not getattr(getattr(owner, hook), "__default_hook__", False)


async def awaited(value: Any) -> Any:
    return await value if inspect.isawaitable(value) else value
