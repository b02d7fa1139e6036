"""The numbers by which events tell the histories of a run apart. The first history is 0."""

from amph_tui.context.history import CognitiveHistory
from amph_tui.state.run_state import RunState


class HistoryNumbers:
    def __init__(self, state: RunState) -> None:
        self._state = state
        self._known: dict[int, tuple[CognitiveHistory, int]] = {}  # holding the history keeps its id from being reused

    def bind(self, history: CognitiveHistory, number: int) -> None:
        self._known[id(history)] = (history, number)

    def recall(self, history: CognitiveHistory, context: int, phase: int | None = None) -> None:
        """In a replay, give the history that an agent or a phase begins with the number that it had before."""
        if id(history) not in self._known:
            for number, view in self._state.histories.items():
                if (view.context, view.phase) == (context, phase):
                    return self.bind(history, number)

    def of(self, history: CognitiveHistory) -> int:
        if id(history) not in self._known:
            taken = [*self._state.histories, *(number for _, number in self._known.values())]
            self.bind(history, max(taken) + 1 if self._known else 0)
        return self._known[id(history)][1]
