"""The part of an agent that thinks."""

from amph_tui.context.context import CognitiveContext
from amph_tui.engine.agent import AmphibiousAutoma
from amph_tui.engine.base import BaseWorker
from amph_tui.engine.prompting.decision import Decision
from amph_tui.engine.running import think_once


class CognitiveWorker(BaseWorker):
    """Instructions, policies and hooks for thinking. Define `thinking`, or use `CognitiveWorker.inline(prompt)`."""

    async def arun(self, *, context: CognitiveContext) -> Decision:
        """Think once, and return the decision without acting on it."""
        return await think_once(self, context, AmphibiousAutoma(type(self).__name__))
