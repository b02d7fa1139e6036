"""How a call ended, in words for the model and as an event."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Awaitable, Callable
from typing import Any

from amph_tui.formats.values import own_copy
from amph_tui.protocol import events as ev
from amph_tui.runtime.failures import headline, traceback_of
from amph_tui.runtime.operation import Operation
from amph_tui.runtime.pending_calls import MAY_HAVE_HAPPENED, Outcome, PendingCall, rejection
from amph_tui.runtime.replay.exceptions import record_exception
from amph_tui.runtime.replay.results import put_result
from amph_tui.tools.spec import OutcomeUnknownError, ToolSpec


def denied(call: PendingCall, verdict: ev.ApprovalResolved) -> Outcome:
    call.verdict = verdict
    return rejection(verdict)


def not_repeated(cut_off: str, verdict: ev.ApprovalResolved | None) -> Outcome:
    reason = f" The operator says: {verdict.reason}" if verdict and verdict.reason else ""
    return Outcome(error=f"{MAY_HAVE_HAPPENED} {cut_off}{reason}", kind="unknown")


def record_finish(
    operation: Operation, call: PendingCall, outcome: Outcome, began: float, *, cancelled: bool = False
) -> Outcome:
    finished = ev.ToolFinished(
        call=call.id,
        success=outcome.error is None,
        error=outcome.error,
        outcome_unknown=outcome.kind == "unknown",
        cancelled=cancelled,
        hooked=call.hooked,
        raised=record_exception(outcome.exception) if outcome.exception else None,
        traceback=traceback_of(outcome.exception) if outcome.exception else "",
        seconds=round(time.monotonic() - began, 4),
    )
    outcome.value = own_copy(outcome.value)  # the tool may mutate its result later, and the history must not change
    put_result(finished, outcome.value)
    operation.record(finished)
    return outcome


def how_it_ended(task: asyncio.Task[Outcome], spec: ToolSpec, if_cut_off: str) -> Outcome:
    if task.done() and not task.cancelled():
        outcome = task.result()
        unknown = isinstance(outcome.exception, OutcomeUnknownError)
    else:
        unknown = not (task.done() and spec.stops_when_cancelled)
        outcome = Outcome(error=f"{if_cut_off}, and {'may still be running' if unknown else 'was stopped'}.")
    if unknown and not spec.options.safe_to_repeat:
        outcome.kind = "unknown"
    return outcome


def cancelled_by_operator(task: asyncio.Task[Outcome], spec: ToolSpec, output: str) -> Outcome:
    outcome = how_it_ended(task, spec, "The operator cancelled this call")
    if outcome.error and not outcome.exception:
        has_stopped = task.done() and spec.stops_when_cancelled
        outcome.error = "The operator cancelled this call. " + (
            "It was stopped part-way." if has_stopped else "It cannot be stopped, and may still have its effect."
        )
        outcome.error += f" Its output so far:\n{output}" if output else ""
    return outcome


async def outcome_of(work: Callable[[], Awaitable[Any]]) -> Outcome:
    try:
        return Outcome(await work())
    except Exception as error:
        return Outcome(error=headline(error), exception=error)
    except SystemExit as leaving:
        return Outcome(error=headline(leaving), exception=RuntimeError(headline(leaving)))
