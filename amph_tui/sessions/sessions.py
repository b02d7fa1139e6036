"""A project, its store, and the runs that this process starts, resumes and forks in it."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from amph_tui.config.options import RunOptions
from amph_tui.config.settings import Settings, load_settings
from amph_tui.sessions.storage import open_user_store, translate_store_errors

if TYPE_CHECKING:
    from amph_tui.journal.store import Store
    from amph_tui.loading.launch import Launch
    from amph_tui.sessions.local_run import LocalRun
    from amph_tui.sessions.starting import RunStarter

BudgetCheck = Callable[[], str | None]
"""Returns the reason why a budget that several runs share allows no more model calls, or None if it does."""


class Sessions:
    """Its methods may block, and they raise `LaunchError`. The store and the engine are imported on first use."""

    def __init__(self, project: Path, settings: Settings | None = None, store: Store | None = None) -> None:
        self.project = Path(os.path.abspath(project))
        self.settings = settings or load_settings(self.project)
        self.owned: list[LocalRun] = []
        """The runs in this process that have not ended."""
        self.latest: LocalRun | None = None
        self.agreed_downloads: set[str] = set()
        self.agreed_reruns: set[str] = set()
        """The replays of wrapped programs in which a person has agreed that tools run again."""
        self.launches: dict[str, Launch] = {}
        """The `Launch` of each run that a script started with `watch`. A resume or fork in this process reuses it."""
        self.has_console = False
        """Whether a person can type the next goal, so that a conversation waits for it."""
        self._store = store
        self._store_lock = threading.Lock()

    @property
    def store(self) -> Store:
        with self._store_lock, translate_store_errors():
            if self._store is None:
                self._store = open_user_store()
            return self._store

    def start(
        self,
        options: RunOptions,
        *,
        run: str | None = None,
        launch: Launch | None = None,
        shared_budget_spent: BudgetCheck = lambda: None,
    ) -> LocalRun:
        """Load the agent and claim a new run. The run begins when the returned link is followed."""
        with translate_store_errors():
            starter = self._starter(shared_budget_spent)
            return self._own(starter.start(options, run or self.store.new_run_id(), launch))

    def again(self, run: str, options: RunOptions) -> LocalRun:
        """Start a new run with the goal, fields and model of this one, from the agent's current source."""
        with translate_store_errors():
            return self._own(self._starter().again(self.store.resolve(run), options))

    def resume(
        self,
        run: str,
        options: RunOptions,
        follow_up: str | None = None,
        *,
        shared_budget_spent: BudgetCheck = lambda: None,
    ) -> LocalRun:
        with translate_store_errors():
            return self._own(self._starter(shared_budget_spent).resume(self.store.resolve(run), options, follow_up))

    def fork(
        self,
        run: str,
        at: int,
        options: RunOptions,
        *,
        new_run: str | None = None,
        shared_budget_spent: BudgetCheck = lambda: None,
    ) -> LocalRun:
        """Make a new run with the steps before `at`. It waits there if `options.paused` is set."""
        with translate_store_errors():
            starter = self._starter(shared_budget_spent)
            return self._own(starter.fork(self.store.resolve(run), at, options, new_run or self.store.new_run_id()))

    def close(self) -> None:
        """Interrupt the runs in this process, and wait until each is recorded as resumable."""
        links = list(self.owned)
        for link in links:
            link.close()
        for link in links:
            link.wait()

    def _starter(self, shared_budget_spent: BudgetCheck = lambda: None) -> RunStarter:
        from amph_tui.sessions.starting import RunStarter

        return RunStarter(
            self.project,
            self.settings,
            self.store,
            self.agreed_downloads,
            self.agreed_reruns,
            self.launches,
            shared_budget_spent,
            self.has_console,
        )

    def _own(self, link: LocalRun) -> LocalRun:
        self.owned.append(link)
        self.latest = link
        link.cleanup.callback(self.owned.remove, link)
        return link
