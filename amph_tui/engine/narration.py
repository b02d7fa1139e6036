"""What `verbose` and `verbose_prompt` print."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from amph_tui.context import step_text
from amph_tui.formats.values import as_text, clip_middle, storable

if TYPE_CHECKING:
    from amph_tui.engine.mind import Mind
    from amph_tui.engine.turn import Decision, Unit
    from amph_tui.runtime.model_calls import Prompt

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def _say(text: str) -> None:
    print(_CONTROL.sub(lambda found: ascii(found[0])[1:-1], storable(text)), flush=True)


def _verbose(unit: Unit) -> bool:
    return unit.mind.agent.verbose if unit.worker.verbose is None else unit.worker.verbose


def observed(unit: Unit) -> None:
    if _verbose(unit):
        seen = unit.context.observation
        _say(f"[Observe] {unit.name}: {'(nothing)' if seen is None else clip_middle(as_text(seen), 2000)}")


def thought(unit: Unit, decision: Decision) -> None:
    if _verbose(unit):
        _say(f"[Think] {unit.name}: {decision.step_content}{' (finish)' if decision.finish else ''}")


def acted(unit: Unit, index: int) -> None:
    if _verbose(unit):
        step = unit.context.cognitive_history[index].model_copy(update={"content": ""})
        _say(f"[Act] {unit.name}: step {step_text.detailed(index, step, 2000)}")


def prompt(unit: Unit, built: Prompt) -> None:
    if unit.worker.verbose_prompt:
        for section in built.sections:
            _say(f"[Prompt] {section.name} ({section.role}, about {section.tokens} tokens)\n{section.text}")
        _say(f"[Prompt] about {built.tokens} tokens in all")


def finished(mind: Mind) -> None:
    if mind.agent.verbose:
        _say(f"[Done] {mind.agent.name}: Tokens: {mind.agent.spent_tokens} | Time: {mind.agent.spent_time:.2f}s")
