"""A batch's progress, and its results as a table, JSON or CSV."""

from __future__ import annotations

import csv
import io
import json
import shutil
import time
from collections.abc import Collection, Mapping, Sequence
from typing import Any, Literal, TextIO, cast

from amph_tui.cli import outcome
from amph_tui.cli.printing import clip, columns_of, json_line, print_notice, print_output, table
from amph_tui.fleet.batches import NO_PRICE
from amph_tui.fleet.job_spec import JobSpec
from amph_tui.fleet.jobs import Batch, Jobs
from amph_tui.formats.display import counted, escaped
from amph_tui.journal.listing import RunInfo
from amph_tui.journal.overview import Totals, count_statuses
from amph_tui.journal.store import Store
from amph_tui.protocol.events import ContextChanged, RunFinished
from amph_tui.state.run_state import RunState

OutputFormat = Literal["table", "json", "csv"]
PLAIN_LINE_SECONDS = 2.0
_EXITS = (("failed", 1), ("stopped", 1), ("exhausted", 4), ("parked", 3))
_STARTS_A_FORMULA = tuple("=+-@＝＋－＠")


class BatchProgress:
    """On a terminal, this rewrites one line. Elsewhere it prints a new line every few seconds."""

    def __init__(self, batch: Batch, stream: TextIO, printed: Collection[str] = ()) -> None:
        self._batch, self._stream, self._rewrites = batch, stream, stream.isatty()
        self._line, self._shown_at = "", -PLAIN_LINE_SECONDS
        self._printed = set(printed)

    def show(self, runs: Sequence[RunInfo]) -> None:
        if self._batch.max_cost is not None and any(run.cost_mark == "≥" for run in runs):
            self.print_once(NO_PRICE)
        line = f"{self._batch.kind.capitalize()} {self._batch.id}: {summarize_runs(runs)}"
        if line == self._line:
            return
        if self._rewrites:
            done = (
                20 * sum(run.status not in ("queued", "crashed") and not run.live for run in runs) // len(runs or [0])
            )
            self._stream.write(f"\r\x1b[K{clip(f'{_bar(done)} {line}', shutil.get_terminal_size().columns - 1)}")
            self._stream.flush()
            self._line = line
        elif time.monotonic() - self._shown_at >= PLAIN_LINE_SECONDS:
            print_notice(line, self._stream)
            self._line, self._shown_at = line, time.monotonic()

    def print_once(self, text: str) -> None:
        """Print a message, unless it has been printed before."""
        if text not in self._printed:
            self._printed.add(text)
            self.close()
            print_notice(text, self._stream)

    def close(self) -> None:
        if self._rewrites:
            self._stream.write("\r\x1b[K")
            self._line = ""


def summarize_runs(runs: Sequence[RunInfo]) -> str:
    if not runs:
        return "no runs"
    totals = Totals.of(runs)
    return f"{count_statuses(runs)}; {totals.tokens:,} tokens, {totals.cost_text}"


def next_steps(batch: Batch, runs: Sequence[RunInfo], in_inbox: Collection[str], *, budget_spent: bool) -> str:
    statuses = {run.status for run in runs if run.passed is None}  # A run that has its score is done.
    lines = [f"{batch.kind.capitalize()} {batch.id}: {summarize_runs(runs)}"]
    parked = [run for run in runs if run.status == "parked"]
    if any(run.id in in_inbox for run in parked):
        lines.append("Parked runs need a person. Answer in the inbox of `amph-tui`, or by: amph-tui open RUN")
    if stuck := [run for run in parked if run.id not in in_inbox]:
        lines.append(f"{len(stuck):,} parked with nothing for the inbox. The first, {stuck[0].id}: {stuck[0].reason}")
        lines.append("Lift a pause or a breakpoint by: amph-tui open RUN")
    if batch.host is None and statuses & {"queued", "running"}:
        lines.append(f"The workers go on with it. To end it: amph-tui {batch.kind} --stop {batch.id}")
    elif stuck or statuses & {"queued", "failed", "exhausted", "interrupted", "crashed"}:
        more = " --max-tokens N (or --max-cost)" if budget_spent and "exhausted" in statuses else ""
        lines.append(f"Go on with: amph-tui {batch.kind} --resume {batch.id}{more}")
    elif "parked" in statuses:
        lines.append(f"See the results later with: amph-tui {batch.kind} --show {batch.id}")
    return "\n".join(lines)


