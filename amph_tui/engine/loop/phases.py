"""Phases: stretches of a run with their own goal, fields and disclosures."""

from __future__ import annotations

import copy
from collections.abc import AsyncIterator, Iterable, Mapping
from contextlib import asynccontextmanager
from contextvars import ContextVar
from typing import Any

from pydantic import ValidationError

from amph_tui.context.context import HISTORY, layered, plain_fields, require_field, saved_fields, typed_value
from amph_tui.context.exposure import disclosed_indexes, set_disclosed
from amph_tui.engine.loop.agent_run import AgentRun, Phase
from amph_tui.formats.values import explain, suggest
from amph_tui.protocol import events as ev
from amph_tui.protocol.stored_names import PlaceKind
from amph_tui.runtime.failures import RunError

_entered: ContextVar[tuple[Phase, ...]] = ContextVar("phases", default=())


@asynccontextmanager
async def in_phase(
    run: AgentRun,
    fields: dict[str, Any],
    keep_revealed: Mapping[str, Iterable[int]] | None = None,
    isolate: bool = False,
) -> AsyncIterator[None]:
    seam, context, outer = run.seam, run.context, _entered.get()
    values, kept = _checked(run, fields), _checked_keeps(run, keep_revealed or {})
    if run.phases and run.phases[-1] not in outer:
        raise RunError(
            f"A phase cannot begin while another task is in the phase {run.phases[-1].goal!r} of the same context: "
            "their fields would mix. Run them one after the other, or give each task an agent of its own."
        )
    names = list(dict.fromkeys([*values, *(plain_fields(type(context)) if isolate else ())]))
    seam.sync()
    entered = await seam.record_or_replay(
        PlaceKind.ENTER_PHASE,
        lambda: ev.PhaseEntered(
            phase=len(seam.state.phases) + 1,
            parent=outer[-1].number if outer else None,
            context=run.number,
            goal=str(values.get("goal", context.goal)),
            overrides=names,
        ),
    )
    copied = saved_fields(context) if isolate else {}
    saved = {
        name: copy.deepcopy(getattr(context, name)) if name in copied else getattr(context, name) for name in names
    }
    disclosed = [(exposure, list(disclosed_indexes(exposure))) for exposure in layered(context).values()]
    phase = Phase(entered.phase, entered.goal, saved, disclosed)
    run.phases.append(phase)
    run.scope = object()
    _entered.set((*outer, phase))
    failed = True
    try:
        for name, exposure in layered(context).items():
            set_disclosed(exposure, [i for i in disclosed_indexes(exposure) if i in kept.get(name, ())])
        for name, value in values.items():
            setattr(context, name, value)
        if HISTORY in values:
            run.histories.recall(run.history, run.number, phase.number)
        seam.sync()
        yield
        failed = False
    finally:
        _entered.set(outer)
        await _leave(run, phase, failed)


async def _leave(run: AgentRun, phase: Phase, failed: bool) -> None:
    seam = run.seam
    try:
        if not seam.halting:
            seam.sync()
            goal = str(run.context.goal)
            kind = PlaceKind.FAIL_PHASE if failed else PlaceKind.LEAVE_PHASE
            await seam.record_or_replay(kind, lambda: ev.PhaseExited(phase=phase.number, goal=goal, error=failed))
    finally:
        while phase in run.phases:  # a task may have left a phase open inside this one
            closed, run.scope = run.phases.pop(), object()
            if closed.saved.get(HISTORY, run.history) is not run.history:
                run.transcripts.pop(run.histories.of(run.history), None)
            for name, value in closed.saved.items():
                setattr(run.context, name, value)
            for exposure, disclosed in closed.disclosed:
                set_disclosed(exposure, disclosed)
    seam.sync()


def _checked(run: AgentRun, fields: dict[str, Any]) -> dict[str, Any]:
    for name in fields:
        require_field(type(run.context), name)
    try:
        return {name: typed_value(run.context, name, value) for name, value in fields.items()}
    except ValidationError as error:
        raise ValueError(f"snapshot(): {explain(error)}") from None


def _checked_keeps(run: AgentRun, keep_revealed: Mapping[str, Iterable[int]]) -> dict[str, set[int]]:
    known = layered(run.context)
    for name in keep_revealed:
        if name not in known:
            raise ValueError(f"keep_revealed: {name!r} is not a layered field.{suggest(name, known)}")
    return {name: set(indexes) for name, indexes in keep_revealed.items()}
