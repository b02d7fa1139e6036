"""Keeping the prompt bounded: compressing old steps, and demoting steps early to fit a window."""

from __future__ import annotations

from amph_tui.context import step_text
from amph_tui.context.context import HISTORY
from amph_tui.context.history import CognitiveHistory
from amph_tui.engine.mind import Mind
from amph_tui.engine.replies import without_thinking
from amph_tui.engine.turn import Unit
from amph_tui.models.base import Model, ModelError, ReplyStyle, estimate_tokens
from amph_tui.protocol import events as ev
from amph_tui.protocol.prompts import Section
from amph_tui.runtime.mirror import disclosure
from amph_tui.runtime.model_calls import Prompt, Question

STEPS_BEFORE_ANOTHER_TRY = 3


async def compress(mind: Mind, history: CognitiveHistory) -> bool:
    """Fold pending steps into the summary, if it is time to. A failure is left for a later cycle to put right."""
    seam, unit = mind.seam, mind.turn.unit if mind.turn else None

    def model() -> Model:
        if chosen := (unit and unit.worker.llm) or mind.model or history._llm:
            return chosen
        raise ModelError("There is no model to write the summary.", "setup")

    def due() -> ev.CompressionStarted | None:
        if mind.compressing or len(history) < mind.compress_after or not history.needs_compression():
            return None
        seam.sync()
        steps, window = history._compressible(), getattr((unit and unit.worker.llm) or mind.model, "window", None)
        while window and len(steps) > 1 and estimate_tokens(history._compression_prompt(steps)) > window * 0.6:
            steps = steps[: len(steps) // 2]
        return ev.CompressionStarted(history=seam.histories.of(history), start=steps.start, stop=steps.stop)

    started = await seam.maybe("due", due)
    if started is None:
        return False

    steps, asked = range(started.start, min(started.stop, len(history))), ""

    async def build(style: ReplyStyle) -> Prompt:
        nonlocal asked
        asked = history._compression_prompt(steps)
        return Prompt([Section("long_term", "user", asked)], [])

    mind.compressing = True
    try:
        exchange = await seam.models.ask(Question("compress", model, build))
        summary = without_thinking(exchange.reply.text)
    except ModelError:
        summary = ""
    finally:
        mind.compressing = False
    if not summary:
        mind.compress_after = len(history) + STEPS_BEFORE_ANOTHER_TRY
        await seam.tell(
            "warn", lambda: ev.Warned(text="The history could not be compressed; trying again in a few steps.")
        )
        return False
    compressed = ev.HistoryCompressed(history=started.history, count=started.stop, summary=history._bounded(summary))
    # A summary of steps or of a summary that the operator has rewritten meanwhile would undo the edit.
    folded = await seam.maybe("fold", lambda: compressed if history._compression_prompt(steps) == asked else None)
    return folded is not None and history._fold(folded.count, folded.summary)


class WindowFitting:
    """What gives way, in order: results of older working steps, acquired steps, short-term steps, the last result."""

    def __init__(self, unit: Unit) -> None:
        self._unit = unit

    def make_room(self, tokens: int) -> ev.StepsDemoted | None:
        context = self._unit.context
        history, tiers = context.cognitive_history, context.cognitive_history._tiers
        event = ev.StepsDemoted(
            history=self._unit.mind.histories.of(history),
            working_floor=history._shape.working_floor,
            short_term_floor=history._shape.short_term_floor,
        )
        if len(tiers.working) > 1:
            for index in tiers.working[:-1]:
                event.working_floor = index + 1
                tokens -= estimate_tokens(step_text.detailed(index, history[index], history._shape.result_budget))
                if tokens <= 0:
                    break
        elif len(history._disclosed) > 1:
            event.hidden = [disclosure(context, HISTORY, next(iter(history._disclosed)))]
        elif tiers.short_term:
            event.short_term_floor = tiers.working.start
        elif history._disclosed:
            event.hidden = [disclosure(context, HISTORY, index) for index in history._disclosed]
        elif tiers.working:
            event.working_floor = len(history)
        else:
            return None
        return event

    def apply(self, demoted: ev.StepsDemoted) -> None:
        history = self._unit.context.cognitive_history
        history._reshape(working_floor=demoted.working_floor, short_term_floor=demoted.short_term_floor)
        for item in demoted.hidden:
            history._disclosed.pop(item.index, None)
