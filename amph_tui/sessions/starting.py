"""Starting, resuming and forking: the steps from a person's options to a run that is ready to begin."""

from __future__ import annotations

import os
import shutil
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from amph_tui.config.folders import files_folder, log_path, run_home
from amph_tui.config.model_choice import secrets
from amph_tui.config.options import LaunchError, RunOptions
from amph_tui.config.settings import Settings, load_settings
from amph_tui.formats.run_format import in_format
from amph_tui.formats.user_files import collecting_guesses
from amph_tui.loading.launch import Launch
from amph_tui.loading.loaded_agent import LoadedAgent
from amph_tui.loading.loader import load
from amph_tui.loading.sources import AgentSource, find_agent
from amph_tui.protocol import events as ev
from amph_tui.protocol.commands import FollowUp
from amph_tui.protocol.controls import Controls
from amph_tui.protocol.paths import ModelPath, parse_path
from amph_tui.runtime.images import RunImages
from amph_tui.sessions import restoring, terminal, trials
from amph_tui.sessions.local_run import LocalRun
from amph_tui.sessions.origin import Origin, format_of, recorded_origin
from amph_tui.sessions.preparing import prepare
from amph_tui.sessions.programs import take_command
from amph_tui.sessions.request import LaunchRequest, ProgramLaunch
from amph_tui.sessions.rewinding import Rewinder
from amph_tui.state.model_in_use import switched_model
from amph_tui.state.run_state import RunState

if TYPE_CHECKING:
    from amph_tui.journal.store import Store
    from amph_tui.journal.writer import Writer


