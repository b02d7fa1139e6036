"""Questions across runs: which match a filter, which belong together, and what they have cost."""

from __future__ import annotations

import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from amph_tui.formats.display import counted, dollars
from amph_tui.journal.listing import RunInfo

_ORDER = ("finished", "running", "queued", "waiting", "paused", "parked", "failed", "exhausted", "stopped", "crashed")
STATUSES = (*_ORDER, "interrupted")


@dataclass(frozen=True)
class RunFilter:
    """Each text is looked for without regard to case. What is left empty matches every run."""

    agent: str = ""
    model: str = ""
    status: str = ""
    batch: str = ""
    since: float = 0.0
    words: Sequence[str] = ()

    def matches(self, run: RunInfo) -> bool:
        named = ((self.agent, run.agent), (self.model, run.model), (self.status, run.status), (self.batch, run.batch))
        if run.started < self.since or any(wanted.lower() not in (has or "").lower() for wanted, has in named):
            return False
        parts = (run.id, run.agent, run.status, run.model, run.batch, run.inputs, run.goal[:2000], run.answer)
        text = " ".join(part[:2000] for part in parts if part).lower() if self.words else ""
        return all(word.lower() in text for word in self.words)


@dataclass(frozen=True)
class Totals:
    """What a fork copied from its parent was not spent again, so it is left out."""

    runs: int
    tokens: int
    cost: float
    cost_mark: str

    @classmethod
    def of(cls, runs: Sequence[RunInfo]) -> Totals:
        mark = max((run.cost_mark for run in runs), key=("", "~", "≥").index, default="")
        tokens, cost = sum(r.tokens - r.copied_tokens for r in runs), sum(r.cost - r.copied_cost for r in runs)
        return cls(len(runs), tokens, round(cost, 10), mark)

    @property
    def cost_text(self) -> str:
        return dollars(self.cost, self.cost_mark)


@dataclass(frozen=True)
class RunGroup:
    """The runs of a batch or an eval."""

    id: str
    runs: list[RunInfo]
    size: int
    """How many it has, of which a filter or a limit may have left some out."""

    @property
    def kind(self) -> str:
        return "experiment" if self.runs[0].in_experiment else "eval" if self.runs[0].in_eval else "batch"

    @property
    def count(self) -> str:
        return f"{len(self.runs):,} of " * (len(self.runs) < self.size) + counted(self.size, "run")

    @property
    def model(self) -> str:
        return ", ".join(dict.fromkeys(run.model for run in reversed(self.runs) if run.model))

    @property
    def result(self) -> str:
        if self.kind == "batch":
            return count_statuses(self.runs)
        unscored = [run for run in self.runs if run.passed is None]
        passed = f"{sum(run.passed is True for run in self.runs):,} passed"
        return f"{passed}; {count_statuses(unscored)}" if unscored else passed


def count_statuses(runs: Iterable[RunInfo]) -> str:
    counts = Counter(run.status for run in runs)
    statuses = sorted(counts, key=lambda status: _ORDER.index(status) if status in _ORDER else len(_ORDER))
    return ", ".join(f"{counts[status]:,} {status}" for status in statuses)


def grouped(runs: Iterable[RunInfo], size_of: Callable[[str], int]) -> list[RunInfo | RunGroup]:
    """Each group stands where the first of its runs did."""
    entries: list[RunInfo | RunGroup] = []
    groups: dict[str, RunGroup] = {}
    for run in runs:
        if run.batch is None:
            entries.append(run)
        elif run.batch in groups:
            groups[run.batch].runs.append(run)
        else:
            entries.append(groups.setdefault(run.batch, RunGroup(run.batch, [run], size_of(run.batch))))
    return entries


def by_day_and_model(runs: Iterable[RunInfo]) -> dict[tuple[str, str], Totals]:
    """Newest first. A run counts on the local day that it began, and for the model that it last used."""
    groups: dict[tuple[str, str], list[RunInfo]] = defaultdict(list)
    for run in runs:
        groups[time.strftime("%Y-%m-%d", time.localtime(run.started)), run.model or ""].append(run)
    keys = sorted(sorted(groups), key=lambda key: key[0], reverse=True)
    return {key: Totals.of(groups[key]) for key in keys}


def totals_rows(runs: Sequence[RunInfo]) -> list[list[str]]:
    """Under the headings day, model, runs, tokens and cost: each day's models, then each model, then everything."""
    totals = {(day, model or "no model"): each for (day, model), each in by_day_and_model(runs).items()}
    if len({day for day, _ in totals}) > 1 and len(models := sorted({run.model or "" for run in runs})) > 1:
        for model in models:
            totals["all days", model or "no model"] = Totals.of([run for run in runs if (run.model or "") == model])
    totals["all days", "all models"] = Totals.of(runs)
    return [[*key, f"{each.runs:,}", f"{each.tokens:,}", each.cost_text] for key, each in totals.items()]
