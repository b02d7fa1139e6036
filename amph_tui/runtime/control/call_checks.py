"""Which calls can be settled without a person, and what a person is shown about the others."""

from __future__ import annotations

from typing import Any

from amph_tui.formats.values import to_json_or_text
from amph_tui.protocol import events as ev
from amph_tui.protocol.controls import Controls
from amph_tui.protocol.rules import Rule
from amph_tui.runtime.control.rule_matching import propose_rule, rules_for_all_edits
from amph_tui.runtime.failures import headline
from amph_tui.runtime.interface import detached_context
from amph_tui.runtime.operation import Operation
from amph_tui.runtime.pending_calls import CallGroup, PendingCall
from amph_tui.tools.spec import ArgumentError, CallChannel, Preview, ToolError, ToolSpec, channel

PREVIEW_SECONDS = 30


def argument_error(spec: ToolSpec, arguments: dict[str, Any]) -> str | None:
    try:
        spec.validate(arguments)
    except Exception as error:
        return f"Bad arguments for {spec.tool_name}: {error if isinstance(error, ArgumentError) else headline(error)}"
    return None


def reason_to_hold(spec: ToolSpec, rule: Rule | None, *, rehearsing: bool) -> str | None:
    if rule and rule.effect == "ask":
        return f"a rule says to ask ({rule})"
    if spec.options.needs_approval:
        return "the tool needs approval"
    return "rehearsal mode is on" if rehearsing and not spec.options.read_only else None


def automatic_verdict(
    call: PendingCall, rule: Rule | None, controls: Controls, *, would_hold: bool
) -> ev.ApprovalResolved | None:
    """The verdict of a rule or of `--yes`. A call that would not be held needs no approval from either."""
    if rule and rule.effect == "deny":
        return ev.ApprovalResolved(call=call.id, verdict="rejected", by="rule", rule=rule)
    if would_hold and rule and rule.effect == "allow":
        return ev.ApprovalResolved(call=call.id, verdict="approved", by="rule", rule=rule)
    if would_hold and controls.yes:
        return ev.ApprovalResolved(call=call.id, verdict="approved", by="flag")
    return None


async def approval_request(
    operation: Operation, group: CallGroup, call: PendingCall, spec: ToolSpec, why: str
) -> ev.ApprovalRequested:
    """Raises `ToolError` if the tool's preview finds that the call cannot work."""
    preview = await _preview(operation, spec, call.input, CallChannel(earlier=group.changes_before(call)))
    arguments = to_json_or_text(call.arguments)
    return ev.ApprovalRequested(
        call=call.id,
        tool=call.tool,
        arguments=arguments,
        why=why,
        preview=preview,
        rehearsal=group.rehearsal,
        reflection=group.reflection,
        parameters=spec.tool_parameters,
        proposed_rule=propose_rule(spec, arguments),
        edit_rules=rules_for_all_edits(spec, arguments),
    )


async def _preview(
    operation: Operation, spec: ToolSpec, arguments: dict[str, Any], offer: CallChannel
) -> Preview | None:
    context = detached_context()
    context.run(channel.set, offer)
    task = operation.start(spec.preview(arguments), context)
    try:
        in_time = await operation.wait_for_work(PREVIEW_SECONDS)
        return task.result() if in_time else Preview(text="The preview took too long.")
    except ToolError:
        raise
    except Exception as error:
        return Preview(text=f"The preview failed: {headline(error)}")
    finally:
        operation.work = None
