"""Phases: stretches of a run with their own goal, fields and disclosures."""

from __future__ import annotations

import copy
from collections.abc import AsyncIterator, Iterable, Mapping
from contextlib import asynccontextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from pydantic import ValidationError

from amph_tui.context.context import layered, plain_fields, require_field, saved_fields
from amph_tui.context.exposure import LayeredExposure
from amph_tui.formats.values import explain, suggest
from amph_tui.protocol import events as ev
from amph_tui.runtime.failures import RunError
from amph_tui.runtime.mirror import typed_value

if TYPE_CHECKING:
    from amph_tui.engine.mind import Mind


@dataclass(eq=False)
class Phase:
    number: int
    goal: str
    saved: dict[str, Any]
    """The values that come back on exit."""
    disclosed: list[tuple[LayeredExposure[Any], dict[int, str]]]


_entered: ContextVar[tuple[Phase, ...]] = ContextVar("phases", default=())


@asynccontextmanager
async def in_phase(
    mind: Mind, fields: dict[str, Any], keep_revealed: Mapping[str, Iterable[int]] | None = None, isolate: bool = False
) -> AsyncIterator[None]:
    seam, context, outer = mind.seam, mind.context, _entered.get()
    values, kept = _checked(mind, fields), _checked_keeps(mind, keep_revealed or {})
    if mind.phases and mind.phases[-1] not in outer:
        raise RunError(
            f"A phase cannot begin while another task is in the phase {mind.phases[-1].goal!r} of the same context: "
            "their fields would mix. Run them one after the other, or give each task an agent of its own."
        )
    names = list(dict.fromkeys([*values, *(plain_fields(type(context)) if isolate else ())]))
    seam.sync()
    entered = await seam.tell(
        "enter",
        lambda: ev.PhaseEntered(
            phase=len(seam.state.phases) + 1,
            parent=outer[-1].number if outer else None,
            context=mind.number,
            goal=str(values.get("goal", context.goal)),
            overrides=names,
        ),
    )
    copied = saved_fields(context) if isolate else {}
    saved = {
        name: copy.deepcopy(getattr(context, name)) if name in copied else getattr(context, name) for name in names
    }
    disclosed = [(exposure, dict(exposure._disclosed)) for exposure in layered(context).values()]
    phase = Phase(entered.phase, entered.goal, saved, disclosed)
    mind.phases.append(phase)
    _entered.set((*outer, phase))
    failed = True
    try:
        for name, exposure in layered(context).items():
            exposure._revealed = {i: text for i, text in exposure._disclosed.items() if i in kept.get(name, ())}
        for name, value in values.items():
            setattr(context, name, value)
        seam.sync()
        yield
        failed = False
    finally:
        _entered.set(outer)
        await _leave(mind, phase, failed)


async def _leave(mind: Mind, phase: Phase, failed: bool) -> None:
    seam = mind.seam
    try:
        if not seam.ending:
            seam.sync()
            goal = str(mind.context.goal)
            await seam.tell(
                "abandon" if failed else "leave", lambda: ev.PhaseExited(phase=phase.number, goal=goal, error=failed)
            )
    finally:
        while phase in mind.phases:  # a task may have left a phase open inside this one
            closed = mind.phases.pop()
            for name, value in closed.saved.items():
                setattr(mind.context, name, value)
            for exposure, disclosed in closed.disclosed:
                exposure._revealed = disclosed
    seam.sync()


def _checked(mind: Mind, fields: dict[str, Any]) -> dict[str, Any]:
    for name in fields:
        require_field(type(mind.context), name)
    try:
        return {name: typed_value(mind.context, name, value) for name, value in fields.items()}
    except ValidationError as error:
        raise ValueError(f"snapshot(): {explain(error)}") from None


def _checked_keeps(mind: Mind, keep_revealed: Mapping[str, Iterable[int]]) -> dict[str, set[int]]:
    known = layered(mind.context)
    for name in keep_revealed:
        if name not in known:
            raise ValueError(f"keep_revealed: {name!r} is not a layered field.{suggest(name, known)}")
    return {name: set(indexes) for name, indexes in keep_revealed.items()}
