"""The options that `batch`, `eval` and `experiment` share."""

from __future__ import annotations

import math
from collections.abc import Collection
from typing import TYPE_CHECKING, Any

import click

from amph_tui.cli.flags import stacked

if TYPE_CHECKING:
    from amph_tui.fleet.batches import Limits


def _in_dollars(ctx: click.Context, parameter: click.Parameter, value: float | None) -> float | None:
    if math.isnan(value or 0):
        ctx.fail("Give a budget of cost in dollars, such as 0.50.")
    return value


def _encoding(ctx: click.Context, parameter: click.Parameter, name: str | None) -> str | None:
    try:
        "".encode(name or "utf-8")
    except (LookupError, ValueError):
        ctx.fail(f"No encoding is called {name!r}. Give one such as cp1251, gbk or shift_jis.")
    return name


_COUNT: dict[str, Any] = {"metavar": "N", "type": click.IntRange(0, 2**62)}
_DOLLARS: dict[str, Any] = {"metavar": "DOLLARS", "type": click.FloatRange(0, 1e15), "callback": _in_dollars}
limit_options = stacked(
    click.option(
        "--concurrency",
        "-j",
        metavar="N",
        type=click.IntRange(1, 256),
        help="Runs at once, over all workers. Default: 4 with its own worker, else as many as the workers take.",
    ),
    click.option("--max-tokens", "total_tokens", **_COUNT, help="A budget for all the runs together."),
    click.option("--max-cost", "total_cost", **_DOLLARS, help="A budget for all the runs together."),
    click.option("--max-tokens-each", "max_tokens", **_COUNT, help="A budget for each run."),
    click.option("--max-cost-each", "max_cost", **_DOLLARS, help="A budget for each run."),
    click.option("--max-steps", **_COUNT, help="A budget for each run."),
)
TOTAL_LIMITS = {"concurrency", "total_tokens", "total_cost"}

encoding_option = click.option(
    "--encoding", metavar="NAME", callback=_encoding, help="The file's encoding if it is not Unicode, such as cp1251."
)
wait_option = click.option("--wait", is_flag=True, help="Stay until people have answered the runs that wait for them.")
background_option = click.option("--detach", is_flag=True, help="Go on in the background, and print the id.")
worker_option = click.option(
    "--worker/--no-worker", default=None, help="Do the runs here. Default: yes, unless AMPH_DATABASE_URL is set."
)
scorer_option = click.option(
    "--scorer", "scorers", metavar="FILE:NAME", multiple=True, help="A Python function of the finished run. Repeatable."
)


def limits_of(flags: dict[str, Any]) -> Limits:
    from amph_tui.fleet.batches import Limits

    return Limits(flags["concurrency"], flags["total_tokens"], flags["total_cost"])


def stored_action(ctx: click.Context, flags: dict[str, Any], allowed: Collection[str]) -> str | None:
    """Which of --show, --resume and --stop was given. With one, options for a new batch or eval are refused."""
    actions = [name for name in ("show", "resume", "stop") if flags[name] is not None]
    if len(actions) > 1:
        ctx.fail("Choose one of --show, --resume and --stop.")
    if flags["accept_changes"] and actions != ["resume"]:
        ctx.fail("--accept-changes goes with --resume.")
    allowed = {*allowed, *actions, "wait", "detach", *((*TOTAL_LIMITS, "accept_changes") * (actions == ["resume"]))}
    for parameter in ctx.command.params if actions else ():
        given = ctx.get_parameter_source(parameter.name or "") is click.core.ParameterSource.COMMANDLINE
        if given and parameter.name not in allowed:
            new = f"a new {ctx.command.name}"
            ctx.fail(f"{parameter.get_error_hint(ctx)} is for {new}, and does not go with --{actions[0]}.")
    return next(iter(actions), None)
