"""Checking an eval, and queueing its runs."""

from __future__ import annotations

import fnmatch
import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

from amph_tui.config.folders import data_folder
from amph_tui.config.model_choice import ModelChoice, address_for, is_at_provider, is_local
from amph_tui.config.options import ConsentNeededError, LaunchError, RunOptions
from amph_tui.evals.cases import CaseRow, read_cases, unchecked_notice
from amph_tui.evals.report import Reports
from amph_tui.fleet import batches
from amph_tui.fleet.goals import MAX_GOALS
from amph_tui.fleet.job_spec import JobSpec
from amph_tui.fleet.jobs import Batch
from amph_tui.formats.values import suggest
from amph_tui.protocol.stored_names import EVAL
from amph_tui.protocol.trials import Case, Trial
from amph_tui.scoring.functions import find_scorer
from amph_tui.sessions.downloads import consent_to_download
from amph_tui.sessions.workspace_copy import size_of

if TYPE_CHECKING:
    from amph_tui.sessions.local_run import LocalRun
    from amph_tui.sessions.sessions import Sessions

Warn = Callable[[str], None]


@dataclass(frozen=True)
class Plan:
    """What an eval and an experiment have in common."""

    repeat: int = 1
    scorers: Sequence[str] = ()
    judge: str | None = None
    judge_base_url: str | None = None
    baseline: str | None = None
    limits: batches.Limits = field(default_factory=batches.Limits)


def submit(
    sessions: Sessions,
    variants: Sequence[RunOptions],
    file: Path,
    plan: Plan,
    *,
    own_fleet_worker: bool,
    encoding: str | None = None,
    warn: Warn = print,
    confirm_guess: Callable[[], None] = lambda: None,
) -> Batch:
    """Queue all of the runs or none. `variants` has the options for each model."""
    agent = batches.load_agent(sessions, variants[0], own_fleet_worker=own_fleet_worker, warn=warn)
    with batches.reading_goals(warn, confirm_guess):
        rows = read_cases(file, agent, warn, encoding)
    refuse_too_many(runs := len(rows) * len(variants) * plan.repeat)
    template = trial_template(sessions, plan, [row.case for row in rows], variants[0])
    if not plan.scorers and (notice := unchecked_notice(rows)):
        warn(notice)
    earlier = Reports(sessions.store).alone(plan.baseline).cases if plan.baseline else None
    if earlier is not None and not any(row.case.name in earlier for row in rows):
        warn(f"The baseline {plan.baseline} has none of these cases, so there will be nothing to compare.")

    def options_for(row: CaseRow, variant: RunOptions) -> RunOptions:
        trial = template.model_copy(update={"case": row.case, "variant": variant.model or ""})
        given = {"agent": agent.spec, "goal": row.goal, "fields": row.fields}
        return replace(variant, trial=trial.model_dump(mode="json", exclude_defaults=True), **given)  # type: ignore[arg-type]

    limits = plan.limits
    for variant in variants if own_fleet_worker else ():
        link = batches.try_launch(sessions, options_for(rows[0], variant), limits, warn)
        warn_of_unknown_tools(link, [row.case for row in rows], warn)
        limits = one_at_a_time_if_local(link, limits)
        if link.config.works_on_files:
            require_room(variant.workspace or sessions.project, runs)
    # Models and repeats take turns, so that an eval that is cut short has not favoured one of them.
    each = (options_for(row, variant) for _ in range(plan.repeat) for row in rows for variant in variants)
    specs = [JobSpec.of(sessions, options) for options in each]
    is_only_ours = own_fleet_worker and (batches.has_paths(variants[0]) or plan.scorers)
    serves = None if is_only_ours else agent.name
    batch = batches.new_batch(new_eval_id(sessions), serves, limits, own_fleet_worker=own_fleet_worker)
    batches.queue(sessions, batch, specs, agent.title, agent.own_goal)
    return batch


def new_eval_id(sessions: Sessions) -> str:
    return EVAL + sessions.store.new_run_id()[:6]


def refuse_too_many(runs: int) -> None:
    if runs > MAX_GOALS:
        raise LaunchError(f"That would be {runs:,} runs, and the limit for an eval is {MAX_GOALS:,}.")


def trial_template(sessions: Sessions, plan: Plan, cases: Sequence[Case], options: RunOptions) -> Trial:
    """A trial of the first case, with the scorers and the judge that all of them share."""
    trial = Trial(case=cases[0], baseline=plan.baseline)
    trial.scorers = list(dict.fromkeys(find_scorer(spec, sessions.project) for spec in plan.scorers))
    has_criteria = any(case.expects.judge for case in cases)
    if has_criteria and not plan.judge:
        raise LaunchError("A case has a criterion for a judge. Name the judge's model with --judge.")
    if plan.judge and not has_criteria:
        raise LaunchError("--judge has nothing to do. Give it a criterion: the column `judge`, or --criterion.")
    if plan.judge:
        beside_the_agent = None if is_at_provider(plan.judge) else options.base_url
        flag = beside_the_agent if plan.judge_base_url is None else plan.judge_base_url
        choice = ModelChoice(plan.judge, address_for(plan.judge, sessions.settings, flag))
        trial.judge_model, trial.judge_base_url = choice.name, choice.address
        if not options.yes and (consent := consent_to_download(choice.name, sessions.agreed_downloads)):
            raise ConsentNeededError(consent)
    return trial


def warn_of_unknown_tools(link: LocalRun, cases: Sequence[Case], warn: Warn) -> None:
    if (tools := link.tools) is None:
        return
    named = dict.fromkeys(name for case in cases for name in (*case.expects.must_call, *case.expects.must_not_call))
    for name in named:
        if not fnmatch.filter([*tools, "request_human"], name):
            warn(
                f"A case names {name!r}, which is not among the tools that the agent begins with.{suggest(name, tools)}"
            )


def one_at_a_time_if_local(link: LocalRun, limits: batches.Limits) -> batches.Limits:
    """The local model answers one request at a time, and runs that take turns would spoil its cache."""
    is_on_local = any(is_local(model.name) for model in link.models)
    return replace(limits, concurrency=1) if is_on_local and limits.concurrency is None else limits


def require_room(workspace: Path, runs: int) -> None:
    needed, free = size_of(workspace.resolve()) * runs, shutil.disk_usage(data_folder()).free
    if needed > free:
        raise LaunchError(
            f"{runs:,} copies of {workspace} take {needed / 2**30:,.1f} GiB, and {free / 2**30:,.1f} GiB are free. "
            "Give a smaller folder with --workspace."
        )
