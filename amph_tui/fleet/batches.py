"""Submitting, resuming and stopping a batch, which has one run for each goal in a file."""

from __future__ import annotations

import contextlib
import platform
import shutil
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from amph_tui.config.folders import run_home
from amph_tui.config.options import LaunchError, RunOptions
from amph_tui.context.context import custom_fields
from amph_tui.fleet import background
from amph_tui.fleet.agents import FleetAgent, FleetProgram
from amph_tui.fleet.columns import carried_notice, match_columns
from amph_tui.fleet.goals import read_goals
from amph_tui.fleet.job_spec import JobSpec
from amph_tui.fleet.jobs import Batch, Job, Jobs
from amph_tui.fleet.worker import SLOTS, FleetWorker
from amph_tui.formats.user_files import UserFileError, collecting_guesses, reporting_guesses
from amph_tui.journal.leases import whoami
from amph_tui.journal.listing import inputs_text
from amph_tui.journal.store import RunBusyError, StoreError
from amph_tui.protocol.commands import Stop
from amph_tui.protocol.events import RunFinished
from amph_tui.runtime.config import HOW_TO_GIVE_A_PRICE
from amph_tui.sessions.prices import unpriced_model

if TYPE_CHECKING:
    from amph_tui.sessions.local_run import LocalRun
    from amph_tui.sessions.sessions import Sessions

_ENCODING_HINT = "Or name its encoding, as in --encoding cp1251"
NO_PRICE = f"The model has no known price, so a budget of cost cannot hold this batch back. {HOW_TO_GIVE_A_PRICE}"


@dataclass(frozen=True)
class Limits:
    """Limits that apply to the batch as a whole."""

    concurrency: int | None = None
    max_tokens: int | None = None
    max_cost: float | None = None

    def apply_to(self, batch: Batch) -> Batch:
        return replace(batch, **{name: value for name, value in vars(self).items() if value is not None})


def submit(
    sessions: Sessions,
    options: RunOptions,
    file: Path,
    limits: Limits,
    *,
    own_fleet_worker: bool,
    encoding: str | None = None,
    warn: Callable[[str], None] = print,
    confirm_guess: Callable[[], None] = lambda: None,
) -> Batch:
    """Queue all of the goals or none. Everything that can be checked without running them is checked first.

    `confirm_guess` is called if the file's encoding was guessed, and can raise to keep the goals from being queued.
    """
    agent = load_agent(sessions, options, own_fleet_worker=own_fleet_worker, warn=warn)
    with reading_goals(warn, confirm_guess):
        goals = read_goals(file, warn, encoding=encoding, fields=custom_fields(agent.context))
        columns = match_columns(goals, agent.context, agent.title, file)
        each = [
            replace(options, agent=agent.spec, goal=g.text, fields=agent.fields_of(g, columns, file)) for g in goals
        ]
        if notice := carried_notice(columns, goals, agent.context):
            warn(f"{file}: {notice}")
    if own_fleet_worker:
        try_launch(sessions, each[0], limits, warn)
    carried = ({given: cell for given, cell in goal.fields.items() if columns[given] is None} for goal in goals)
    specs = [JobSpec.of(sessions, one, cells) for one, cells in zip(each, carried, strict=True)]
    # Paths are valid only on this machine, so a batch that has any is served only by its own fleet worker.
    name, serves = f"b{sessions.store.new_run_id()[:7]}", None if has_paths(options) else agent.name
    batch = new_batch(name, serves, limits, own_fleet_worker=own_fleet_worker)
    queue(sessions, batch, specs, agent.title, agent.own_goal)
    return batch


def has_paths(options: RunOptions) -> bool:
    return bool(options.skills or options.mcp or options.workspace or options.command)


def load_agent(
    sessions: Sessions, options: RunOptions, *, own_fleet_worker: bool, warn: Callable[[str], None]
) -> FleetAgent:
    if options.command:
        if options.agent or not own_fleet_worker:
            raise LaunchError(
                "A command takes the place of AGENT, and runs only here: leave that out, or add --worker."
            )
        return FleetProgram(options.command)
    if has_paths(options) and not own_fleet_worker:
        raise LaunchError("--skills, --mcp and --workspace name files, so give them to `amph-tui worker` instead.")
    for guess in sessions.settings.guesses:
        warn(guess)
    with reporting_guesses(warn):
        return FleetAgent(sessions, options.agent or "")


@contextlib.contextmanager
def reading_goals(warn: Callable[[str], None], confirm_guess: Callable[[], None]) -> Iterator[None]:
    try:
        with collecting_guesses() as guesses, reporting_guesses(lambda guess: warn(f"{guess} {_ENCODING_HINT}.")):
            yield
    except UserFileError as error:
        raise LaunchError(f"{error}. {_ENCODING_HINT}." if error.kind == "encoding" else str(error)) from None
    if guesses:
        confirm_guess()


