"""Think units: a worker, and how many cycles it gets."""

from __future__ import annotations

import functools
from collections.abc import Awaitable, Callable, Generator, Iterable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Self, get_args, overload

from amph_tui.engine.cycle import CycleEnd, run_cycle
from amph_tui.engine.hooks import settled
from amph_tui.engine.mind import Mind
from amph_tui.engine.modes import ErrorStrategy, OnRepeat
from amph_tui.engine.turn import Unit
from amph_tui.engine.worker import CognitiveWorker
from amph_tui.formats.values import suggest
from amph_tui.protocol import events as ev
from amph_tui.runtime.failures import as_runtime_error, headline
from amph_tui.runtime.replay.places import current_lane

if TYPE_CHECKING:
    from amph_tui.engine.agent import AmphibiousAutoma

Condition = Callable[[Any], bool | Awaitable[bool]]


@dataclass
class ThinkUnit:
    worker: CognitiveWorker
    condition: Condition | None = None
    max_attempts: int = 1
    tools: list[str] | None = None
    skills: list[str] | None = None
    on_error: ErrorStrategy = ErrorStrategy.RAISE
    max_retries: int = 0
    on_repeat: OnRepeat | None = None
    name: str = "unit"

    def __post_init__(self) -> None:
        if not isinstance(self.worker, CognitiveWorker):
            raise TypeError(
                f"A think unit takes a worker, such as CognitiveWorker.inline(prompt), not {self.worker!r}."
            )
        if self.max_attempts < 1 or self.max_retries < 0:
            raise ValueError("max_attempts is at least 1, and max_retries at least 0.")
        if self.on_repeat not in (None, *get_args(OnRepeat)):
            raise ValueError(f"on_repeat is one of {', '.join(get_args(OnRepeat))}, not {self.on_repeat!r}.")

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    @overload
    def __get__(self, agent: None, owner: type) -> Self: ...
    @overload
    def __get__(self, agent: AmphibiousAutoma[Any], owner: type) -> BoundUnit: ...
    def __get__(self, agent: AmphibiousAutoma[Any] | None, owner: type) -> Self | BoundUnit:
        return self if agent is None else BoundUnit(self, agent)


def think_unit(
    worker: CognitiveWorker,
    *,
    until: Condition | None = None,
    max_attempts: int = 1,
    tools: Iterable[str] | None = None,
    skills: Iterable[str] | None = None,
    on_error: ErrorStrategy = ErrorStrategy.RAISE,
    max_retries: int = 0,
    on_repeat: OnRepeat | None = None,
) -> ThinkUnit:
    """Declare, as an attribute of an agent class, a worker that `await self.NAME` runs."""
    strategy = ErrorStrategy(on_error)
    return ThinkUnit(worker, until, max_attempts, names(tools), names(skills), strategy, max_retries, on_repeat)


def names(given: Iterable[Any] | None) -> list[str] | None:
    if given is None:
        return None
    items = [given] if isinstance(given, str) else given
    return [
        i if isinstance(i, str) else getattr(i, "tool_name", None) or getattr(i, "name", None) or i.__name__
        for i in items
    ]


def declared_units(agent: object) -> list[ThinkUnit]:
    return [unit for owner in type(agent).__mro__ for unit in vars(owner).values() if isinstance(unit, ThinkUnit)]


@dataclass(frozen=True, eq=False)
class BoundUnit:
    _unit: ThinkUnit
    _agent: AmphibiousAutoma[Any]

    def __await__(self) -> Generator[Any, None, Any]:
        return run_unit(self._agent._working_mind(), self._unit).__await__()

    async def until(
        self,
        condition: Condition,
        *,
        max_attempts: int | None = None,
        tools: Iterable[str] | None = None,
        skills: Iterable[str] | None = None,
    ) -> Any:
        given = {"max_attempts": max_attempts, "tools": names(tools), "skills": names(skills)}
        changes: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
        return await run_unit(self._agent._working_mind(), replace(self._unit, condition=condition, **changes))


