"""The reports of several evals, by set and by kind of task."""

from collections.abc import Callable, Mapping
from typing import Any

Case = dict[str, Any]


def totals(reports: Mapping[str, dict[str, Any]]) -> str:
    """A Markdown table with a column for each report, which is what `eval --json` prints."""
    every = [case["carried"] for report in reports.values() for case in report["cases"]]

    def row(label: str, holds: Callable[[Case], bool] = _solved, **among: object) -> list[str]:
        cells = [label]
        for report in reports.values():
            cases = [case for case in report["cases"] if among.items() <= case["carried"].items()]
            cells.append(f"{sum(map(holds, cases))} of {len(cases)}")
        return cells

    rows = [["", *reports], ["---"] * (len(reports) + 1)]
    for name in dict.fromkeys(case["set"] for case in every):
        rows.append(row(f"**{name}**", set=name))
        rows += [row(kind, set=name, kind=kind) for kind in dict.fromkeys(c["kind"] for c in every if c["set"] == name)]
        rows += [
            row("held out", set=name, held_out=True),
            row("right calls, whatever the answer", _acted_rightly, set=name),
        ]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in [*rows, row("**all**")])


def _solved(case: Case) -> bool:
    return bool(case["pass_rate"] == 1)


def _acted_rightly(case: Case) -> bool:
    return any(check["name"] == "right_calls" and check["passed"] for check in case["runs"][0]["checks"])
