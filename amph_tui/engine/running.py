"""Running an agent: on a seam of its own, on one that it is given, or inside another run."""

from __future__ import annotations

import tempfile
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from amph_tui.context.context import CognitiveContext
from amph_tui.context.history import compressor
from amph_tui.engine import narration
from amph_tui.engine.assembly import choose_mode, draw_again, drawn_defaults, make_context
from amph_tui.engine.builtin_tools import current_mind
from amph_tui.engine.hooks import settled
from amph_tui.engine.memory import compress
from amph_tui.engine.mind import Mind, context_schema
from amph_tui.engine.modes import RunMode
from amph_tui.engine.thinking import think
from amph_tui.engine.trace import AgentTrace
from amph_tui.engine.turn import Decision, Turn, Unit
from amph_tui.engine.units import ThinkUnit, declared_units, run_unit
from amph_tui.engine.worker import CognitiveWorker
from amph_tui.engine.workflow import GENERAL, run_workflow
from amph_tui.formats.values import as_text
from amph_tui.protocol import events as ev
from amph_tui.runtime.config import RunConfig, Services
from amph_tui.runtime.failures import RunError
from amph_tui.runtime.replay.places import current_lane, tape_of
from amph_tui.runtime.seam import Seam, current_seam

if TYPE_CHECKING:
    from amph_tui.engine.agent import AmphibiousAutoma
    from amph_tui.runtime.wiring import Approver

    Agent = AmphibiousAutoma[Any]

FOLLOW_UP_ATTEMPTS = 10

forbidden: ContextVar[str | None] = ContextVar("forbidden", default=None)
"""Why no run may start, while an agent file is loading."""


@dataclass
class Plan:
    agent: Agent
    context: CognitiveContext
    mode: RunMode
    work: Callable[[Mind], Awaitable[Any]]
    traced: bool = False

    @property
    def name(self) -> str:
        return self.agent.name or type(self.agent).__name__


def _plan(
    agent: Agent,
    /,
    *,
    context: CognitiveContext | None = None,
    mode: RunMode = RunMode.AUTO,
    max_consecutive_fallbacks: int = 1,
    trace_running: bool = False,
    **fields: Any,
) -> Plan:
    if reason := forbidden.get():
        raise RunError(reason)
    if agent._mind is not None:
        raise RunError(
            f"This {type(agent).__name__} is already running. Make another instance for a second run at once."
        )
    chosen = choose_mode(agent, mode)

    async def work(mind: Mind) -> None:
        if chosen is RunMode.AGENT:
            await settled(agent.on_agent(mind.context))
        else:
            await run_workflow(mind, fallbacks=max_consecutive_fallbacks if chosen is RunMode.AMPHIFLOW else None)

    return Plan(agent, make_context(agent._context_class, context, fields), chosen, work, trace_running)


async def run_agent(agent: Agent, seam: Seam, /, **keywords: Any) -> ev.RunFinished:
    """Run on a seam that the caller has wired. Whatever goes wrong is in the result, and nothing is raised."""
    keywords.pop("approver", None)
    try:
        plan = _plan(agent, **keywords)
    except Exception as error:

        async def fail(mind: Mind, error: Exception = error) -> None:
            raise error

        plan = Plan(agent, CognitiveContext(goal=str(keywords.get("goal", ""))), RunMode.AGENT, fail)
    return await _run_on(seam, plan)


async def run_from_code(agent: Agent, approver: Approver | None, /, **keywords: Any) -> None:
    await _carry_out(_plan(agent, **keywords), approver)


async def think_only(worker: CognitiveWorker, context: CognitiveContext) -> Decision:
    from amph_tui.engine.agent import AmphibiousAutoma

    decisions = []

    async def work(mind: Mind) -> None:
        decisions.append(await think(Turn(Unit(mind, type(worker).__name__, worker))))

    if reason := forbidden.get():
        raise RunError(reason)
    if (seam := current_seam()) and (mind := current_mind.get()) and mind.context is context:
        await seam.on_its_loop(work(mind))
    else:
        await _carry_out(Plan(AmphibiousAutoma(type(worker).__name__), context, RunMode.AGENT, work), None)
    return decisions[0]


