"""Starting an agent: on a seam that it is given, on a new one, or inside another agent's run."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from amph_tui.context.context import CognitiveContext
from amph_tui.context.history import compressor
from amph_tui.engine.assembly import choose_mode, context_schema, make_context
from amph_tui.engine.base import Agent, BaseWorker
from amph_tui.engine.hooks import awaited
from amph_tui.engine.loop import verbose
from amph_tui.engine.loop.agent_run import AgentRun, current_run, status_of
from amph_tui.engine.loop.attempts import run_unit
from amph_tui.engine.loop.compression import compress
from amph_tui.engine.loop.live_context import AgentContext
from amph_tui.engine.loop.prompt_inputs import goal_text
from amph_tui.engine.loop.thinking import think
from amph_tui.engine.loop.unit_run import Deliberation, UnitRun, UnitSpec, declared_units
from amph_tui.engine.loop.workflow import GENERAL, run_workflow
from amph_tui.engine.modes import RunMode
from amph_tui.engine.prompting.decision import Decision
from amph_tui.engine.prompting.inputs import EarlierGoal
from amph_tui.engine.run_inputs import generated_defaults, kept_inputs, restore_defaults, restore_inputs
from amph_tui.engine.trace import AgentTrace
from amph_tui.formats.run_format import in_format
from amph_tui.formats.values import as_text
from amph_tui.protocol import events as ev
from amph_tui.protocol.stored_names import FORMAT, PlaceKind, TaskName, stored_as
from amph_tui.runtime.config import Approver, RunConfig, Services
from amph_tui.runtime.failures import RunError
from amph_tui.runtime.inputs import typed_inputs
from amph_tui.runtime.interface import SeamProtocol, current_seam
from amph_tui.runtime.seam import Seam

FOLLOW_UP_ATTEMPTS = 10

forbidden: ContextVar[str | None] = ContextVar("forbidden", default=None)
"""Set while an agent file is loading, to the reason why no run may start."""


@dataclass
class _Task:
    """An agent with its context, and the work that it is to do."""

    agent: Agent
    context: CognitiveContext
    mode: RunMode
    work: Callable[[AgentRun], Awaitable[Any]]
    traced: bool = False

    @property
    def name(self) -> str:
        return self.agent.name or type(self.agent).__name__


async def run_agent(agent: Agent, seam: Seam, /, **keywords: Any) -> ev.RunFinished:
    """Run on a seam that the caller has set up. Any error is reported in the result, and nothing is raised."""
    keywords.pop("approver", None)
    with in_format(seam.state.started.version if seam.state.started else FORMAT):
        return await _run_on(seam, _task_or_failure(agent, keywords))


def _task_or_failure(agent: Agent, keywords: dict[str, Any]) -> _Task:
    try:
        return _task_from(agent, **keywords)
    except Exception as error:

        async def fail(run: AgentRun, error: Exception = error) -> None:
            raise error

        return _Task(agent, CognitiveContext(goal=str(keywords.get("goal", ""))), RunMode.AGENT, fail)


async def run_from_code(agent: Agent, approver: Approver | None, /, **keywords: Any) -> None:
    await _run_anywhere(_task_from(agent, **keywords), approver)


async def think_once(worker: BaseWorker, context: CognitiveContext, host: Agent) -> Decision:
    """`host` is an agent with no hooks. It is used unless a running agent already has this context."""
    decisions = []

    @stored_as(TaskName.THINK_ONCE)
    async def decide(run: AgentRun) -> None:
        unit = UnitRun(UnitSpec(worker, name=type(worker).__name__), len(run.history))
        decisions.append(await think(run, Deliberation(unit)))

    if reason := forbidden.get():
        raise RunError(reason)
    if (seam := current_seam()) and (run := current_run.get()) and run.context is context:
        await seam.on_its_loop(decide(run))
    else:
        await _run_anywhere(_Task(host, context, RunMode.AGENT, decide), None)
    return decisions[0]


def run_folder() -> Path:
    """The folder that belongs to the run in progress, for its tools to write in. From plain `arun`, a temporary one."""
    run = current_run.get()
    if run is None:
        raise RuntimeError("run_folder() only works inside a run: call it from a tool or a hook.")
    folder = run.seam.folder()
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def workspace_folder() -> Path:
    """The folder that the run's file and shell tools work on. In an eval, it is the run's own copy."""
    if (run := current_run.get()) is None:
        raise RuntimeError("workspace_folder() only works inside a run: call it from a tool or a hook.")
    return run.seam.workspace()


def _task_from(
    agent: Agent,
    /,
    *,
    context: CognitiveContext | None = None,
    mode: RunMode = RunMode.AUTO,
    max_consecutive_fallbacks: int = 1,
    trace_running: bool = False,
    **fields: Any,
) -> _Task:
    if reason := forbidden.get():
        raise RunError(reason)
    if status_of(agent).run is not None:
        raise RunError(
            f"This {type(agent).__name__} is already running. Make another instance for a second run at once."
        )
    chosen = choose_mode(agent, mode)

    async def work(run: AgentRun) -> None:
        if chosen is RunMode.AGENT:
            await awaited(agent.on_agent(run.context))
        else:
            await run_workflow(run, fallbacks=max_consecutive_fallbacks if chosen is RunMode.AMPHIFLOW else None)

    return _Task(agent, make_context(agent.__context_class__, context, fields), chosen, work, trace_running)


async def _run_anywhere(task: _Task, approver: Approver | None) -> None:
    if outer := current_seam():
        return await outer.on_its_loop(_run_as_sub_agent(outer, task))
    seam = Seam(RunConfig(), Services(approver=approver))
    await _run_on(seam, task)
    if seam.error:
        raise seam.error


async def _run_on(seam: Seam, task: _Task) -> ev.RunFinished:
    run = AgentRun(seam, task.agent, task.context)
    run.histories.bind(run.history, 0)
    if (first := seam.state.started) and first.inputs is None:
        restore_defaults(task.context, first.drawn)
    if kept := restore_inputs(task.context, seam.inputs):
        seam.warn(f"The run keeps the {', '.join(kept)} that it began with. Today's code gives another value.")

    async def body() -> ev.RunFinished:
        run.share_model()
        run.surroundings = await seam.surroundings()
        await task.work(run)
        await _take_follow_ups(run)
        answer = _answer(run)
        if run.ran_out:
            return ev.RunFinished(status="exhausted", limit="attempts", answer=answer, reason=run.ran_out)
        return ev.RunFinished(status="finished", answer=answer)

    started = ev.RunStarted(
        agent=task.name,
        goal=str(task.context.goal),
        model=task.agent.llm.name if task.agent.llm else None,
        mode=task.mode.value,
        context_schema=context_schema(type(task.context)),
        drawn=generated_defaults(task.context),
        inputs=typed_inputs(kept_inputs(task.context)),
    )
    with _running(run, traced=task.traced):
        return await seam.run(started, body)


@stored_as(TaskName.SUB_AGENT)
async def _run_as_sub_agent(seam: SeamProtocol, task: _Task) -> None:
    goal, schema, drawn = str(task.context.goal), context_schema(type(task.context)), generated_defaults(task.context)
    opened = await seam.record_or_replay(
        PlaceKind.OPEN_CONTEXT,
        lambda: ev.ContextOpened(
            context=len(seam.state.contexts), agent=task.name, goal=goal, context_schema=schema, drawn=drawn
        ),
    )
    restore_defaults(task.context, opened.drawn)
    run = AgentRun(seam, task.agent, task.context, opened.context, current_run.get())
    run.histories.recall(run.history, run.number)
    failed = True
    try:
        with _running(run, traced=task.traced):
            run.share_model()
            seam.sync()
            await task.work(run)
            seam.sync()
        failed = False
    finally:
        if not seam.halting:
            kind = PlaceKind.FAIL_CONTEXT if failed else PlaceKind.CLOSE_CONTEXT
            closed = ev.ContextClosed(context=run.number, error=failed, answer=None if failed else _answer(run))
            await seam.record_or_replay(kind, lambda: closed)


@contextmanager
def _running(run: AgentRun, *, traced: bool) -> Iterator[None]:
    agent, seam = run.agent, run.seam
    for model in filter(None, (agent.llm, *(unit.worker.llm for unit in declared_units(agent)))):
        seam.keep_secret(model.secrets)
    if traced or isinstance(agent.trace, AgentTrace):  # anything else there is the agent's own
        agent.trace = AgentTrace() if traced else None
    with ExitStack() as stack:
        run.begin()
        stack.callback(verbose.finished, run)
        stack.callback(run.end)
        if traced and agent.trace is not None:
            stack.enter_context(seam.listening(agent.trace.hear))
        stack.enter_context(seam.attach(AgentContext(run)))
        stack.callback(current_run.reset, current_run.set(run))
        stack.callback(compressor.reset, compressor.set(partial(compress, run)))
        yield


async def _take_follow_ups(run: AgentRun) -> None:
    """A follow-up goes to the last unit that had tools, since `on_agent` would repeat its phases and effects."""
    first_step = 0
    while (goal := await run.seam.next_follow_up(_answer(run), run.ran_out or "")) is not None:
        steps = range(first_step, first_step := len(run.history))
        run.earlier_goals += (EarlierGoal(goal_text(run.context), _answer(run), steps),)
        run.context.goal, run.status.answer = goal, None
        last = run.follow_up_unit or UnitSpec(run.agent.__worker_class__.inline(GENERAL), name="follow_up")
        await run_unit(run, replace(last, condition=None, max_attempts=max(last.max_attempts, FOLLOW_UP_ATTEMPTS)))


def _answer(run: AgentRun) -> str | None:
    return None if run.agent.final_answer is None else as_text(run.agent.final_answer)
