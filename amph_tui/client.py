"""`RunClient`, through which the console and the command line reach runs. Heavy modules are imported on first use."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from amph_tui.config.folders import log_path
from amph_tui.config.options import Consent, RunOptions
from amph_tui.config.settings import Settings
from amph_tui.sessions.sessions import Sessions
from amph_tui.sessions.storage import translate_store_errors

if TYPE_CHECKING:
    from amph_tui.journal.attached import StoredRun
    from amph_tui.journal.store import RunInfo
    from amph_tui.loading.sources import AgentSource
    from amph_tui.protocol.commands import Command
    from amph_tui.protocol.events import Event
    from amph_tui.protocol.programs import Program
    from amph_tui.sessions.local_run import LocalRun
    from amph_tui.sessions.rewinding import Rewinder

    Link = LocalRun | StoredRun


class RunClient(Sessions):
    """Adds consents, stored runs and background runs to `Sessions`, which covers the runs in this process.

    Its methods may block, so a screen calls them in a thread. They raise `LaunchError`.
    """

    def __init__(self, project: Path, settings: Settings | None = None) -> None:
        super().__init__(project, settings)
        self.detached: set[str] = set()
        """The runs that this client has sent to the background."""

    def consents(self, options: RunOptions, kind: str | None = None) -> list[Consent]:
        """Return what to ask before starting with these options. This runs none of the agent's code."""
        from amph_tui.sessions.consents import consents_for

        return consents_for(self, options, kind)

    def use_key(self, recipient: str, key: str) -> None:
        """From now on, send this key to that provider or server, in place of any other."""
        from amph_tui.models.typed_keys import hold_key
        from amph_tui.sessions.terminal import hide_in_log

        hide_in_log(key)
        hold_key(recipient, key)

    def open(self, run: str) -> StoredRun:
        from amph_tui.journal.attached import StoredRun

        def wake(run: str) -> None:
            from amph_tui.fleet.background import wake
            from amph_tui.sessions.children import exempt_from_cleanup

            with exempt_from_cleanup():
                wake(self, run)

        with translate_store_errors():
            return StoredRun(self.store, self.store.resolve(run), wake=wake)

    def tour(self, options: RunOptions | None = None) -> LocalRun:
        from dataclasses import replace

        return self.start(replace(options or RunOptions(), agent="tour", goal=None, model=None, base_url=None))

    def detach(self, run: str) -> None:
        """Let the calls in flight finish, then continue the run in a background process."""
        from amph_tui.fleet.background import detach

        with translate_store_errors():
            detach(self, run)
        self.detached.add(run)

    def send(self, run: str, command: Command) -> Event | None:
        """Post a command to a run in another process. Returns the event that answers it, or None if none came yet."""
        from amph_tui.fleet.background import send
        from amph_tui.sessions.children import exempt_from_cleanup

        with translate_store_errors(), exempt_from_cleanup():
            return send(self, run, command)

    def info(self, run: str) -> RunInfo:
        with translate_store_errors():
            return self.store.info(self.store.resolve(run))

    def rewinder(self, run: str) -> Rewinder:
        from amph_tui.sessions.rewinding import Rewinder
        from amph_tui.state.run_state import RunState

        with translate_store_errors():
            return Rewinder(RunState.of(self.store.events(run)))

    def agent_of(self, run: str, options: RunOptions) -> AgentSource | Program:
        """Return the file that a resume or a fork of this run would load, or its program, without running it."""
        from amph_tui.loading.sources import find_agent
        from amph_tui.sessions.origin import recorded_origin

        if options.agent:
            return find_agent(options.agent, self.project)
        with translate_store_errors():
            imported = self.store.info(run).imported
            origin = recorded_origin(self.store.events(run), self.project, imported)
        if origin.program or options.command:
            from amph_tui.sessions.programs import take_command

            return take_command(origin, options, self.project, run)
        return origin.locate(self.project, imported)

    def delete(self, run: str) -> str:
        """Remove a run with its log, its own folder and its checkpoints."""
        from amph_tui.fleet.cleanup import Cleanup

        with translate_store_errors():
            run, cleanup = self.store.resolve(run), Cleanup(self.store)
            while not cleanup.deleted:  # A run that changes in between is left, and so is looked at again.
                cleanup.delete([self.store.deletable(run)])
        return run

    def log_path(self, run: str) -> Path:
        return log_path(run)