@dataclass(frozen=True)
class RunStarter:
    """Holds what a launch needs from `Sessions`. It is separate because importing it imports the engine."""

    project: Path
    settings: Settings
    store: Store
    agreed_downloads: set[str]
    agreed_reruns: set[str]
    launches: dict[str, Launch]
    shared_budget_spent: Callable[[], str | None]
    has_console: bool

    def start(self, options: RunOptions, run: str, launch: Launch | None) -> LocalRun:
        if launch is None and not (options.agent or options.command):
            raise LaunchError("Choose an agent to run.")
        origin, source = Origin(project=str(self.project)), None
        if options.command:
            take_command(origin, options, self.project)
        else:
            source = _main_script() if launch else find_agent(options.agent or "", self.project)
        origin.name_agent(source)
        trials.take_trial(origin, options)
        with self._claimed(run) as writer:
            if writer.seq:
                raise LaunchError(f"Run {run} has already begun. Go on with: amph-tui resume {run}")
            if origin.program:
                return self._prepare(writer, ProgramLaunch(run, origin, options))
            loaded = self._load(run, origin, source, launch)
            return self._prepare(writer, LaunchRequest(run, loaded, origin, options))

    def again(self, earlier: str, options: RunOptions) -> LocalRun:
        """A new run from today's source, launched as an earlier one was, on the model that that one ended with."""
        events, run = self.store.events(earlier), self.store.new_run_id()
        with self._claimed(run) as writer:
            request = self._request_from_past(run, earlier, (), events, options, from_source=True)
            origin = request.origin
            if isinstance(request, ProgramLaunch):
                return self._prepare(writer, request)
            if not request.imported and (switch := switched_model(RunState.of(events))):
                origin.model, origin.base_url, origin.model_by_flag = switch["name"], switch["base_url"] or None, True
            skills = (Path(origin.project, file).parent for file in origin.skills.values() if file)
            request.options = replace(options, skills=tuple(folder for folder in skills if folder.is_dir()))
            origin.mcp_tools = []
            images = RunImages(events)  # Holding them keeps them where the new run finds those of its goal.
            link = self._prepare(writer, request)
            link.cleanup.callback(lambda: images)
            return link

    def resume(self, run: str, options: RunOptions, follow_up: str | None) -> LocalRun:
        with self._claimed(run) as writer:
            past = self.store.events(run)
            if not past:
                batch = self.store.info(run).batch
                raise LaunchError(f"Run {run} has not begun. Go on with its batch: amph-tui batch --resume {batch}")
            if isinstance(past[-1], ev.RunFinished) and past[-1].status == "stopped":
                raise LaunchError(f"Run {run} was stopped for good. Go on from it with: amph-tui fork {run} --at N")
            if not (isinstance(past[-1], ev.RunFinished) and past[-1].status == "finished"):
                self._refuse_if_continued(run)
            if follow_up is not None and not follow_up.strip():
                raise LaunchError("A follow-up needs a goal.")
            request = self._request_from_past(run, run, past, past, options)
            if follow_up and isinstance(request, ProgramLaunch):
                raise LaunchError("A wrapped program chooses its own goals, so it takes no follow-up.")
            link = self._prepare(writer, request)
        _tell_of_restores(link)
        if follow_up:
            link.send(FollowUp(goal=follow_up))
        return link

    def fork(self, parent: str, at: int, options: RunOptions, run: str) -> LocalRun:
        from amph_tui.state.forking import fork_events

        if options.skip_finished and options.restore_files:
            raise LaunchError("--restore-files undoes the calls that --skip-finished would count as done. Choose one.")
        if options.skip_finished:
            self._refuse_if_continued(parent)
        events = self.store.events(parent)
        try:
            past = fork_events(events, at, run, skip_finished=options.skip_finished)
        except ValueError as error:
            raise LaunchError(str(error)) from None
        rewinder = Rewinder(RunState.of(events))
        with self._claimed(run) as writer:
            if writer.seq:
                raise LaunchError(f"Run {run} has already begun. Go on with: amph-tui resume {run}")
            if files_folder(parent).is_dir():
                try:
                    shutil.copytree(files_folder(parent), files_folder(run), symlinks=True, dirs_exist_ok=True)
                except OSError as error:
                    raise LaunchError(f"The folder of run {parent} could not be copied: {error}") from None
            if copy := trials.copy_for(run, self._origin_from_past(parent, events, options)):
                trials.copy_for_fork(copy, rewinder, at, past)
            request = self._request_from_past(run, parent, past, events, options)
            if options.restore_files and not copy:
                _require_same_workspace(rewinder.before_step(at).workspace, options)
            # The fork counts as the user's own run, so it must not keep an untrusted base URL or servers.
            if self.store.info(parent).imported:
                for event in past:
                    if isinstance(event, ev.RunStarted | ev.RunResumed):
                        event.origin = request.origin.model_dump(exclude_defaults=True)
            link = self._prepare(writer, request)
            try:
                writer.append(past)
                if not copy:  # The parent's checkpoints are of another folder.
                    rewinder.hand_down(run)
                if options.restore_files and not copy:
                    for label, why in rewinder.restore_for_fork(run, at).plan.left.items():
                        link.seam.warn(f"{label} was not put back: {why}.")
            except BaseException:
                link.close()
                raise
        _tell_of_restores(link)
        return link

    def _refuse_if_continued(self, run: str) -> None:
        for child in self.store.forks_of(run):
            forks = [event for event in self.store.events(child) if isinstance(event, ev.RunForked)]
            if forks and forks[-1].skips_finished:
                raise LaunchError(
                    f"Run {run} already goes on in the fork {child}, and this would repeat that one's calls.",
                    f"Go on with that one: amph-tui resume {child}",
                )

    def _origin_from_past(self, parent: str, events: Sequence[ev.Event], options: RunOptions) -> Origin:
        origin = recorded_origin(events, self.project, self.store.info(parent).imported)
        trials.take_trial(origin, options)
        return origin

    def _request_from_past(
        self,
        run: str,
        parent: str,
        past: Sequence[ev.Event],
        all_events: Sequence[ev.Event],
        options: RunOptions,
        *,
        from_source: bool = False,
    ) -> LaunchRequest | ProgramLaunch:
        imported = self.store.info(parent).imported
        origin = self._origin_from_past(parent, all_events, options)
        recorded = (event.controls for event in reversed(all_events) if isinstance(event, ev.ControlsChanged))
        controls = Controls() if options.trial else next(recorded, Controls())
        if origin.trial and run != parent and not options.trial:
            origin.trial.fork, origin.trial.changes = None, []
        if imported:
            restoring.keep_redacted(past)
        if origin.program:
            take_command(origin, options, self.project, parent)
            return ProgramLaunch(run, origin, options, past, controls, all_events)
        if options.command:
            raise LaunchError(f"Run {parent} wrapped no program, so it takes no command. Name its file with --agent.")
        if imported and _switches_address(past) and not options.model:
            raise LaunchError(
                "This imported run switches to a model at an address of its own. Choose one with --model."
            )
        launch = None if options.agent or from_source else self.launches.get(parent)
        if options.agent:
            source: AgentSource | None = find_agent(options.agent, self.project)
        else:
            source = _main_script() if launch else origin.locate(self.project, imported)
        origin.name_agent(source)
        with in_format(format_of(past)):
            loaded = self._load(run, origin, source, launch)
        return LaunchRequest(run, loaded, origin, options, past, controls, imported)

    def _prepare(self, writer: Writer, request: LaunchRequest | ProgramLaunch) -> LocalRun:
        if isinstance(request, ProgramLaunch):
            from amph_tui.sessions.wrapping import prepare_program

            return prepare_program(request, writer, self.agreed_downloads, self.agreed_reruns, self.shared_budget_spent)
        project = Path(request.origin.project)
        settings = self.settings if project == self.project else load_settings(project)
        request.has_console = self.has_console
        relocating = trials.relocating_tools(request.run, request.origin)
        with in_format(format_of(request.past)), collecting_guesses() as guesses, relocating:
            link = prepare(request, writer, settings, self.agreed_downloads, self.shared_budget_spent)
        for guess in dict.fromkeys([*settings.guesses, *guesses]):
            link.seam.warn(guess)
        return link

    def _load(self, run: str, origin: Origin, source: AgentSource | None, launch: Launch | None) -> LoadedAgent:
        if launch:
            self.launches[run] = launch
            return LoadedAgent(launch, source)
        assert source is not None
        if terminal.runs_one_agent():
            os.chdir(origin.project)  # The agent's relative paths must resolve as they did when the run began.
        with collecting_guesses() as guesses, trials.relocating_tools(run, origin):
            loaded = load(source, Path(origin.project))
        loaded.warnings += guesses
        return loaded

    @contextmanager
    def _claimed(self, run: str) -> Iterator[Writer]:
        """Take a run's lease and open its log. If the launch fails, a run that had not begun leaves nothing behind."""
        writer = self.store.claim(run)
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


