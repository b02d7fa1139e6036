"""The `runs` command."""

from __future__ import annotations

import json
import sys
import time
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import click

from amph_tui.cli.flags import open_client, read_age
from amph_tui.cli.printing import columns_of, json_line, print_notice, print_output, table
from amph_tui.journal.overview import STATUSES, RunFilter, RunGroup, Totals, by_day_and_model, grouped, totals_rows
from amph_tui.sessions.storage import translate_store_errors

if TYPE_CHECKING:
    from amph_tui.journal.listing import RunInfo

_JSON_FIELDS = ("id", "agent", "goal", "model", "status", "answer", "steps", "tokens", "cost", "started", "updated",
                "parent", "owner", "batch", "inputs", "passed")  # fmt: skip
_HEADINGS = ("RUN", "STARTED", "STATUS", "AGENT", "MODEL", "STEPS", "TOKENS", "COST", "GOAL OR INPUT", "ANSWER")
_NEEDS_WIDTH = {"STEPS": 160, "TOKENS": 150, "STARTED": 120, "AGENT": 100}
_MEMBERS_SHOWN = 3
"""On a terminal, so many runs of each batch or eval are listed."""


@click.command()
@click.argument("words", metavar="[WORD]...", nargs=-1)
@click.option("--agent", metavar="TEXT", default="", help="Only agents with this in their name.")
@click.option("--model", metavar="TEXT", default="", help="Only models with this in their name.")
@click.option("--status", metavar="STATUS", type=click.Choice(STATUSES), help="Only finished, failed, parked, ...")
@click.option("--batch", metavar="ID", default="", help="Only the runs of this batch or eval.")
@click.option("--since", metavar="AGE", callback=read_age, help="Only runs begun in the last 12h, 7d, 2w, ...")
@click.option("--totals", is_flag=True, help="Runs, tokens and cost, by day and model.")
@click.option("--json", "as_json", is_flag=True, help="One JSON array.")
@click.option("--limit", "-n", metavar="N", type=click.IntRange(min=1), help="Only the newest N.")
def runs(since: float | None, status: str | None, totals: bool, as_json: bool, limit: int | None, **texts: Any) -> None:
    """List runs, newest first. Each WORD must be in a run's goal, input, answer, or any other column."""
    wanted = RunFilter(**texts, status=status or "", since=0.0 if since is None else time.time() - since)
    with translate_store_errors():
        store = open_client().store
        found = store.runs(limit) if wanted == RunFilter() else list(filter(wanted.matches, store.runs()))[:limit]
        entries = [] if as_json or totals else grouped(found, store.batch_size)
    if as_json:
        click.echo(json_line(json.dumps(_records(found, totals=totals), ensure_ascii=False)), nl=False)
    elif not found:
        print_notice("There are no runs yet. Try: amph-tui tour" if wanted == RunFilter() else "No run matches.")
    elif totals:
        headings = ("DAY", "MODEL", "RUNS", "TOKENS", "COST")
        print_output(table(headings, totals_rows(found), right=headings[2:]))
    else:
        print_output(_table(entries, folds=sys.stdout.isatty() and wanted == RunFilter()))


def _records(found: list[RunInfo], *, totals: bool) -> list[dict[str, Any]]:
    if not totals:
        return [{name: getattr(run, name) for name in _JSON_FIELDS} for run in found]
    return [
        {"day": day, "model": model or None, "runs": each.runs, "tokens": each.tokens, "cost": each.cost}
        | {"cost_is_complete": each.cost_mark != "≥"}
        for (day, model), each in by_day_and_model(found).items()
    ]


def _table(entries: list[RunInfo | RunGroup], *, folds: bool) -> str:
    width = columns_of(sys.stdout)
    kept = [at for at, heading in enumerate(_HEADINGS) if width >= _NEEDS_WIDTH.get(heading, 0)]
    rows = [[row[at] for at in kept] for entry in entries for row in _rows(entry, folds=folds)]
    headings = [_HEADINGS[at] for at in kept]
    return table(headings, rows, right=("STEPS", "TOKENS", "COST"), widest=max(18, width // 6 + 4))


def _rows(entry: RunInfo | RunGroup, *, folds: bool) -> Iterator[list[str]]:
    if not isinstance(entry, RunGroup):
        yield _row(entry)
        return
    totals, first = Totals.of(entry.runs), entry.runs[-1]
    about = [entry.id, _when(first.started), entry.kind, first.agent, entry.model, ""]
    yield [*about, f"{totals.tokens:,}", totals.cost_text, entry.count, entry.result]
    shown = entry.runs[:_MEMBERS_SHOWN] if folds else entry.runs
    yield from (_row(run, indent="  ") for run in shown)
    if more := len(entry.runs) - len(shown):
        yield ["  …", *[""] * 7, f"{more:,} more", f"--batch {entry.id}"]


def _row(run: RunInfo, indent: str = "") -> list[str]:
    figures = [f"{run.steps:,}", f"{run.tokens:,}", run.cost_text]
    return [
        indent + run.id,
        _when(run.started),
        run.status,
        run.agent,
        run.model or "",
        *figures,
        run.task,
        run.outcome,
    ]


def _when(seconds: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(seconds))
