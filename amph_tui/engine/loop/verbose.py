"""What `verbose` and `verbose_prompt` print."""

from __future__ import annotations

from amph_tui.context import step_text
from amph_tui.engine.loop.agent_run import AgentRun
from amph_tui.engine.loop.unit_run import UnitRun
from amph_tui.engine.prompting.decision import Decision
from amph_tui.formats.display import escaped
from amph_tui.formats.values import as_text, clip_middle
from amph_tui.runtime.exchanges import Prompt


def observed(run: AgentRun, unit: UnitRun) -> None:
    if _is_verbose(run, unit):
        seen = run.context.observation
        _print(f"[Observe] {unit.name}: {'(nothing)' if seen is None else clip_middle(as_text(seen), 2000)}")


def thought(run: AgentRun, unit: UnitRun, decision: Decision) -> None:
    if _is_verbose(run, unit):
        _print(f"[Think] {unit.name}: {decision.step_content}{' (finish)' if decision.finish else ''}")


def acted(run: AgentRun, unit: UnitRun, index: int) -> None:
    if _is_verbose(run, unit):
        step = run.history[index].model_copy(update={"content": ""})
        _print(f"[Act] {unit.name}: step {step_text.detailed(index, step, 2000)}")


def prompt(unit: UnitRun, built: Prompt) -> None:
    if unit.worker.verbose_prompt:
        for section in built.sections:
            _print(f"[Prompt] {section.name} ({section.role}, about {section.tokens} tokens)\n{section.text}")
        _print(f"[Prompt] about {built.tokens} tokens in all")


def finished(run: AgentRun) -> None:
    if run.agent.verbose:
        _print(f"[Done] {run.agent.name}: Tokens: {run.status.tokens} | Time: {run.status.seconds:.2f}s")


def _is_verbose(run: AgentRun, unit: UnitRun) -> bool:
    return run.agent.verbose if unit.worker.verbose is None else unit.worker.verbose


def _print(text: str) -> None:
    print(escaped(text), flush=True)
