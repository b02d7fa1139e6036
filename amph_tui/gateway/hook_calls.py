"""The gateway's side of the hook: taking the results of tools, and serving the recorded ones."""

from __future__ import annotations

from collections.abc import Callable, Iterable

from amph_tui.gateway.calls import ProgramCall
from amph_tui.gateway.wire.sse import Json
from amph_tui.tools.spec import HookedCall


class HookCalls:
    def __init__(self, warn: Callable[[str], None], report: Callable[[str, str | None], None]) -> None:
        self.frameworks: set[str] = set()
        """Those whose tools the hook has taken over in the running program."""
        self._warn, self._report = warn, report
        self._calls: dict[str, ProgramCall] = {}

    def hand_over(self, calls: Iterable[ProgramCall]) -> None:
        self._calls |= {call.native.id: call for call in calls}

    def take_back(self, calls: Iterable[ProgramCall]) -> None:
        for call in calls:
            self._calls.pop(call.native.id, None)

    def answer(self, kind: str, message: Json) -> Json:
        if kind == "loaded":
            self.frameworks.add(message["framework"])
            self._report(message["framework"], None)
        elif kind == "misfit":
            self._warn(
                f"The hook does not fit this version of {message['framework']} ({message['reason']}). "
                "So its tools will run again in a resume, a fork or a check."
            )
        elif kind == "start":
            return self._start(message)
        elif call := self._calls.get(message["call"]):
            self._end(call, HookedCall.model_validate(message["hooked"]), message)
        return {}

    def _start(self, message: Json) -> Json:
        """A program that runs a tool without the call's id is matched by the tool and its arguments."""
        same = (
            c
            for c in self._calls.values()
            if (c.tool_name, c.pending.arguments) == (message["tool"], message["arguments"])
        )
        call = (
            self._calls.get(message["call"]) if message["call"] else next((c for c in same if not c.is_in_hook), None)
        )
        if call is None and not any(each.is_in_hook and each.is_running for each in self._calls.values()):
            self._report(message["framework"], message["tool"])
        if call is None or call.is_in_hook:
            return {}
        call.is_in_hook = True
        hooked, outcome = call.pending.hooked, call.pending.outcome
        if hooked and outcome and hooked.is_served:
            shown = outcome.value if outcome.error is None else outcome.error
            return {hooked.outcome: shown if hooked.form is None else hooked.form}
        return {"call": call.native.id}

    def _end(self, call: ProgramCall, hooked: HookedCall, message: Json) -> None:
        """A call that raised ends only when the model is sent its error. If it crashes the program, it is cut off."""
        call.hooked, call.has_failed = hooked, bool(message.get("failed"))
        if hooked.outcome == "returned" or hooked.is_final:
            call.end(message.get("result"), failed=call.has_failed)
        else:
            call.is_in_hook = False
