"""Starting, resuming and forking: everything between a person's options and a run that is ready to begin."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from amph_tui.config.folders import files_folder, log_path, run_home
from amph_tui.config.model_choice import secrets
from amph_tui.config.options import LaunchError, RunOptions
from amph_tui.loading.launch import Launch
from amph_tui.loading.loader import LoadedAgent, load
from amph_tui.loading.sources import AgentSource, find_agent
from amph_tui.protocol import events as ev
from amph_tui.protocol.commands import FollowUp
from amph_tui.protocol.controls import Controls
from amph_tui.sessions import terminal
from amph_tui.sessions.local_run import LocalRun
from amph_tui.sessions.origin import Origin, recorded_origin
from amph_tui.sessions.preparing import LaunchRequest, prepare

if TYPE_CHECKING:
    from amph_tui.client import RunClient
    from amph_tui.journal.writer import Writer


def start(sessions: RunClient, options: RunOptions, run: str, launch: Launch | None) -> LocalRun:
    if launch is None and not options.agent:
        raise LaunchError("Choose an agent to run.")
    source = _script() if launch else find_agent(options.agent or "", sessions.project)
    origin = Origin(project=str(sessions.project))
    origin.name_agent(source)
    with _claimed(sessions, run) as writer:
        if writer.seq:
            raise LaunchError(f"Run {run} has already begun. Go on with: amph-tui resume {run}")
        loaded = _load(sessions, run, origin, source, launch)
        return prepare(sessions, writer, LaunchRequest(run, loaded, origin, options))


def resume(sessions: RunClient, run: str, options: RunOptions, follow_up: str | None) -> LocalRun:
    with _claimed(sessions, run) as writer:
        past = sessions.store.events(run)
        if not past:
            batch = sessions.store.info(run).batch
            raise LaunchError(f"Run {run} has not begun. Go on with its batch: amph-tui batch --resume {batch}")
        if isinstance(past[-1], ev.RunFinished) and past[-1].status == "stopped":
            raise LaunchError(f"Run {run} was stopped for good. Go on from it with: amph-tui fork {run} --at N")
        if follow_up is not None and not follow_up.strip():
            raise LaunchError("A follow-up needs a goal.")
        link = prepare(sessions, writer, _request_from_past(sessions, run, run, past, past, options))
    if follow_up:
        link.send(FollowUp(goal=follow_up))
    return link


def fork(sessions: RunClient, parent: str, at: int, options: RunOptions) -> LocalRun:
    from amph_tui.state.forking import fork_events

    events, run = sessions.store.events(parent), sessions.store.new_run_id()
    try:
        past = fork_events(events, at, run)
    except ValueError as error:
        raise LaunchError(str(error)) from None
    with _claimed(sessions, run) as writer:
        request = _request_from_past(sessions, run, parent, past, events, options)
        if request.imported:  # the fork is this user's own, so it must not carry a stranger's address or servers
            for event in past:
                if isinstance(event, ev.RunStarted | ev.RunResumed):
                    event.origin = request.origin.model_dump(exclude_defaults=True)
        if files_folder(parent).is_dir():
            try:
                shutil.copytree(files_folder(parent), files_folder(run), symlinks=True)
            except OSError as error:
                raise LaunchError(f"The folder of run {parent} could not be copied: {error}") from None
        link = prepare(sessions, writer, request)
        try:
            writer.append(past)
        except BaseException:
            link.close()
            raise
    return link


def _request_from_past(
    sessions: RunClient,
    run: str,
    parent: str,
    past: Sequence[ev.Event],
    all_events: Sequence[ev.Event],
    options: RunOptions,
) -> LaunchRequest:
    imported = sessions.store.info(parent).imported
    origin = recorded_origin(all_events, sessions.project, imported)
    if imported and _switches_address(past) and not options.model:
        raise LaunchError("This imported run switches to a model at an address of its own. Choose one with --model.")
    launch = None if options.agent else sessions.launches.get(parent)
    if options.agent:
        source: AgentSource | None = find_agent(options.agent, sessions.project)
    else:
        source = _script() if launch else origin.locate(sessions.project, imported)
    origin.name_agent(source)
    controls = next(
        (event.controls for event in reversed(all_events) if isinstance(event, ev.ControlsChanged)), Controls()
    )
    return LaunchRequest(run, _load(sessions, run, origin, source, launch), origin, options, past, controls, imported)


def _switches_address(past: Sequence[ev.Event]) -> bool:
    changes = (change for event in past if isinstance(event, ev.ContextEdited) for change in event.changes)
    values = (value for change in changes if change.field == "run.model" for value in (change.value, change.previous))
    return any(isinstance(value, dict) and value.get("base_url") for value in values)


def _load(
    sessions: RunClient, run: str, origin: Origin, source: AgentSource | None, launch: Launch | None
) -> LoadedAgent:
    if launch:
        sessions.launches[run] = launch
        return LoadedAgent(launch, source)
    assert source is not None
    if terminal.runs_one_agent():
        os.chdir(origin.project)  # so that the agent's relative paths mean what they meant when the run began
    return load(source, Path(origin.project))


def _script() -> AgentSource | None:
    import sys

    file = getattr(sys.modules.get("__main__"), "__file__", None) or ""
    is_ours = Path(file).name == "__main__.py" or not file.endswith(".py")
    return None if is_ours else AgentSource(Path(os.path.abspath(file)), as_script=True)


@contextmanager
def _claimed(sessions: RunClient, run: str) -> Iterator[Writer]:
    """The lease and the log of a run. If the launch fails, a run that had not begun leaves nothing behind."""
    writer = sessions.store.claim(run)
    try:
        try:
            run_home(run).parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            run_home(run).mkdir(mode=0o700, exist_ok=True)
        except OSError as error:
            raise LaunchError(f"The run's folder {run_home(run)} cannot be made: {error.strerror}.") from None
        terminal.log_to(log_path(run), secrets())
        yield writer
    except BaseException:
        if not writer.seq:
            shutil.rmtree(run_home(run), ignore_errors=True)
        writer.release()
        raise
