"""The one door through which the console and the command line reach runs. Heavy imports wait until they are needed."""

from __future__ import annotations

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from amph_tui.config.folders import data_folder, log_path, run_home
from amph_tui.config.options import Consent, LaunchError, RunOptions
from amph_tui.config.settings import Settings, load_settings

if TYPE_CHECKING:
    from amph_tui.journal.attached import StoredRun
    from amph_tui.journal.store import RunInfo, Store
    from amph_tui.loading.launch import Launch
    from amph_tui.loading.sources import AgentSource
    from amph_tui.protocol.commands import Command
    from amph_tui.protocol.events import Event
    from amph_tui.sessions.local_run import LocalRun

    Link = LocalRun | StoredRun


class RunClient:
    """Methods may block, so a screen calls them in a thread. They raise `LaunchError`."""

    def __init__(self, project: Path, settings: Settings | None = None) -> None:
        self.project = Path(os.path.abspath(project))
        self.settings = settings or load_settings(self.project)
        self.owned: list[LocalRun] = []
        """The runs in this process that have not ended."""
        self.latest: LocalRun | None = None
        self.detached: set[str] = set()
        self.agreed_downloads: set[str] = set()
        self.launches: dict[str, Launch] = {}
        """For the runs that a script started with `watch`: what a resume or a fork in this process starts from."""
        self._store: Store | None = None
        self._opening = threading.Lock()

    @property
    def store(self) -> Store:
        with self._opening, translate_store_errors():
            if self._store is None:
                from amph_tui.journal.store import open_store

                self._store = open_store(data_folder(), os.environ.get("AMPH_DATABASE_URL") or None)
            return self._store

    def consents(self, options: RunOptions, kind: str | None = None) -> list[Consent]:
        """What to ask before starting with these options. It runs none of the agent's code."""
        from amph_tui.sessions.consents import consents_for

        return consents_for(self, options, kind)

    def start(self, options: RunOptions, *, run: str | None = None, launch: Launch | None = None) -> LocalRun:
        """Load the agent and claim a new run, which begins when its link is followed."""
        from amph_tui.sessions.starting import start

        with translate_store_errors():
            return self._own(start(self, options, run or self.store.new_run_id(), launch))

    def resume(self, run: str, options: RunOptions, follow_up: str | None = None) -> LocalRun:
        from amph_tui.sessions.starting import resume

        with translate_store_errors():
            return self._own(resume(self, self.store.resolve(run), options, follow_up))

    def fork(self, run: str, at: int, options: RunOptions) -> LocalRun:
        """A new run with the steps before `at`. It waits there if `options.paused`, which a console's always does."""
        from amph_tui.sessions.starting import fork

        with translate_store_errors():
            return self._own(fork(self, self.store.resolve(run), at, options))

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
        """Let the calls in flight finish, and go on with the run in the background."""
        from amph_tui.fleet.background import detach

        with translate_store_errors():
            detach(self, run)
        self.detached.add(run)

    def send(self, run: str, command: Command) -> Event | None:
        """Leave a command for a run in another process. Returns its answer, or None if none has come yet."""
        from amph_tui.fleet.background import send
        from amph_tui.sessions.children import exempt_from_cleanup

        with translate_store_errors(), exempt_from_cleanup():
            return send(self, run, command)

    def info(self, run: str) -> RunInfo:
        with translate_store_errors():
            return self.store.info(self.store.resolve(run))

    def agent_of(self, run: str, options: RunOptions) -> AgentSource:
        """The file that a resume or a fork of this run would load. It is not run."""
        from amph_tui.loading.sources import find_agent
        from amph_tui.sessions.origin import recorded_origin

        if options.agent:
            return find_agent(options.agent, self.project)
        with translate_store_errors():
            imported = self.store.info(run).imported
            return recorded_origin(self.store.events(run), self.project, imported).locate(self.project, imported)

    def delete(self, run: str) -> str:
        """Remove a run with its log and its own folder."""
        import shutil

        with translate_store_errors():
            run = self.store.resolve(run)
            self.store.delete(run)
        shutil.rmtree(run_home(run), ignore_errors=True)
        return run

    def log_path(self, run: str) -> Path:
        return log_path(run)

    def close(self) -> None:
        """Interrupt the runs in this process, and wait until each is recorded as resumable."""
        links = list(self.owned)
        for link in links:
            link.close()
        for link in links:
            link.wait()

    def _own(self, link: LocalRun) -> LocalRun:
        self.owned.append(link)
        self.latest = link
        link.cleanup.callback(self.owned.remove, link)
        return link


@contextmanager
def translate_store_errors() -> Iterator[None]:
    from amph_tui.journal.store import StoreError

    try:
        yield
    except StoreError as error:
        raise LaunchError(str(error)) from error
