"""Telling a program's conversations apart. Each is an agent in the run's tree, and the first is the top one."""

from __future__ import annotations

import asyncio
import contextvars
import time

from amph_tui.gateway.conversation import NO_RESULT, Conversation
from amph_tui.gateway.recorded import RecordedConversations
from amph_tui.gateway.requests import ProgramRequest
from amph_tui.gateway.shared import Gateway
from amph_tui.protocol.events import Event, Paused, RunFinished
from amph_tui.protocol.stored_names import HANDOVER

PAIRING_SECONDS = 2.0
"""In a replay, how long a request that matches none waits for the others to take their own recorded conversations."""
WIND_DOWN_SECONDS = 10.0
_KEPT_HISTORY = (
    "The program has loaded this run's earlier replies from a store of its own, such as a checkpointer or a session. "
    "A replay needs it to start as it did then: put that store back, or give the program a new thread or session."
)


class Conversations:
    def __init__(self, gateway: Gateway) -> None:
        """It must be made inside the run, whose context variables its tasks need."""
        self._gateway, self._seam, self._variables = gateway, gateway.seam, contextvars.copy_context()
        self._recorded = RecordedConversations(gateway.seam.state)
        self._next_number = self._recorded.count
        self._all: dict[int, Conversation] = {}
        self._tasks: dict[int, asyncio.Task[None]] = {}
        self.failure: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._seam.cut_off_calls_if(self._may_cut_off)
        self._seam.watch(self._hand_over_when_idle)
        self._begin(0)

    async def route(self, request: ProgramRequest) -> None:
        recorded = self._recorded
        fingerprint = self._seam.fingerprint_of(request.fingerprinted) if recorded.unclaimed else ""
        if (number := recorded.claim_same(fingerprint)) is None and (known := self._continued_by(request)):
            return known.take(request)
        if number is None and recorded.expected:
            self._refuse_kept_history(request)
        if number is None and recorded.expected and recorded.count > 1:
            await asyncio.sleep(PAIRING_SECONDS)
        if number is None and (number := recorded.claim_nearest(fingerprint)) is None:
            number, self._next_number = self._next_number, self._next_number + 1
        self._settle_data_calls()
        (self._all.get(number) or self._begin(number)).take(request)

    async def end(self, *, is_checked: bool) -> None:
        """The program has ended well. A conversation whose reply it did not wait for is left as it is."""
        idle = [conversation for conversation in self._all.values() if conversation.is_idle]
        for conversation in idle:
            conversation.take(None)
        await asyncio.gather(*(self._tasks[conversation.number] for conversation in idle))
        if not is_checked:
            return
        if skipped := [number for number in self._recorded.unclaimed if number not in self._recorded.expected]:
            names = ", ".join(map(self._seam.state.title_of, skipped))
            self._gateway.warn_once(f"Not checked, as it took place during a tool that was not run again: {names}.")
        for number in (*self._all, *self._recorded.expected):
            if (self._all[number].steps if number in self._all else 0) < self._recorded.steps.get(number, 0):
                self._seam.diverged(f"asks the model, in {self._seam.state.title_of(number)}", "ends")

    def cancel(self) -> None:
        for task in self._tasks.values():
            task.cancel()

    def _begin(self, number: int) -> Conversation:
        conversation = self._all[number] = Conversation(self._gateway, number)
        self._tasks[number] = asyncio.create_task(conversation.talk(), context=self._variables.copy())
        self._tasks[number].add_done_callback(self.note_failure)
        return conversation

    def note_failure(self, task: asyncio.Task[None]) -> None:
        if not task.cancelled() and (error := task.exception()) and not self.failure.done():
            self.failure.set_exception(error)

    def _continued_by(self, request: ProgramRequest) -> Conversation | None:
        """The one whose latest reply is the last in this request. To go on from an earlier one is to begin another."""
        last = next((part for part in reversed(request.parts) if part.role == "assistant"), None)
        if last and (reply := self._gateway.replies.with_calls_of(last)):
            own = self._all[reply.conversation]
            return own if own.is_idle and own.latest is reply else None
        idle = [each for each in self._all.values() if each.is_idle and each.request]
        found = [each for each in idle if last and each.latest and each.latest.is_said_in(last)]
        if not found:  # a request that failed is sent again
            found = [each for each in idle if not each.latest and each.request and each.request.goal == request.goal]
        return max(found, key=lambda each: _in_common(each.request, request), default=None)

    def _refuse_kept_history(self, request: ProgramRequest) -> None:
        """Served again, those replies would be in the history twice."""
        calls = (call.id for part in request.parts for call in part.calls)
        if any(call in self._gateway.call_ids and not self._gateway.replies.of_call(call) for call in calls):
            self._seam.halt(RunFinished(status="failed", reason=_KEPT_HISTORY))

    def _hand_over_when_idle(self, event: Event) -> None:
        """No operation waits for a person while the program waits for input, so nothing else would park the run."""

        async def park() -> None:
            await asyncio.sleep(0.1)  # a step that has just ended is recorded first
            while not all(each.is_idle and self._may_cut_off_all(each) for each in self._all.values()):
                await asyncio.sleep(0.1)
            await self._seam.park()

        if isinstance(event, Paused) and event.id == HANDOVER:
            self._tasks[-1] = asyncio.create_task(park())

    def _may_cut_off_all(self, conversation: Conversation) -> bool:
        running = (call.pending.id for call in conversation.calls if not call.pending.outcome)
        return all(self._may_cut_off(call, conversation.number) for call in running)

    def _settle_data_calls(self) -> None:
        """A call that only gave the program its data gets no result. By the next conversation, that is clear."""
        for each in self._all.values():
            if each.calls and each.request and each.request.forces_its_only_tool:
                for call in each.calls:
                    if not call.is_in_hook:
                        call.end(NO_RESULT)

    def _may_cut_off(self, call: str, waiting: int) -> bool:
        """A call may be waiting for the very conversation that is held, and one that the hook missed may never end."""
        state = self._seam.state
        view, own = state.calls_by_id[call], self._all[state.calls_by_id[call].context]
        if waiting != view.context and self._all[waiting].began_at > (view.started_at or 0):
            return True
        is_seen = any(each.pending.id == call and each.is_in_hook for each in own.calls)
        return not is_seen and time.time() - (view.started_at or 0) > WIND_DOWN_SECONDS


def _in_common(earlier: ProgramRequest | None, later: ProgramRequest) -> int:
    return sum(a.text == b.text for a, b in zip(earlier.parts if earlier else (), later.parts, strict=False))
