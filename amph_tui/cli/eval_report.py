"""Following an eval, and printing its report."""

from __future__ import annotations

import json
import textwrap
from collections.abc import Iterator
from typing import Any

from amph_tui.cli.batch_following import Follower
from amph_tui.cli.printing import clip, columns_of, json_line, print_notice, print_output, table
from amph_tui.cli.signals import INTERRUPTED
from amph_tui.evals import wording
from amph_tui.evals.documents import as_json, as_junit
from amph_tui.evals.report import Report, Reports
from amph_tui.fleet.jobs import Batch

MOST_LISTED = 50
"""With more cases than this, those that always pass are only counted."""
PARKED = 3


def follow_and_report(follower: Follower, queued: Batch, flags: dict[str, Any]) -> int:
    """Returns the exit status."""
    if flags["detach"]:
        follower.detach(queued)
        return 0
    runs, streams = follower.follow(queued), follower.streams
    report = Reports(follower.client.store).read(queued.id, flags.get("baseline"))
    if flags["as_json"]:
        streams.output.buffer.write(json_line(json.dumps(as_json(report), ensure_ascii=False, indent=2)))
        streams.output.buffer.flush()
    else:
        width = columns_of(streams.output)
        print_output("\n\n".join(_parts(report, width)) + "\n", streams.output)
    if flags["junit"]:
        flags["junit"].write_bytes(as_junit(report))
    follower.advise(queued, runs)
    print_notice(f"Browse its runs with: amph-tui open {report.id}", streams.errors)
    if follower.interrupted:
        return INTERRUPTED
    least = flags.get("min_pass_rate") or 0
    for variant in (under := [variant for variant in report.variants if variant.pass_rate < least]):
        print_notice(f"The pass rate on {variant.name} is {variant.pass_rate:.3g}, under {least:g}.", streams.errors)
    unfinished = {run.info.status for run in report.runs if run.result == "unfinished"}
    return 1 if under else PARKED if "parked" in unfinished else INTERRUPTED if unfinished else 0


def _parts(report: Report, width: int) -> Iterator[str]:
    def paragraph(text: str) -> str:
        return textwrap.fill(text, width - 1)

    yield wording.title(report)
    yield _cases(report, width)
    if not report.is_experiment and (failures := _failures(report, width)):
        yield failures
    headings = ["FORKS" if report.is_experiment else "MODEL", *wording.VARIANT_HEADINGS]
    rows = [[variant.name, *wording.variant_cells(variant)] for variant in report.variants]
    yield table(headings, rows, right=headings[1:], width=width)
    for difference in (*report.against_first, *report.against_baseline):
        lines = [paragraph(wording.verdict(report, difference))]
        for word, names in (("better", difference.better), ("worse", difference.worse)):
            for name in names[:MOST_LISTED] if not report.is_experiment else ():
                lead = f"  {word:<6}  {wording.movement(*difference.pairs[name])}  "
                lines.append(lead + clip(name, width - len(lead) - 1))
        yield "\n".join(lines)
    if remarks := [paragraph(remark) for remark in wording.remarks(report)]:
        yield "\n".join(remarks)


def _cases(report: Report, width: int) -> str:
    if report.is_experiment:
        runs = [[run.info.id, run.trial.variant, run.result, run.why or run.info.answer or ""] for run in report.runs]
        return table(["RUN", "FORK", "RESULT", "WHY, OR THE ANSWER"], runs, width=width)
    names = list(report.cases)
    if len(names) > MOST_LISTED:
        names = [name for name, case in report.cases.items() if case.count.passed < case.count.runs]
    headings = [clip(variant.name, 24) for variant in report.variants] if report.variants[1:] else ["PASSED"]
    rows = [[*(wording.case_cell(each.cases.get(name)) for each in report.variants), name] for name in names]
    others = len(report.cases) - len(names)
    return table([*headings, "CASE"], rows, width=width) + (f"\n{others:,} more always passed." if others else "")


def _failures(report: Report, width: int) -> str:
    """One run for each way in which a case failed."""
    lines: dict[tuple[str, str], str] = {}
    for run in (run for case in report.cases.values() for run in case.runs if run.result in ("failed", "error")):
        on = f" on {run.trial.variant}" if report.variants[1:] else ""
        shown = [f"✗ {run.info.id}{on}: {run.trial.case.name}", f"  {run.why_in_short}"]
        shown += [f"  The answer: {run.info.answer}"] if run.info.answer else []
        text = "\n".join(" " * (2 * bool(n)) + clip(line, width - 3) for n, line in enumerate(shown))
        lines.setdefault((run.trial.case.name, run.why), text)
    more = [f"… and {len(lines) - MOST_LISTED:,} more"] if len(lines) > MOST_LISTED else []
    return "\n".join([*list(lines.values())[:MOST_LISTED], *more])
