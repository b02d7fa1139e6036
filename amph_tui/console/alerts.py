"""Calling the operator to a run that waits: the bell, the terminal's title, and the next question."""

from __future__ import annotations

from amph_tui.console.handle import RunHandle


class Alerts:
    def __init__(self, run: RunHandle) -> None:
        self._run = run
        self._rung_for: set[str] = set()
        self._questions_shown: set[str] = set()

    @property
    def _questions(self) -> list[str]:
        run = self._run
        return list(run.state.questions) if run.live and run.status in ("waiting", "parked") else []

    def update(self) -> None:
        run, state = self._run, self._run.state
        waiting = {f"{call.call} {call.state}" for call in run.held} | set(self._questions)
        waiting |= {f"answer {state.awaiting.seq}"} if state.awaiting and run.live else set()
        if waiting - self._rung_for:
            run.app.bell()
        self._rung_for = waiting
        agent = state.started.agent if state.started else run.opening.agent if run.opening else ""
        run.app.set_terminal_title(f"● {agent} waits for you" if waiting else f"{agent} {run.status}")

    def take_question(self) -> bool:
        """True once for each question, when it is the first that waits."""
        if not (questions := self._questions) or questions[0] in self._questions_shown:
            return False
        self._questions_shown.add(questions[0])
        return True