def new_batch(name: str, serves: str | None, limits: Limits, *, own_fleet_worker: bool) -> Batch:
    """`serves` is the agent's name in the fleet, or None if only the batch's own fleet worker may take its runs."""
    batch = Batch(name, serves or name)
    return limits.apply_to(replace(batch, concurrency=SLOTS, host=platform.node()) if own_fleet_worker else batch)


def queue(sessions: Sessions, batch: Batch, specs: Sequence[JobSpec], agent: str, own_goal: str) -> None:
    runs: dict[str, None] = {}
    while len(runs) < len(specs):
        runs[sessions.store.new_run_id()] = None
    jobs = [
        Job(run, agent, spec.options.goal or own_goal, spec.dump(), inputs_text(spec.options.fields))
        for run, spec in zip(runs, specs, strict=True)
    ]
    Jobs(sessions.store).add(jobs, batch)


def resume(sessions: Sessions, batch: Batch, limits: Limits, *, accept_changes: bool = False) -> Batch:
    """Requeue the runs that failed, are exhausted or were interrupted, and those parked with nothing in the inbox.

    To accept changes, all parked runs are requeued, so that a later answer from the inbox finds them able to go on.
    """
    jobs, batch = Jobs(sessions.store), limits.apply_to(batch)
    jobs.set_limits(batch)
    waiting = set() if accept_changes else {item.run.id for item in sessions.store.inbox()}
    for run in sessions.store.runs(batch=batch.id):
        if run.status in ("failed", "exhausted", "interrupted") or (run.status == "parked" and run.id not in waiting):
            if accept_changes:
                job_spec = JobSpec.parse(jobs.job_spec(run.id) or "")
                job_spec.accepts_changes_at = sessions.store.last_seq(run.id)
                jobs.add([Job(run.id, run.agent, run.goal, job_spec.dump())])
            jobs.mark(run.id, "queued", only_from=[run.status])
    return batch


def stop(sessions: Sessions, batch: Batch) -> None:
    """Stop every run permanently. Queued runs go first, so that none starts in a slot that has just been freed."""
    jobs = Jobs(sessions.store)
    for run in sorted(sessions.store.runs(batch=batch.id), key=lambda run: run.live):
        if run.status not in ("finished", "stopped") and not _stop_idle(sessions, jobs, run.id):
            with contextlib.suppress(StoreError):  # The run has stopped in the meantime.
                sessions.store.post(run.id, Stop())


@contextlib.contextmanager
def fleet_worker_for(
    sessions: Sessions, name: str, *, takes_queued: bool = True, warn: Callable[[str], None] = print
) -> Iterator[FleetWorker]:
    jobs = Jobs(sessions.store)
    batch, job_spec = jobs.batch(name), JobSpec.parse(next(iter(jobs.job_specs_in(name).values())))
    is_batch, slots = batch.kind == "batch", batch.concurrency or SLOTS
    serves = {batch.id: RunOptions(agent=job_spec.options.agent if is_batch else None)}
    with FleetWorker(sessions, serves, slots, takes_queued=takes_queued, shares_queue=is_batch, warn=warn) as worker:
        yield worker
    # A verdict that arrived while this fleet worker was exiting found it on the roster, and so started no other.
    if any(not (job.leased or job.queued) for job in jobs.active(batch=name, max_queued=0)):
        background.start_fleet_worker(sessions, name, takes_queued=False)


def _stop_idle(sessions: Sessions, jobs: Jobs, run: str) -> bool:
    reason = "The batch was stopped."
    if not sessions.store.last_seq(run):
        return jobs.mark(run, "stopped", reason)
    try:
        with sessions.store.claim(run) as writer:
            stamp = {"run": run, "seq": writer.seq + 1, "time": time.time()}
            if sessions.store.info(run).status not in ("finished", "stopped"):
                writer.append([RunFinished(status="stopped", reason=reason, who=whoami()).model_copy(update=stamp)])
    except RunBusyError:
        return False
    return True


def try_launch(sessions: Sessions, options: RunOptions, limits: Limits, warn: Callable[[str], None]) -> LocalRun:
    """Launch a run and drop it before it begins, so that a fault shows once, and not in every run."""
    with reporting_guesses(warn):
        link = sessions.start(options)
    link.close()
    shutil.rmtree(run_home(link.run), ignore_errors=True)
    for notice in link.model_notices:
        warn(notice)
    if (limits.max_cost is not None or options.max_cost is not None) and unpriced_model(link.models):
        warn(NO_PRICE)
    return link
