"""The class that agents are written with."""

from __future__ import annotations

import asyncio
import time
import typing
from collections.abc import AsyncGenerator, Callable, Iterable, Mapping
from contextlib import AbstractAsyncContextManager
from typing import TYPE_CHECKING, Any, ClassVar, Generic, TypeVar

from amph_tui.context.context import CognitiveContext
from amph_tui.context.data import ActionResult, ActionStepResult, ToolCall
from amph_tui.engine import running
from amph_tui.engine.builtin_tools import OwnEffect
from amph_tui.engine.hooks import default_hook
from amph_tui.engine.mind import Mind
from amph_tui.engine.modes import RunMode
from amph_tui.engine.phases import in_phase
from amph_tui.engine.trace import AgentTrace
from amph_tui.models.base import Model
from amph_tui.runtime.failures import RunError, headline
from amph_tui.tools.spec import ToolSpec
from amph_tui.tools.threads import call_off_loop

if TYPE_CHECKING:
    from amph_tui.runtime.wiring import Approver

C = TypeVar("C", bound=CognitiveContext)


class AmphibiousAutoma(Generic[C]):
    """Subclass it with a context type, and define `on_agent`, `on_workflow` or both."""

    name: str = ""
    llm: Model | None = None
    verbose: bool = False
    trace: AgentTrace | None = None
    """The events of the last run, if `trace_running` was set."""

    _context_class: ClassVar[type[CognitiveContext]] = CognitiveContext
    _mind: Mind | None = None
    _context: CognitiveContext | None = None
    _final_answer: str | None = None
    _spent: tuple[int, float] = (0, 0.0)
    _began = 0.0

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        for base in vars(cls).get("__orig_bases__", ()):
            for argument in typing.get_args(base):
                if isinstance(argument, type) and issubclass(argument, CognitiveContext):
                    cls._context_class = argument

    def __init__(self, name: str | None = None, llm: Model | None = None, verbose: bool = False) -> None:
        if isinstance(name, Model):
            name, llm = None, name
        if llm is not None and not isinstance(llm, Model):
            raise TypeError(f'llm is an LLM("provider/model") or a ScriptedLLM, not {llm!r}.')
        self.name = name or type(self).name or type(self).__name__
        self.llm = llm or self.llm
        self.verbose = verbose or self.verbose

    async def arun(
        self,
        *,
        context: C | None = None,
        mode: RunMode = RunMode.AUTO,
        max_consecutive_fallbacks: int = 1,
        trace_running: bool = False,
        approver: Approver | None = None,
        **fields: Any,
    ) -> Any:
        """Run to the end, and return the final answer, or the context's `summary()` if there is none.

        `approver` gets each call that needs approval, with its `tool` and `arguments`. It returns True, False, a
        reason to reject, or other arguments to run with.
        """
        keywords = {"context": context, "mode": mode, "max_consecutive_fallbacks": max_consecutive_fallbacks}
        await running.run_from_code(self, approver, trace_running=trace_running, **keywords, **fields)
        return self.context.summary() if self._final_answer is None else self._final_answer

    @property
    def context(self) -> C:
        """The context of the run in progress, or of the last one. None before the first."""
        return typing.cast(C, self._context)

    @property
    def _agent_trace(self) -> AgentTrace | None:
        """The name under which Bridgic Amphibious programs read `trace`."""
        return self.trace

    @property
    def final_answer(self) -> str | None:
        return self._final_answer

    def set_final_answer(self, text: str) -> None:
        self._final_answer = text

    @property
    def spent_tokens(self) -> int:
        return self._mind.seam.models.tokens - self._mind.tokens_before if self._mind else self._spent[0]

    @property
    def spent_time(self) -> float:
        return time.monotonic() - self._began if self._mind else self._spent[1]

    def snapshot(
        self,
        *,
        goal: str | None = None,
        keep_revealed: Mapping[str, Iterable[int]] | None = None,
        isolate: bool = False,
        **fields: Any,
    ) -> AbstractAsyncContextManager[None]:
        """A phase: the named fields are overridden and disclosures cleared, until it ends."""
        return in_phase(
            self._working_mind(), fields if goal is None else {"goal": goal, **fields}, keep_revealed, isolate
        )

    async def once(self, function: Callable[..., Any], /, *args: Any, idempotent: bool = False, **kwargs: Any) -> Any:
        """Call a function with a side effect, or a clock, or chance. A resumed run gets the recorded result instead."""
        name = getattr(function, "__name__", type(function).__name__)
        effect = OwnEffect(f"once:{name}", function, args, kwargs, idempotent=idempotent)
        return await self._working_mind().seam.tools.invoke(effect, {}, "once")

    async def request_human(self, prompt: str, timeout: float | None = None) -> str:
        """Ask a person and wait for the answer. Raises TimeoutError if `timeout` seconds pass first."""
        data = {"prompt": prompt, "timeout": timeout}
        seam = self._working_mind().seam
        return await seam.on_its_loop(
            seam.questions.ask(prompt, timeout, lambda: call_off_loop(self.human_input, data))
        )

    async def human_input(self, data: dict[str, Any]) -> str:
        """Answers `data["prompt"]` where no operator is attached. This one reads a line from the terminal."""
        try:
            return str(await call_off_loop(input, f"{data['prompt']}\n> "))
        except (EOFError, OSError):
            raise RunError(
                "Nobody can answer: there is no input to read. Override human_input() to supply one."
            ) from None

    @default_hook
    async def on_agent(self, ctx: C) -> None:
        """Put the think units and phases in order."""

    @default_hook
    def on_workflow(self, ctx: C) -> AsyncGenerator[Any, Any]:
        """Yield `ActionCall`, `HumanCall` and `AgentCall` steps."""
        raise NotImplementedError

    @default_hook
    async def observation(self, ctx: C) -> Any:
        """What to put in `ctx.observation` before each cycle."""

    @default_hook
    async def before_action(self, decision_result: Any, ctx: C) -> Any:
        """Gets `[(ToolCall, spec)]` or the typed output, and may return a replacement."""
        return decision_result

    @default_hook
    async def action_tool_call(self, tool_list: list[tuple[ToolCall, ToolSpec]], context: C) -> ActionResult:
        """Run the calls that the gate let through, concurrently."""
        if len(tool_list) == 1:
            return ActionResult(results=[await _call(*tool_list[0])])
        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(_call(call, spec)) for call, spec in tool_list]
        return ActionResult(results=[task.result() for task in tasks])

    @default_hook
    async def action_custom_output(self, decision_result: Any, context: C) -> Any:
        """Act on typed output. What it returns becomes the step's result."""
        return decision_result

    @default_hook
    async def after_action(self, step_result: Any, ctx: C) -> None:
        """Gets each step once it is in the history."""

    def _working_mind(self) -> Mind:
        if self._mind is None:
            raise RuntimeError(f"{type(self).__name__} is not running: use this inside on_agent, a hook or a tool.")
        return self._mind


async def _call(call: ToolCall, spec: ToolSpec) -> ActionStepResult:
    result = ActionStepResult(tool_id=call.id, tool_name=call.name, tool_arguments=call.arguments, tool_result=None)
    try:
        result.tool_result = await spec.arun(**call.arguments)
    except Exception as error:
        result.success, result.error = False, headline(error)
    return result
