"""The command `restore`, and the question that `fork --restore-files` asks."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from amph_tui.cli import consent
from amph_tui.cli.flags import complete_runs, open_client
from amph_tui.cli.printing import print_notice
from amph_tui.config.options import LaunchError
from amph_tui.formats.display import counted

if TYPE_CHECKING:
    from amph_tui.client import RunClient
    from amph_tui.sessions.rewinding import RestorePreview, Rewinder

_LISTED = 200


@click.command()
@click.argument("run", shell_complete=complete_runs)
@click.option("--at", metavar="N", type=click.IntRange(min=0), help="As they were before step N.")
@click.option(
    "--undo",
    metavar="[N]",
    type=int,
    is_flag=False,
    flag_value=0,
    help="As they were before the last restore, or restore N.",
)
@click.option("--yes", "-y", is_flag=True, help="Do not ask.")
def restore(run: str, at: int | None, undo: int | None, yes: bool) -> None:
    """Put the workspace and the folder of RUN back. It shows what will change first, and it can be undone."""
    if (at is None) == (undo is None):
        raise click.UsageError("Give one of --at N and --undo.")
    client = open_client()
    rewinder = idle_rewinder(client, run := client.info(run).id)
    preview = rewinder.before_restore(undo or None) if at is None else rewinder.before_step(at)
    if agree_to(preview, yes=yes):
        known = set(preview.plan.left)
        done = rewinder.restore(preview)
        failed = [f"{label} was not put back: {why}." for label, why in preview.plan.left.items() if label not in known]
        put_back = f"Restore {done.number} put back {counted(len(done.files), 'file')}."
        print_notice(f"{put_back} To undo it: amph-tui restore {run} --undo")
        if failed:
            raise LaunchError("\n".join(failed))


def idle_rewinder(client: RunClient, run: str) -> Rewinder:
    if (info := client.info(run)).live:
        raise LaunchError(f"Run {run} is in use by {info.owner}. Use its console, or stop it first.")
    return client.rewinder(run)


def agree_to(preview: RestorePreview, *, yes: bool, was_asked_for: bool = False) -> bool:
    """Show what would change, and ask. False if nothing would, and an error if the answer is no.

    With no terminal, a restore that `was_asked_for` by a flag goes ahead if it undoes only the run's own changes.
    """
    lines = [f"  {text}{'  (changed outside the run since)' * is_outside}" for text, is_outside in preview.lines()]
    left = [f"  {'leave':<10}  {label}  ({why})" for label, why in preview.plan.left.items()]
    heading = "To put the files back as they were"
    if not lines:
        heading = "Nothing can be put back as it was" if left else "The files are already as they were"
    more = [f"  and {len(lines + left) - _LISTED:,} more"] if (lines + left)[_LISTED:] else []
    rows = [row.replace("\n", "\\n") for row in (lines + left)[:_LISTED]]
    print_notice("\n".join([f"{heading} {preview.aim}, in {preview.workspace}", *rows, *more]))
    streams = consent.standard_streams()
    is_agreed = was_asked_for and not consent.can_ask(streams) and not any(outside for _, outside in preview.lines())
    if not lines or yes or is_agreed:
        return bool(lines)
    if not (consent.can_ask(streams) and consent.confirm("Put them back? This can be undone.", streams)):
        raise LaunchError("Nothing was changed." + " Pass --yes to agree." * (not consent.can_ask(streams)))
    return True
