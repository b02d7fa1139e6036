"""The command that deletes runs: by name, by age or by batch."""

from __future__ import annotations

import sys
import time
from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from amph_tui.cli import consent
from amph_tui.cli.flags import complete_runs, open_client, read_age
from amph_tui.cli.printing import print_notice, print_output, table
from amph_tui.formats.attachments import as_typed
from amph_tui.formats.display import counted
from amph_tui.sessions.storage import translate_store_errors

if TYPE_CHECKING:
    from amph_tui.fleet.cleanup import Cleanup, Selection, WhyKept
    from amph_tui.journal.deleting import Candidate
    from amph_tui.journal.store import Store

_KEPT: dict[WhyKept, str] = {
    "live": "live",
    "waiting": "waiting for a person",
    "queued": "queued",
    "batch": "part of a batch that is under way",
    "budget": "counted in the budget of a batch that can still go on",
    "changed": "changed by another process in the meantime",
}


@click.command()
@click.argument("runs", metavar="[RUN]...", nargs=-1, shell_complete=complete_runs)
@click.option(
    "--older-than", "age", metavar="AGE", callback=read_age, help="Runs with no activity for 12h, 30d, 2w, ..."
)
@click.option("--batch", metavar="BATCH", help="The runs of a batch: its id, a prefix of that, or `last`.")
@click.option("--include-waiting", is_flag=True, help="Also the runs that wait for a person or are queued.")
@click.option("--dry-run", is_flag=True, help="List the runs, and delete nothing.")
@click.option("--yes", "-y", is_flag=True, help="Do not ask first. With no terminal, nothing is asked.")
def delete(
    runs: tuple[str, ...], age: float | None, batch: str | None, include_waiting: bool, dry_run: bool, yes: bool
) -> None:
    """Remove each RUN, or the runs that --older-than and --batch select, with their logs and their own folders.

    A live run is never deleted, and forks stay whole. A batch goes with its last run.
    """
    from amph_tui.fleet.cleanup import select
    from amph_tui.fleet.jobs import Jobs

    if bool(runs) == (age is not None or batch is not None):
        raise click.UsageError(
            f"Name each RUN, or select runs with --older-than or --batch{', not both' * bool(runs)}."
        )
    store = open_client().store
    with translate_store_errors():
        if runs:
            return _delete_named(store, runs, dry_run)
        batch = None if batch is None else Jobs(store).batch(batch).id
        before = None if age is None else time.time() - age
        selection = select(store, before=before, batch=batch, include_waiting=include_waiting)
        if not selection.runs:
            print_output("There is nothing to delete.")
        elif dry_run:
            _list(selection.runs)
        else:
            _confirm(selection.runs, batch, yes)
            _delete_selected(store, selection)
        _report_kept(selection)


def _delete_named(store: Store, names: Sequence[str], dry_run: bool) -> None:
    from amph_tui.fleet.cleanup import Cleanup
    from amph_tui.journal.errors import StoreError

    runs = [store.deletable(run) for run in dict.fromkeys([store.resolve(name) for name in names])]
    if dry_run:
        return _list(runs)
    cleanup = Cleanup(store)
    try:
        cleanup.delete(runs)
    finally:
        deleted = {run.info.id for run in cleanup.deleted}
        for run in runs:
            if run.info.id in deleted:
                print_output(f"Deleted {run.info.id}.")
        _report_problems(cleanup)
    if left := [run.info.id for run in runs if run.info.id not in deleted]:
        raise StoreError(f"Another process has just worked on {', '.join(left)}, so that was not deleted.")


def _delete_selected(store: Store, selection: Selection) -> None:
    from amph_tui.fleet.cleanup import Cleanup

    cleanup = Cleanup(store)
    try:
        cleanup.delete(selection.runs)
    finally:
        if cleanup.deleted:
            count = len(cleanup.batches)
            batches = f", and {count:,} {'batch' if count == 1 else 'batches'}" if count else ""
            where = " on this machine. PostgreSQL reuses the space that the runs took there" if store.url else ""
            print_output(f"Deleted {_described(cleanup.deleted)}{batches}. Freed {_size(cleanup.freed)}{where}.")
        _report_problems(cleanup)
    for run in {run.info.id for run in selection.runs} - {run.info.id for run in cleanup.deleted}:
        selection.kept[run] = "changed"


def _confirm(runs: Sequence[Candidate], batch: str | None, yes: bool) -> None:
    terminal = consent.standard_streams()
    question = f"Delete {_described(runs)}{f' of batch {batch}' if batch else ''}? This cannot be undone."
    if not yes and consent.can_ask(terminal) and not consent.confirm(question, terminal):
        print_notice("Nothing was deleted.")
        sys.exit(1)


def _list(runs: Sequence[Candidate]) -> None:
    rows = [
        (
            run.id,
            time.strftime("%Y-%m-%d %H:%M", time.localtime(run.updated)),
            run.status,
            run.agent,
            as_typed(run.goal),
        )
        for run in (each.info for each in runs)
    ]
    print_output(table(("RUN", "LAST ACTIVE", "STATUS", "AGENT", "GOAL"), rows))
    print_output(f"Would delete {_described(runs)}.")


def _report_kept(selection: Selection) -> None:
    for why, label in _KEPT.items():
        if runs := [run for run, reason in selection.kept.items() if reason == why]:
            more = f", and {len(runs) - 3:,} more" if len(runs) > 3 else ""
            print_output(f"Skipped {counted(len(runs), 'run')}, {label}: {', '.join(runs[:3])}{more}.")
    if {"waiting", "queued"} & set(selection.kept.values()):
        print_output("To delete waiting and queued runs too, add --include-waiting.")


def _report_problems(cleanup: Cleanup) -> None:
    for problem in cleanup.problems:
        print_notice(f"Warning: {problem}")


def _described(runs: Sequence[Candidate]) -> str:
    statuses = Counter(run.info.status for run in runs).most_common()
    return f"{counted(len(runs), 'run')} ({', '.join(f'{count:,} {status}' for status, count in statuses)})"


def _size(size: int) -> str:
    for unit, scale in (("GB", 1e9), ("MB", 1e6), ("kB", 1e3)):
        if size >= scale:
            return f"{size / scale:,.1f} {unit}"
    return counted(size, "byte")
