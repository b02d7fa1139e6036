"""Letting a conversation's old steps lose their results and go into a summary, by the `native` style's rule."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable

from amph_tui.context.history import memory_of, shape_of
from amph_tui.engine.loop.agent_run import AgentRun
from amph_tui.engine.loop.compression import compress
from amph_tui.engine.loop.demotion import Demoter
from amph_tui.engine.styles.native.catching_up import reckon
from amph_tui.gateway.rewriting import Rewrite, tokens_of


async def age_steps(run: AgentRun, rewrite: Callable[[], Rewrite], window: int | None, *, by_itself: bool) -> None:
    """Without `by_itself`, steps age only if the operator has sized the tiers, or has asked for a summary."""

    def catches_up() -> bool:
        return not shape_of(run.history).is_sized

    await Demoter(run).catch_up(
        lambda: _first_step_to_keep(run, rewrite(), window) if by_itself and catches_up() else None
    )
    while await compress(run, run.history, only_if_demoted=catches_up):
        await run.seam.wait_until_ready()


def _first_step_to_keep(run: AgentRun, rewrite: Rewrite, window: int | None) -> int | None:
    own = [each for each in rewrite.placed if each.reply and each.reply.conversation == run.number]
    replies, now = {each.reply.index: each.reply for each in own if each.reply}, Counter[int]()
    for each in own:
        now[each.reply.index if each.reply else 0] += tokens_of(each)
    tokens = sum(map(tokens_of, rewrite.placed))
    return reckon(memory_of(run.history), tokens, now, lambda index: rewrite.masked_tokens(replies[index]), window)