def exit_status(runs: Sequence[RunInfo]) -> int:
    statuses = {run.status for run in runs}
    return next((code for status, code in _EXITS if status in statuses), 0 if statuses <= {"finished"} else 130)


def print_results(store: Store, batch: Batch, runs: Sequence[RunInfo], form: OutputFormat, output: TextIO) -> None:
    """Print the results in the order of the goals file."""
    specs = {run: JobSpec.parse(text) for run, text in Jobs(store).job_specs_in(batch.id).items()}
    if form == "table":
        headings = ["RUN", "STATUS", "TOKENS", "COST", "GOAL", "ANSWER"]
        return print_output(
            table(headings, [_table_row(run) for run in runs], right=headings[2:4], width=columns_of(output)),
            output,
        )
    records = [_record(run, specs[run.id], _final_fields(store, run.id)) for run in runs]
    output.flush()
    if form == "json":
        output.buffer.write(json_line(json.dumps(records, ensure_ascii=False, indent=2)))
    else:
        output.buffer.write(_csv(records).encode())
    return output.buffer.flush()


def _bar(done: int) -> str:
    return "█" * done + "░" * (20 - done)


def _table_row(run: RunInfo) -> list[str]:
    return [run.id, run.status, f"{run.tokens:,}", run.cost_text, run.task, run.outcome]


def _final_fields(store: Store, run: str) -> dict[str, Any]:
    changes = (cast(ContextChanged, event) for event in store.events_of_type(run, "context_changed"))
    return RunState.of(change for change in changes if change.context == 0).context.own_fields


def _record(run: RunInfo, spec: JobSpec, final_fields: dict[str, Any]) -> dict[str, Any]:
    return {
        "run": run.id,
        "goal": run.goal,
        "status": run.status,
        "answer": run.answer,
        "reason": run.reason,
        "steps": run.steps,
        "tokens": run.tokens,
        "cost": None if run.cost_mark == "≥" else round(run.cost, 8),
        "fields": spec.options.fields,
        "final_fields": final_fields,
        "carried": spec.carried,
    }


def _csv(records: Sequence[Mapping[str, Any]]) -> str:
    """The fixed columns, then each field as the run left it, then the carried ones. A taken name gets a prefix."""
    groups = ("fields", "carried")
    fixed = [name for name in (records[0] if records else ()) if name not in (*groups, "final_fields")]
    records = [{**record, "fields": record["fields"] | record["final_fields"]} for record in records]
    columns = list(dict.fromkeys((group, name) for group in groups for record in records for name in record[group]))
    headings = list(fixed)
    for group, name in columns:
        headings.append(f"{group}.{name}" if name in headings else name)
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(map(_cell, headings))
    for record in records:
        cells = [*(record[name] for name in fixed), *(record[group].get(name) for group, name in columns)]
        writer.writerow(map(_cell, cells))
    return text.getvalue()


def _cell(value: Any) -> str:
    """A spreadsheet would run a cell that starts like a formula, unless an apostrophe says that it is text."""
    if not isinstance(value, str):
        return "" if value is None else escaped(json.dumps(value, ensure_ascii=False))
    text = escaped(value.replace("\r\n", "\n"))
    return f"'{text}" if text.lstrip().startswith(_STARTS_A_FORMULA) or text.startswith("\t") else text


def after_a_change(batch: Batch, runs: Sequence[RunInfo], store: Store) -> str:
    """How to go on with the runs whose resume was stopped by a change."""
    failed = [run.id for run in runs if run.status == "failed"]
    lasts = [event for run in failed for event in store.events(run, max(0, store.last_seq(run) - 1))]
    ends = [event for event in lasts if isinstance(event, RunFinished) and event.fork_at is not None]
    lines = []
    if reworded := sum(end.ways_on[0] == "accept_changes" for end in ends):
        command = f"amph-tui {batch.kind} --resume {batch.id} --accept-changes"
        lines.append(f"A change stopped {counted(reworded, 'run')}. Go on, with nothing run again: {command}")
    if others := [end for end in ends if end.ways_on[0] != "accept_changes"]:
        first = others[0]
        lines.append(
            f"{counted(len(others), 'run')} can go on only one by one. For {first.run}: {outcome.next_steps(first)}"
        )
    return "\n".join(lines)
