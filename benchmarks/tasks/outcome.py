"""How one solver did on one task, and the totals of many."""

import ast
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from benchmarks.tasks.task import Task, effects


@dataclass(frozen=True)
class Outcome:
    solver: str
    set: str
    task: str
    kind: str
    held_out: bool
    acted_rightly: bool
    fault: str | None
    effects: str
    answer: str | None
    seconds: float

    def __str__(self) -> str:
        verdict = f"FAILED: {self.fault[:300]}" if self.fault else "solved"
        return f"{self.solver:12} {self.task:22} {self.seconds:4.0f} s  {verdict}"


def judge(solver: str, set_name: str, task: Task, answer: str | None, error: str | None, seconds: float) -> Outcome:
    """Call this straight after the run, while its effects are there."""
    fault = wrong_effects = task.wrong_effects()
    if not fault and not answer:
        fault = f"raised {error}" if error else "gave no answer"
    elif not fault and answer and task.wrong_answer(answer):
        fault = f"answered {answer!r}"
    about = (solver, set_name, task.name, task.kind, task.held_out)
    return Outcome(*about, not wrong_effects, fault, repr(effects), answer, seconds)


def judge_again(outcome: Outcome, task: Task) -> Outcome:
    """A recorded outcome under today's checks."""
    if not outcome.answer:
        return outcome
    effects[:] = ast.literal_eval(outcome.effects)
    return judge(outcome.solver, outcome.set, task, outcome.answer, None, outcome.seconds)


def totals(outcomes: Sequence[Outcome]) -> str:
    """A Markdown table with a column for each solver."""
    solvers = list(dict.fromkeys(outcome.solver for outcome in outcomes))

    def row(label: str, among: Sequence[Outcome], cell: Callable[[list[Outcome]], str] = _solved) -> list[str]:
        return [label, *(cell([outcome for outcome in among if outcome.solver == solver]) for solver in solvers)]

    rows = [["", *solvers], ["---"] * (len(solvers) + 1)]
    for name in dict.fromkeys(outcome.set for outcome in outcomes):
        of_set = [outcome for outcome in outcomes if outcome.set == name]
        rows.append(row(f"**{name}**", of_set))
        kinds = dict.fromkeys(outcome.kind for outcome in of_set)
        rows += [row(kind, [outcome for outcome in of_set if outcome.kind == kind]) for kind in kinds]
        rows.append(row("held out", [outcome for outcome in of_set if outcome.held_out]))
        rows.append(row("right calls, whatever the answer", of_set, _acted_rightly))
    rows += [row("**all**", outcomes), row("time", outcomes, _minutes)]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in rows)


def _solved(outcomes: list[Outcome]) -> str:
    return f"{sum(outcome.fault is None for outcome in outcomes)} of {len(outcomes)}"


def _acted_rightly(outcomes: list[Outcome]) -> str:
    return f"{sum(outcome.acted_rightly for outcome in outcomes)} of {len(outcomes)}"


def _minutes(outcomes: list[Outcome]) -> str:
    return f"{sum(outcome.seconds for outcome in outcomes) / 60:.0f} min"
