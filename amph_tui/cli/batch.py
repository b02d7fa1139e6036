"""The `batch` command."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click

from amph_tui.cli import consent
from amph_tui.cli.batch_flags import (
    background_option,
    encoding_option,
    limit_options,
    limits_of,
    stored_action,
    wait_option,
    worker_option,
)
from amph_tui.cli.flags import complete_agents, open_client, some_options, to_options


@click.command()
@click.argument("agent", required=False, shell_complete=complete_agents)
@click.argument("goals_file", required=False, type=click.Path(path_type=Path))
@limit_options
@encoding_option
@some_options("model", "base_url", "model_options", "reply_style")
@some_options("rehearse", "yes", "breakpoints", "skills", "mcp", "workspace")
@click.option("--json", "as_json", is_flag=True, help="The results as JSON.")
@click.option("--csv", "as_csv", is_flag=True, help="The results as CSV.")
@click.option("--headless", is_flag=True, hidden=True)
@wait_option
@background_option
@worker_option
@click.option("--show", metavar="BATCH", help="Follow a batch and print its results, running nothing.")
@click.option("--resume", metavar="BATCH", help="Go on with a batch, and try again what failed or ran out.")
@click.option("--accept-changes", is_flag=True, help="With --resume: go on although the code has been reworded.")
@click.option("--stop", metavar="BATCH", help="Stop every run of a batch for good.")
@click.pass_context
def batch(ctx: click.Context, /, **flags: Any) -> None:
    """Queue one run of AGENT for each goal in GOALS_FILE, and print their results.

    GOALS_FILE holds a goal a line, or is .jsonl or .csv with a `goal` and fields of the agent's context.
    Other columns are carried along to the results.
    BATCH is a batch's id, a unique prefix of one, or `last`.
    """
    action = stored_action(ctx, flags, ("as_json", "as_csv", "headless"))
    if flags["as_json"] and flags["as_csv"]:
        ctx.fail("Choose one of --json and --csv.")
    if not action and flags["goals_file"] is None:
        ctx.fail("Give an AGENT and a GOALS_FILE.")
    from amph_tui.fleet.queue import require_dbos

    require_dbos()
    from amph_tui.cli.batch_following import follower_for
    from amph_tui.cli.batch_report import exit_status, print_results
    from amph_tui.cli.signals import INTERRUPTED
    from amph_tui.fleet import batches

    client, options = open_client(), to_options(**flags)
    if not action:
        consent.ask_before_start(client, options, downloads=False)
    with follower_for(client, flags) as follower:
        if action:
            queued = follower.stored(action, "batch")
        else:
            queued = follower.submit(batches.submit, options, flags["goals_file"], limits_of(flags))
        if flags["detach"]:
            return follower.detach(queued)
        runs, output = follower.follow(queued), follower.streams.output
        print_results(
            client.store, queued, runs, "json" if flags["as_json"] else "csv" if flags["as_csv"] else "table", output
        )
        follower.advise(queued, runs)
        ctx.exit(INTERRUPTED if follower.interrupted else exit_status(runs) or int(follower.deleted > 0))
