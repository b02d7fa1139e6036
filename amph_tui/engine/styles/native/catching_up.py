"""When old steps leave a prompt that has been growing.

Taking a step out rewrites the prompt, which must then be cached again at the full price. So steps stay until reading
them from the cache has cost as much as the rewrite will, and then go all together.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping

from amph_tui.context import step_text
from amph_tui.context.memory import Memory
from amph_tui.engine.prompting.inputs import PromptInputs
from amph_tui.engine.prompting.transcript import Round, Transcript, outlasts_its_step
from amph_tui.engine.styles.native.steps import StepRenderer, first_shown
from amph_tui.models.base import estimate_tokens
from amph_tui.protocol.prompts import Section, is_long_value

LEAST_TOKENS = 32_000
STEPS_KEPT_WHOLE = 10
FULL = 0.7
"""A prompt that takes this share of the window catches up whatever that costs."""
# Prices, as multiples of that of an input token.
_CACHE_READ, _CACHE_WRITE, _OUTPUT = 0.1, 1.25, 5
_SUMMARY_TOKENS, _TOKENS_A_SUMMARISED_STEP = 500, 250


def may_be_due(memory: Memory, transcript: Transcript, window: int | None) -> bool:
    """A quick test, which spares most cycles the full reckoning. It may overestimate the new steps."""
    new = range(max(transcript.sent_steps, first_shown(memory)), len(memory.steps))
    tokens = transcript.sent_tokens + sum(estimate_tokens(step_text.detailed(at, memory.steps[at])) for at in new)
    return tokens + _reasoning_tokens(transcript, memory) > min(LEAST_TOKENS, (window or LEAST_TOKENS * 2) * FULL)


def first_step_to_keep(inputs: PromptInputs) -> int | None:
    """The first step that is to stay whole, if it is time to catch up."""
    memory, transcript, window, steps = inputs.memory, inputs.transcript, inputs.window, StepRenderer(inputs)
    count = len(memory.steps)
    now = {index: _tokens_now(inputs, steps, index) for index in memory.shown(range(first_shown(memory), count))}
    new = (_tokens(steps.sections(index)) for index in now if index >= transcript.sent_steps)
    tokens = transcript.sent_tokens + sum(new) + _reasoning_tokens(transcript, memory)
    return reckon(memory, tokens, now, lambda index: _tokens(steps.masked(index)), window)


def reckon(
    memory: Memory, tokens: int, now: Mapping[int, int], masked: Callable[[int], int], window: int | None
) -> int | None:
    """The same for any prompt of so many `tokens`, given those of each step as it is `now`, and once `masked`."""
    count, is_full = len(memory.steps), window is not None and tokens > window * FULL
    if tokens <= LEAST_TOKENS and not is_full:
        return None
    keep = max(memory.shape.first_whole(count), count - STEPS_KEPT_WHOLE)
    while window and is_full and keep < count - 1 and sum(now.get(at, 0) for at in range(keep, count)) > window / 4:
        keep += 1
    summarised = memory.tiers.short_term.start
    saved = {
        index: size - (0 if index < summarised else masked(index))
        for index, size in now.items()
        if index < keep and index not in memory.shape.pinned
    }
    carried = _CACHE_READ * sum(size * (keep - index) for index, size in saved.items())
    rewrite = (_CACHE_WRITE - _CACHE_READ) * (tokens - sum(saved.values()))
    if to_summarise := [min(size, _TOKENS_A_SUMMARISED_STEP) for index, size in now.items() if index < summarised]:
        rewrite += sum(to_summarise) + _OUTPUT * _SUMMARY_TOKENS
    makes_room = window is not None and is_full and sum(saved.values()) > window / 10
    return keep if makes_room or (tokens > LEAST_TOKENS and carried >= rewrite) else None


def _tokens_now(inputs: PromptInputs, steps: StepRenderer, index: int) -> int:
    """Those of a step, and of all that goes when it loses its results."""
    tokens = _tokens(steps.sections(index))
    if index < steps.first_whole:
        return tokens
    for entry in inputs.transcript.before.get(index, ()):
        if entry.scope is not inputs.scope or outlasts_its_step(entry):
            continue
        if isinstance(entry, Round):
            tokens += _tokens(entry.sections)
        elif not is_long_value(entry.key[0], entry.text):  # a long one has gone already, or would be said again
            tokens += estimate_tokens(entry.text)
    origin = inputs.transcript.origins.get(index)
    return tokens + (origin.reasoning_tokens if origin else 0)


def _reasoning_tokens(transcript: Transcript, memory: Memory) -> int:
    """Those in opaque parts, which an estimate from the prompt's text leaves out."""
    first = memory.shape.first_whole(len(memory.steps))
    return sum(origin.reasoning_tokens for index, origin in transcript.origins.items() if index >= first)


def _tokens(sections: Iterable[Section]) -> int:
    return sum(section.tokens for section in sections)
