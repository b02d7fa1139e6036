"""Having a model summarise the steps that have left short-term memory."""

from __future__ import annotations

from amph_tui.context.history import CognitiveHistory, clip_summary, memory_of, store_summary, summary_model
from amph_tui.engine.loop.agent_run import AgentRun
from amph_tui.engine.styles.replies import without_thinking
from amph_tui.models.base import Model, ModelError, estimate_tokens
from amph_tui.models.reply_styles import ReplyStyle
from amph_tui.protocol import events as ev
from amph_tui.protocol.prompts import Section
from amph_tui.protocol.stored_names import PlaceKind
from amph_tui.runtime.exchanges import ModelCall, Prompt

STEPS_BEFORE_A_RETRY = 3


async def compress(run: AgentRun, history: CognitiveHistory) -> bool:
    """Add the pending steps to the summary, if it is time to. After a failure, a later cycle retries."""
    seam, unit = run.seam, run.deliberation.unit if run.deliberation else None

    def runs_model() -> Model | None:
        return (unit.worker.llm if unit else None) or run.model

    def model() -> Model:
        if chosen := runs_model() or summary_model(history):
            return chosen
        raise ModelError("There is no model to write the summary.", "setup")

    started = await seam.decide_or_replay(PlaceKind.COMPRESSION_DUE, lambda: _due(run, history, runs_model()))
    if started is None:
        return False

    steps, asked = range(started.start, min(started.stop, len(history))), ""

    async def build(style: ReplyStyle) -> Prompt:
        nonlocal asked
        asked = memory_of(history).compression_prompt(steps)
        return Prompt([Section("long_term", "user", asked)], [])

    run.compressing = True
    try:
        exchange = await seam.ask_model(ModelCall("compress", model, build))
        summary = without_thinking(exchange.reply.text)
    except ModelError:
        summary = ""
    finally:
        run.compressing = False
    if not summary:
        run.compress_after = len(history) + STEPS_BEFORE_A_RETRY
        warning = "The history could not be compressed; trying again in a few steps."
        await seam.record_or_replay(PlaceKind.WARN, lambda: ev.Warned(text=warning))
        return False

    def unless_edited() -> ev.HistoryCompressed | None:
        """If the operator has meanwhile rewritten these steps or the summary, storing this would undo the edit."""
        if memory_of(history).compression_prompt(steps) != asked:
            return None
        return ev.HistoryCompressed(history=started.history, count=started.stop, summary=clip_summary(summary))

    compressed = await seam.decide_or_replay(PlaceKind.STORE_SUMMARY, unless_edited)
    return compressed is not None and store_summary(history, compressed.count, compressed.summary)


def _due(run: AgentRun, history: CognitiveHistory, model: Model | None) -> ev.CompressionStarted | None:
    if run.compressing or len(history) < run.compress_after or not history.needs_compression():
        return None
    run.seam.sync()
    memory, window = memory_of(history), model.window if model else None
    steps = memory.compressible()
    while window and len(steps) > 1 and estimate_tokens(memory.compression_prompt(steps)) > window * 0.6:
        steps = steps[: len(steps) // 2]
    return ev.CompressionStarted(history=run.histories.of(history), start=steps.start, stop=steps.stop)
