"""Moving steps out of their tiers early, when a prompt would not fit the model's window."""

from __future__ import annotations

from collections.abc import Callable

from amph_tui.context import step_text
from amph_tui.context.context import HISTORY
from amph_tui.context.exposure import disclosed_indexes, hide
from amph_tui.context.history import memory_of, reshape
from amph_tui.engine.loop.agent_run import AgentRun
from amph_tui.engine.loop.disclosures import disclosure
from amph_tui.models.base import estimate_tokens
from amph_tui.protocol import events as ev
from amph_tui.protocol.stored_names import PlaceKind


class Demoter:
    """Takes out, in this order: older working steps' results, acquired steps, short-term steps, the last result."""

    def __init__(self, run: AgentRun) -> None:
        self._run = run

    def make_room(self, tokens: int) -> ev.StepsDemoted | None:
        context, history = self._run.context, self._run.history
        memory, acquired = memory_of(history), list(disclosed_indexes(history))
        shape, tiers = memory.shape, memory.tiers
        event = ev.StepsDemoted(
            history=self._run.histories.of(history),
            working_floor=shape.working_floor,
            short_term_floor=shape.short_term_floor,
        )
        if len(tiers.working) > 1:
            for index in tiers.working[:-1]:
                event.working_floor = index + 1
                tokens -= estimate_tokens(step_text.detailed(index, history[index], shape.result_budget))
                if tokens <= 0:
                    break
        elif len(acquired) > 1:
            event.hidden = [disclosure(context, HISTORY, acquired[0])]
        elif tiers.short_term:
            event.short_term_floor = tiers.working.start
        elif acquired:
            event.hidden = [disclosure(context, HISTORY, acquired[0])]
        elif tiers.working:
            event.working_floor = len(history)
        else:
            return None
        return event

    async def catch_up(self, first_step_to_keep: Callable[[], int | None]) -> None:
        """Take the results of all earlier steps out at once, if the function names a step. A replay does not ask it."""
        run = self._run

        def if_due() -> ev.StepsDemoted | None:
            if (keep := first_step_to_keep()) is None:
                return None
            run.seam.sync()
            memory = memory_of(run.history)
            return ev.StepsDemoted(
                history=run.histories.of(run.history),
                working_floor=max(keep, memory.shape.working_floor),
                short_term_floor=memory.tiers.short_term.start,
                catching_up=True,
            )

        if demoted := await run.seam.decide_or_replay(PlaceKind.CATCH_UP, if_due):
            self.apply(demoted)

    def apply(self, demoted: ev.StepsDemoted) -> None:
        history = self._run.history
        reshape(history, working_floor=demoted.working_floor, short_term_floor=demoted.short_term_floor)
        for item in demoted.hidden:
            hide(history, item.index)