async def _carry_out(plan: Plan, approver: Approver | None) -> None:
    if seam := current_seam():
        return await seam.on_its_loop(_run_inside(seam, plan))
    seam = Seam(RunConfig(), Services(approver=approver))
    await _run_on(seam, plan)
    if seam.error:
        raise seam.error


async def _run_on(seam: Seam, plan: Plan) -> ev.RunFinished:
    mind = Mind(seam, plan.agent, plan.context)
    seam.histories.of(plan.context.cognitive_history)
    if seam.state.started:
        draw_again(plan.context, seam.state.started.drawn)

    async def body() -> ev.RunFinished:
        await plan.work(mind)
        await _take_follow_ups(mind)
        answer = None if plan.agent.final_answer is None else as_text(plan.agent.final_answer)
        return ev.RunFinished(
            status="exhausted" if mind.ran_out else "finished", answer=answer, reason=mind.ran_out or ""
        )

    started = ev.RunStarted(
        agent=plan.name,
        goal=str(plan.context.goal),
        model=plan.agent.llm.name if plan.agent.llm else None,
        mode=plan.mode.value,
        context_schema=context_schema(type(plan.context)),
        drawn=drawn_defaults(plan.context),
    )
    with _at_work(mind, traced=plan.traced):
        return await seam.run(started, body)


async def _run_inside(seam: Seam, plan: Plan) -> None:
    schema, drawn = context_schema(type(plan.context)), drawn_defaults(plan.context)
    opened = await seam.tell(
        "open",
        lambda: ev.ContextOpened(context=len(seam.state.contexts), agent=plan.name, context_schema=schema, drawn=drawn),
    )
    draw_again(plan.context, opened.drawn)
    tape = tape_of(current_lane().name)
    mind = Mind(seam, plan.agent, plan.context, opened.context, tape, current_mind.get())
    failed = True
    try:
        with _at_work(mind, traced=plan.traced):
            seam.sync()
            await plan.work(mind)
            seam.sync()
        failed = False
    finally:
        if not seam.ending:
            await seam.tell("lose" if failed else "close", lambda: ev.ContextClosed(context=mind.number, error=failed))


@contextmanager
def _at_work(mind: Mind, *, traced: bool) -> Iterator[None]:
    agent, wiring = mind.agent, mind.seam.wiring
    for model in filter(None, (agent.llm, *(unit.worker.llm for unit in declared_units(agent)))):
        mind.seam.recorder.keep_secret(model.secrets)
    agent.trace = trace = AgentTrace() if traced else None
    if trace is not None:
        wiring.listeners = [*wiring.listeners, trace.hear]
    agent._mind, agent._context, agent._final_answer, agent._began = mind, mind.context, None, time.monotonic()
    mind.seam.subjects[mind.number] = mind
    tokens = current_mind.set(mind), compressor.set(partial(compress, mind))
    try:
        yield
    finally:
        current_mind.reset(tokens[0])
        compressor.reset(tokens[1])
        del mind.seam.subjects[mind.number]
        if trace is not None:
            wiring.listeners = [listener for listener in wiring.listeners if listener != trace.hear]
        agent._spent, agent._mind = (agent.spent_tokens, agent.spent_time), None
        narration.finished(mind)


async def _take_follow_ups(mind: Mind) -> None:
    """A follow-up goes to the last unit that had tools, since `on_agent` would repeat its phases and effects."""
    queued = mind.seam.operator.follow_ups
    while follow_up := await mind.seam.maybe(
        "follow", lambda: ev.FollowedUp(goal=queued.popleft()) if queued else None
    ):
        mind.context.goal, mind.agent._final_answer = follow_up.goal, None
        last = mind.last_unit or ThinkUnit(CognitiveWorker.inline(GENERAL), name="follow_up")
        await run_unit(mind, replace(last, condition=None, max_attempts=max(last.max_attempts, FOLLOW_UP_ATTEMPTS)))


def run_folder() -> Path:
    """The folder that belongs to the run in progress, for its tools to write in. From plain `arun`, a temporary one."""
    mind = current_mind.get()
    if mind is None:
        raise RuntimeError("run_folder() only works inside a run: call it from a tool or a hook.")
    origin = mind.seam.wiring.origin
    if "folder" not in origin:
        origin["folder"] = tempfile.mkdtemp(prefix="amph-run-")
    folder = Path(origin["folder"])
    folder.mkdir(parents=True, exist_ok=True)
    return folder
