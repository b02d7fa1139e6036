"""Naming the places in an agent's code, so that each process that runs it finds the same ones.

A place is `LANE/UNIT.CYCLE.KINDn`: the nth operation of that kind, in that cycle of that unit, in that task's lane.
The ith call of a group adds `#i`. The lane of the code inside a tool is the tool's place followed by `>`.
"""

from __future__ import annotations

import asyncio
import contextvars
import re
from collections import Counter
from typing import Any


class Lane:
    """One asyncio task's name, and its counts of units, operations and child tasks."""

    def __init__(self, name: str = "") -> None:
        self.name = name
        self.task: asyncio.Task[Any] | None = None
        self._units = 0
        self._cycle = "0.0"
        self._operations: Counter[str] = Counter()
        self._children: Counter[str] = Counter()

    def begin_unit(self) -> int:
        self._units += 1
        self.begin_cycle(self._units, 0)
        return self._units

    def begin_cycle(self, unit: int, cycle: int) -> None:
        self._cycle = f"{unit}.{cycle}"
        self._operations.clear()

    def next_place(self, kind: str) -> str:
        nth = self._operations[kind]
        self._operations[kind] = nth + 1
        return f"{self.name}/{self._cycle}.{kind}{nth or ''}"

    def spawn(self, coroutine: Any) -> Lane:
        # Counted by the coroutine's name, so that the tasks a library starts do not renumber the agent's own.
        name = re.sub(r"\W", "", getattr(coroutine, "__name__", "task"))
        self._children[name] += 1
        return Lane(f"{self.name}/{name}-{self._children[name]}")

    def has_yet_to_spawn(self, other: str) -> bool:
        """Whether the lane of that name comes from a task that this one has not created yet."""
        if not other.startswith(self.name + "/"):
            return False
        name, _, number = other[len(self.name) + 1 :].partition("/")[0].rpartition("-")
        return number.isdecimal() and int(number) > self._children[name]


lane: contextvars.ContextVar[Lane | None] = contextvars.ContextVar("lane", default=None)


def current_lane() -> Lane:
    found, task = lane.get(), asyncio.current_task()
    if found is None or task is None:
        raise RuntimeError("This only works inside a run: call it from `on_agent`, a hook or a tool.")
    if found.task not in (None, task):
        found = found.spawn(task.get_coro())
        lane.set(found)
    found.task = task
    return found


def name_tasks_on_creation(loop: asyncio.AbstractEventLoop) -> None:
    """Without this, tasks get their lanes in the order in which they first reach the seam, which can vary."""
    if loop.get_task_factory() is None:
        loop.set_task_factory(_create_task)


def _create_task(loop: asyncio.AbstractEventLoop, coro: Any, /, **options: Any) -> asyncio.Task[Any]:
    if options.get("context") is None and (parent := lane.get()) is not None:
        options["context"] = contextvars.copy_context()
        options["context"].run(lane.set, parent.spawn(coro))
    return asyncio.Task(coro, loop=loop, **options)


def current_tape() -> str:
    return tape_of(current_lane().name)


def tape_of(place: str) -> str:
    """The tape that this place is on: that of the call that it is inside of, or "" for the agent's own code."""
    return place[: place.rfind(">") + 1]


def calls_around(place: str) -> list[str]:
    """The places of the calls that this place is inside of, outermost first."""
    return [place[:at] for at, mark in enumerate(place) if mark == ">"]


def is_call(place: str) -> bool:
    return "#" in place.rpartition("/")[2]
