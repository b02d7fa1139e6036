"""The conversations of a recorded run, and which of them a program that is replayed has begun again."""

from __future__ import annotations

from itertools import accumulate

from amph_tui.state.run_state import RunState


class RecordedConversations:
    def __init__(self, state: RunState) -> None:
        self.count = len(state.contexts)
        self.steps = {number: context.steps for number, context in state.contexts.items()}
        self.unclaimed = dict.fromkeys(state.contexts, "")
        """Each with the fingerprint of its first request, if it had one."""
        last: dict[int, float] = {}
        for view in state.requests.values():
            self.unclaimed[view.context] = self.unclaimed[view.context] or view.asked.fingerprint
            last[view.context] = view.asked.time
        ends = [
            c.outcome.time if c.outcome and c.outcome.hooked and c.outcome.hooked.is_served else 0 for c in state.calls
        ]
        # For each number of calls, when the last of those that the hook serves came to its end.
        latest = [0.0, *accumulate(ends, max)]
        self._in_a_tool = {n for n, time in last.items() if time < latest[state.contexts[n].calls_before]}

    @property
    def expected(self) -> list[int]:
        """One that began and ended during a call is taken to be that tool's own. The hook does not run the tool."""
        return [number for number in self.unclaimed if number not in self._in_a_tool]

    def claim_same(self, fingerprint: str) -> int | None:
        same = [number for number, recorded in self.unclaimed.items() if recorded == fingerprint]
        return self._claim(min(same, key=self._in_a_tool.__contains__, default=None))

    def claim_nearest(self, fingerprint: str) -> int | None:
        """The replay then reports how the two differ."""

        def shared(number: int) -> int:
            return sum(one == other for one, other in zip(self.unclaimed[number].split("."), parts, strict=False))

        parts = fingerprint.split(".")
        return self._claim(max(self.expected, key=shared, default=None))

    def _claim(self, number: int | None) -> int | None:
        if number is not None:
            del self.unclaimed[number]
        return number