def _tell_of_restores(link: LocalRun) -> None:
    rewinder = Rewinder(link.seam.state)
    for note in rewinder.untold():
        link.send(note)
    if (last := next(reversed(rewinder.restores()), None)) and last.after is None:
        link.seam.warn(
            f"Putting the files back as they were {last.aim} was cut off part-way. "
            f"Do it again, or undo it with: amph-tui restore {link.run} --undo"
        )


def _require_same_workspace(recorded: str, options: RunOptions) -> None:
    if options.workspace and os.path.realpath(options.workspace) != recorded:
        raise LaunchError(f"The run's checkpoints are of {recorded}, so they cannot be put back in another workspace.")


def _switches_address(past: Sequence[ev.Event]) -> bool:
    changes = (change for event in past if isinstance(event, ev.ContextEdited) for change in event.changes)
    switches = (change for change in changes if isinstance(parse_path(change.field), ModelPath))
    values = (value for change in switches for value in (change.value, change.previous))
    return any(isinstance(value, dict) and value.get("base_url") for value in values)


def _main_script() -> AgentSource | None:
    file = getattr(sys.modules.get("__main__"), "__file__", None) or ""
    is_ours = Path(file).name == "__main__.py" or not file.endswith(".py")
    return None if is_ours else AgentSource(Path(os.path.abspath(file)), as_script=True)
