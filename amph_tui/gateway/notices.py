"""Telling the operator what is outside the gate."""

from __future__ import annotations

from amph_tui.gateway.requests import ProgramRequest
from amph_tui.gateway.shared import Gateway

QUIET_SECONDS = 20
NOTHING_ARRIVED = (
    "No request has reached the gateway. A client with its own base_url, or on another protocol, is not gated."
)
_ONLY_TEXT = "A request offers the model no tools. If the program acts on the model's text, use --hold-replies."


def give_notices(gateway: Gateway, request: ProgramRequest) -> None:
    state = gateway.seam.state
    if outside := [tool.definition.name for tool in request.tools if tool.runs_at_provider]:
        gateway.warn_once(
            f"The provider itself runs {', '.join(outside)}, so no rule or verdict applies there. "
            "The editor can switch a tool off."
        )
    if not (request.tools or request.schema or state.calls or state.controls.hold_replies):
        gateway.warn_once(_ONLY_TEXT)


def may_pass_ungated(gateway: Gateway) -> bool:
    """Only if the operator relies on the gate for nothing."""
    state = gateway.seam.state
    controls, rules = state.controls, (*state.rules.run, *state.rules.project)
    has_budget = any(limit is not None for limit in (controls.max_steps, controls.max_tokens, controls.max_cost))
    holds = controls.rehearse or controls.hold_replies or controls.breakpoints or state.paused
    return not (gateway.is_a_check or holds or has_budget or any(rule.effect != "allow" for rule in rules))
