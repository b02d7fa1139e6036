"""An eval's results, read from the store: by run, by case and by model, and against a baseline."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, cast

from amph_tui.config.options import RunOptions
from amph_tui.evals.statistics import Count, interval, p_value
from amph_tui.fleet.job_spec import JobSpec
from amph_tui.fleet.jobs import Jobs
from amph_tui.journal.errors import UnknownRunError
from amph_tui.journal.listing import RunInfo
from amph_tui.journal.overview import Totals
from amph_tui.journal.store import Store
from amph_tui.protocol.events import Scored
from amph_tui.protocol.trials import Case, Trial

Result = Literal["passed", "failed", "error", "unfinished"]
SIGNIFICANT = 0.05


@dataclass(frozen=True)
class RunResult:
    info: RunInfo
    trial: Trial
    options: RunOptions
    scored: Scored | None

    @property
    def result(self) -> Result:
        if self.scored:
            return "passed" if self.scored.passed else "failed"
        return "error" if self.info.status in ("finished", "failed", "exhausted", "stopped") else "unfinished"

    @property
    def why(self) -> str:
        if self.scored:
            return "; ".join(self.scored.faults)
        status, reason = self.info.status, self.info.reason
        return reason if reason and status == "failed" else f"{status}: {reason}".removesuffix(": ")

    @property
    def why_in_short(self) -> str:
        """Without any traceback."""
        return self.why if self.scored else self.why.partition("\n")[0]


@dataclass(frozen=True)
class CaseResult:
    case: Case
    runs: list[RunResult] = field(default_factory=list)

    @property
    def count(self) -> Count:
        return Count(sum(run.result == "passed" for run in self.runs), len(self.runs))

    @property
    def ended(self) -> Count:
        return Count(self.count.passed, sum(run.result != "unfinished" for run in self.runs))

    @property
    def is_flaky(self) -> bool:
        return 0 < self.ended.passed < self.ended.runs


@dataclass(frozen=True)
class Variant:
    """All the runs on one model, or on one side of an experiment. A run that has not passed counts against it."""

    label: str
    cases: dict[str, CaseResult] = field(default_factory=dict)

    @cached_property
    def runs(self) -> list[RunResult]:
        return [run for case in self.cases.values() for run in case.runs]

    @property
    def name(self) -> str:
        return self.label or next((run.info.model for run in self.runs if run.info.model), "no model")

    @property
    def pass_rate(self) -> float:
        return self.tally("passed") / len(self.runs)

    @property
    def interval(self) -> tuple[float, float]:
        return interval([case.count for case in self.cases.values()])

    @property
    def totals(self) -> Totals:
        return Totals.of([run.info for run in self.runs])

    def tally(self, result: Result) -> int:
        return sum(run.result == result for run in self.runs)


@dataclass(frozen=True)
class Difference:
    """Over the cases that both sides have, and the runs of them that have ended."""

    before: str
    after: str
    pairs: dict[str, tuple[Count, Count]]
    unmatched: int
    """The cases that only one side has results for."""
    redefined: int
    """The cases whose expectations are not the same on both sides."""
    errors: tuple[int, int]
    """The runs on each side that ended in an error."""

    @classmethod
    def between(cls, before: Variant, after: Variant, before_name: str) -> Difference:
        both = [(before.cases[name], case) for name, case in after.cases.items() if name in before.cases]
        pairs = {new.case.name: (old.ended, new.ended) for old, new in both if old.ended.runs and new.ended.runs}
        redefined = sum(old.case.expects != new.case.expects for old, new in both)
        unmatched = len(before.cases.keys() | after.cases.keys()) - len(pairs)
        errors = [sum(run.result == "error" for name in pairs for run in s.cases[name].runs) for s in (before, after)]
        return cls(before_name, after.name, pairs, unmatched, redefined, (errors[0], errors[1]))

    @property
    def better(self) -> list[str]:
        return [name for name, (old, new) in self.pairs.items() if new.passed * old.runs > old.passed * new.runs]

    @property
    def worse(self) -> list[str]:
        return [name for name, (old, new) in self.pairs.items() if new.passed * old.runs < old.passed * new.runs]

    @property
    def rates(self) -> tuple[float, float]:
        before, after = (sum(p[i].passed / p[i].runs for p in self.pairs.values()) for i in (0, 1))
        return before / (len(self.pairs) or 1), after / (len(self.pairs) or 1)

    @cached_property
    def p_value(self) -> float:
        return p_value(list(self.pairs.values()))

    @property
    def could_be_chance(self) -> bool:
        return self.p_value >= SIGNIFICANT


@dataclass(frozen=True)
class Report:
    id: str
    variants: list[Variant]
    baseline: str | None = None
    against_baseline: Sequence[Difference] = ()

    @cached_property
    def runs(self) -> list[RunResult]:
        return [run for variant in self.variants for run in variant.runs]

    @property
    def agent(self) -> str:
        return self.runs[0].info.agent

    @property
    def is_experiment(self) -> bool:
        return self.runs[0].trial.fork is not None

    @cached_property
    def cases(self) -> dict[str, CaseResult]:
        """Each case with its runs on all variants."""
        merged: dict[str, CaseResult] = {}
        for run in self.runs:
            merged.setdefault(run.trial.case.name, CaseResult(run.trial.case)).runs.append(run)
        return merged

    @cached_property
    def overall(self) -> Variant:
        return Variant("", self.cases)

    @cached_property
    def against_first(self) -> list[Difference]:
        first, *others = self.variants
        return [Difference.between(first, other, first.name) for other in others]

    @property
    def repeats_are_alike(self) -> bool:
        """Whether there are repeats, and those of each case have the same answer and as many tokens."""
        repeated = [case.runs for variant in self.variants for case in variant.cases.values() if case.runs[1:]]
        kinds = ({(run.info.answer, run.info.tokens) for run in runs} for runs in repeated)
        return bool(repeated) and all(run.scored for run in self.runs) and all(len(kind) == 1 for kind in kinds)

    @property
    def judged(self) -> list[Scored]:
        return [run.scored for run in self.runs if run.scored and run.scored.usage]


class Reports:
    """Reads reports, and keeps what cannot change, so that reading one again is quick. Raises `StoreError`."""

    def __init__(self, store: Store) -> None:
        self._store, self._jobs = store, Jobs(store)
        self._specs: dict[str, tuple[Trial, RunOptions]] = {}
        self._scores: dict[str, Scored] = {}

    def read(self, eval_id: str, baseline: str | None = None) -> Report:
        """By default, the baseline is the one that the eval was started with, unless that has been deleted."""
        report = self.alone(self._jobs.batch(eval_id, "eval").id)
        recorded = report.runs[0].trial.baseline
        if (baseline := baseline or (recorded if recorded in self._jobs.batch_ids() else None)) is None:
            return report
        earlier = self.alone(self._jobs.batch(baseline, "eval").id)
        by_name, differences = {variant.name: variant for variant in earlier.variants}, []
        for variant in report.variants:
            other = by_name.get(variant.name, earlier.variants[0])
            name = earlier.id if other.name == variant.name else f"{other.name} in {earlier.id}"
            differences.append(Difference.between(other, variant, name))
        return replace(report, baseline=earlier.id, against_baseline=differences)

    def alone(self, eval_id: str) -> Report:
        runs = self._store.runs(batch=eval_id)[::-1]
        if any(run.id not in self._specs for run in runs):
            for run, text in self._jobs.job_specs_in(eval_id).items():
                options = JobSpec.parse(text).options
                self._specs[run] = Trial.model_validate(options.trial), options
        variants: dict[str, Variant] = {}
        for info in (info for info in runs if info.id in self._specs):
            trial, options = self._specs[info.id]
            cases = variants.setdefault(trial.variant, Variant(trial.variant)).cases
            result = RunResult(info, trial, options, self._score(info))
            cases.setdefault(trial.case.name, CaseResult(trial.case)).runs.append(result)
        if not variants:
            raise UnknownRunError(f"The runs of the eval {eval_id} have been deleted.")
        return Report(eval_id, list(variants.values()))

    def _score(self, info: RunInfo) -> Scored | None:
        if info.passed is not None and info.id not in self._scores:
            for event in self._store.events_of_type(info.id, "scored", newest=1):
                self._scores[info.id] = cast(Scored, event)
        return self._scores.get(info.id)
