"""All the checks of one run."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from amph_tui.config.model_choice import make_model
from amph_tui.protocol.events import RunFinished, Scored
from amph_tui.protocol.stored_names import TRIAL_EDIT
from amph_tui.protocol.trials import Check, Trial
from amph_tui.runtime.failures import RunError
from amph_tui.scoring.expectations import check_expectations
from amph_tui.scoring.finished_run import finished_run
from amph_tui.scoring.functions import check_by_function
from amph_tui.scoring.judge import check_by_model
from amph_tui.state.run_state import RunState


@dataclass(frozen=True)
class Scorer:
    trial: Trial
    project: Path
    workspace: Callable[[], Path]
    redact: Callable[[str], str]

    async def score(self, state: RunState, end: RunFinished) -> Scored:
        trial, usage = self.trial, None
        if trial.changes and not any(edit.event.id == TRIAL_EDIT for edit in state.edits):
            raise RunError("The edit was not applied to this fork, so it says nothing about the edit.")
        run = finished_run(state, end.answer, trial.case, self.workspace)
        checks = [] if end.status == "finished" else [Check(name="finished", passed=False, detail=end.reason)]
        checks += check_expectations(run, trial.case.expects)
        checks += [await check_by_function(spec, self.project, run) for spec in trial.scorers]
        # A run that has failed already is not worth the judge's price.
        if trial.judge_model and (criterion := trial.case.expects.judge) and all(check.passed for check in checks):
            judge = make_model(trial.judge_model, trial.judge_base_url)
            check, usage = await check_by_model(judge, criterion, run, self.redact)
            checks.append(check)
        passed, code = all(check.passed for check in checks), state.origin.get("code")
        return Scored(passed=passed, checks=checks, code=str(code) if code else None, usage=usage)
