"""The verdict keys other than approve: reject, modify, always allow, allow all edits, and decide all."""

from __future__ import annotations

from typing import Any

from amph_tui.console import details
from amph_tui.console.dialogs.choose import Choice, Choose
from amph_tui.console.dialogs.dialog import Dialog
from amph_tui.console.dialogs.verdicts import NO_RULE, AlwaysAllow, Modify, rejection
from amph_tui.console.handle import RunHandle
from amph_tui.console.widgets.text_view import heading
from amph_tui.formats.display import counted
from amph_tui.protocol.commands import AddRule, Approve, Reject
from amph_tui.protocol.rules import Rule
from amph_tui.state.views import CallView


def reject(run: RunHandle, call: CallView) -> None:
    _open(run, call, rejection(run, call))


def modify(run: RunHandle, call: CallView) -> None:
    if _is_open_to_change(run, call):
        _open(run, call, Modify(run, call))


def always(run: RunHandle, call: CallView) -> None:
    if _is_open_to_change(run, call):
        if call.request and call.request.proposed_rule:
            _open(run, call, AlwaysAllow(run, call, call.request.proposed_rule))
        else:
            run.app.notify(NO_RULE, severity="warning")


def all_edits(run: RunHandle, call: CallView) -> None:
    async def allow(rules: list[Rule]) -> None:
        for rule in rules:
            if refusal := await run.refusal(AddRule(rule=rule)):
                return run.app.notify(refusal, severity="warning")
        still = " Another rule still asks about this one." * (call.state == "held")
        revoke = f"{run.app.key_name('rules')} takes it back. Ignored files cannot be put back."
        return run.app.notify(f"All edits in this workspace are allowed for this run. {revoke}{still}")

    if call.state == "held" and call.request and call.request.edit_rules:
        run.app.run_action_worker(allow(call.request.edit_rules))
    else:
        run.app.notify("This key is for an edit of a file in the workspace.")


VERDICTS = {"reject": reject, "modify": modify, "always": always, "all_edits": all_edits}


def _open(run: RunHandle, call: CallView, dialog: Dialog[Any]) -> None:
    """Open a dialog that reports it if another console decides the call first.

    The dialog stays open then, because otherwise the rest of what is being typed would act as keys.
    """

    def check(at_first: str = call.state) -> None:
        if call.state != at_first and not dialog.sending:
            fate = f"{call.verdict.verdict} by {details.decided_by(call.verdict)}" if call.verdict else call.state
            dialog.show_error(f"This call no longer waits for you: it was {fate}.")

    run.app.push_screen(dialog)
    run.listen(dialog, check)


def _is_open_to_change(run: RunHandle, call: CallView) -> bool:
    if call.state == "unknown":
        run.app.notify("This call may have run already: it can only be run again as it was, or not.")
    return call.state == "held"


async def decide_all(run: RunHandle, calls: list[CallView]) -> None:
    """Decide only the calls that the dialog lists, even if more are held by the time it is answered."""
    blocks = []
    for number, call in enumerate(calls, start=1):
        blocks += [heading(f"{call.tool} · {number} of {len(calls)}"), *details.held_blocks(call)]
    choices = [
        Choice("", "", "Decide one by one"),
        Choice("approve", run.app.key_name("approve"), f"Approve all {len(calls)}"),
        Choice("reject", run.app.key_name("reject"), f"Reject all {len(calls)}"),
    ]
    if verdict := await run.app.push_screen_wait(Choose(counted(len(calls), "held call"), blocks, choices)):
        for call in calls:
            run.send(Approve(call=call.call) if verdict == "approve" else Reject(call=call.call))