async def run_unit(mind: Mind, declared: ThinkUnit, cycle: Callable[[Unit], Awaitable[CycleEnd]] = run_cycle) -> Any:
    """Run cycles until the model finishes, the condition holds or attempts run out. Returns any typed output."""
    seam, worker = mind.seam, declared.worker
    unit = Unit(mind, declared.name, worker, declared.tools, declared.skills, declared.on_repeat, declared.on_error)
    unit.has_condition = declared.condition is not None
    seam.recorder.keep_secret(worker.llm.secrets if worker.llm else ())
    number = current_lane().begin_unit()
    started = ev.UnitStarted(
        context=mind.number,
        unit=unit.name,
        max_attempts=declared.max_attempts,
        rehearsal=worker.enable_rehearsal and seam.wiring.attended,
        tools=declared.tools,
        skills=declared.skills,
    )
    await seam.tell("start", lambda: started, same=("unit",))
    await seam.maybe("names", lambda: _misnamed(unit))
    try:
        output = await _attempts(unit, declared, functools.partial(_begin_cycle, unit, number, [0]), cycle)
    except BaseException:
        if not seam.ending:
            await seam.tell("fail", lambda: ev.UnitFinished(unit=unit.name, error=True))
        raise
    await seam.tell("end", lambda: ev.UnitFinished(unit=unit.name))
    if cycle is run_cycle and not worker.output_schema:
        mind.last_unit = declared
    return output


async def _attempts(
    unit: Unit,
    declared: ThinkUnit,
    begin: Callable[[int], Awaitable[None]],
    cycle: Callable[[Unit], Awaitable[CycleEnd]],
) -> Any:
    mind, seam = unit.mind, unit.mind.seam
    output, attempt, allowed = None, 0, declared.max_attempts
    mind.ran_out = None
    while attempt < allowed:
        attempt += 1
        end = await _with_strategy(unit, declared, functools.partial(begin, attempt), cycle)
        if end and unit.worker.output_schema:
            output = end.action.step.result
        if (end and end.finished) or (declared.condition and await settled(declared.condition(unit.context))):
            return output
        if attempt == allowed and allowed > 1 and output is None:
            await seam.tell("out", functools.partial(ev.OutOfAttempts, unit=unit.name, attempts=allowed))
            allowed += await seam.operator.more_attempts(unit.name)
    if allowed > 1 and output is None:
        mind.ran_out = f"The unit {unit.name} used all its {allowed} attempts without finishing."
    return output


async def _begin_cycle(unit: Unit, number: int, begun: list[int], attempt: int) -> None:
    seam = unit.mind.seam
    begun[0] += 1
    current_lane().begin_cycle(number, begun[0])
    await seam.tell("cycle", lambda: ev.CycleStarted(cycle=seam.state.cycle + 1, attempt=attempt))


async def _with_strategy(
    unit: Unit,
    declared: ThinkUnit,
    begin: Callable[[], Awaitable[None]],
    cycle: Callable[[Unit], Awaitable[CycleEnd]],
) -> CycleEnd | None:
    unit.ran_before_retry = []
    retries = declared.max_retries if declared.on_error is ErrorStrategy.RETRY else 0
    while True:
        await begin()
        try:
            return await cycle(unit)
        except Exception as error:
            if declared.on_error is not ErrorStrategy.IGNORE and not retries:
                if isinstance(error, RuntimeError):
                    raise
                raise as_runtime_error(error) from error
            text = f"{unit.name} {'tries again' if retries else 'goes on'} after an error: {headline(error)}"
        await unit.mind.seam.tell("warn", functools.partial(ev.Warned, text=text))
        if not retries:
            return None
        retries -= 1


def _misnamed(unit: Unit) -> ev.Warned | None:
    tools = [*(spec.tool_name for spec in unit.context.tools), "request_human"]
    skills = [skill.name for skill in unit.context.skills]
    for kind, wanted, known in (("tool", unit.tool_names, tools), ("skill", unit.skill_names, skills)):
        for name in wanted or ():
            if name not in known:
                return ev.Warned(
                    text=f"The unit {unit.name} lists a {kind} that is not there: {name!r}.{suggest(name, known)}"
                )
    return None
