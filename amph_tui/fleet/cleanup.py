"""Choosing runs to delete, and deleting everything that they leave: journal, folder, queue entries and batch logs."""

from __future__ import annotations

import contextlib
import os
import shutil
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from amph_tui.config.folders import checkpoint_stores, run_home
from amph_tui.config.options import LaunchError
from amph_tui.fleet.jobs import Jobs
from amph_tui.fleet.processes import fleet_worker_log_path
from amph_tui.fleet.queue import discard_entries
from amph_tui.journal.deleting import Candidate, candidates, delete_runs
from amph_tui.journal.store import Store

WhyKept = Literal["live", "waiting", "queued", "batch", "budget", "changed"]


@dataclass
class Selection:
    runs: list[Candidate] = field(default_factory=list)
    kept: dict[str, WhyKept] = field(default_factory=dict)
    """The runs that match but must stay."""


def select(store: Store, *, before: float | None, batch: str | None, include_waiting: bool) -> Selection:
    """Select the runs whose last activity was before a time, the runs of a batch, or those that are both."""
    selection, listed = Selection(), candidates(store.database, batch=batch)
    matching = [run for run in listed if before is None or run.info.updated < before]
    for run in matching:
        if (why := _why_kept(run)) and (why == "live" or not include_waiting):
            selection.kept[run.info.id] = why
    # A batch's spending is the sum over its runs, so deleting some would let the others spend that much again.
    going = {run.info.id for run in matching} - selection.kept.keys()
    staying = [run.info for run in listed if run.info.id not in going]
    under_way = set() if batch else {run.batch for run in staying if run.batch and (run.live or run.status == "queued")}
    may_spend = {run.batch for run in staying if run.status not in ("finished", "stopped")} & Jobs(store).budgeted()
    for run in matching:
        if run.info.batch in may_spend and (run.info.tokens or run.info.cost):
            selection.kept.setdefault(run.info.id, "budget")
        elif run.info.batch in under_way:  # its results have not been printed yet
            selection.kept.setdefault(run.info.id, "batch")
    selection.runs = [run for run in matching if run.info.id not in selection.kept]
    return selection


def _why_kept(run: Candidate) -> WhyKept | None:
    info = run.info
    if info.live:
        return "live"
    if info.status == "queued" or (info.status == "crashed" and info.batch):  # A fleet worker takes that one over.
        return "queued"
    return "waiting" if run.in_inbox or (info.status == "parked" and not info.imported) else None


class Cleanup:
    """One deletion. Its fields say what has been done so far, so they hold even if `delete` raises an error."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self.deleted: list[Candidate] = []
        self.batches: list[str] = []
        """The batches that went with their last run."""
        self.freed = 0
        """Bytes on this machine."""
        self.problems: list[str] = []

    def delete(self, runs: Sequence[Candidate]) -> None:
        database = self._store.database
        size = database.size()
        try:
            for run in delete_runs(database, runs, lambda run: self._remove(run_home(run))):
                self.deleted.append(run)
        finally:
            if self.deleted:
                self._store.compact()
                self.freed += max(0, size - database.size())
                self._tidy_batches()
                self._free_checkpoints()

    def _free_checkpoints(self) -> None:
        from amph_tui.rewind.checkpoints import release_checkpoints
        from amph_tui.rewind.git import CheckpointError

        size = _size_of(stores := checkpoint_stores())
        try:
            release_checkpoints(stores, [run_home(run.info.id).name for run in self.deleted])
        except CheckpointError as error:
            self.problems.append(f"The checkpoints in {stores} could not be freed: {error}.")
        self.freed += max(0, size - _size_of(stores))

    def _tidy_batches(self) -> None:
        if not (of_batches := {run.info.id: run.info.batch for run in self.deleted if run.info.batch}):
            return
        self.batches = sorted(set(of_batches.values()) - Jobs(self._store).batch_ids())
        for batch in self.batches:
            self._remove(fleet_worker_log_path(batch))
        try:
            discard_entries(self._store, of_batches.keys(), self.batches)
        except LaunchError as error:
            self.problems.append(error.message)

    def _remove(self, path: Path) -> None:
        size = _size_of(path)
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path, ignore_errors=True)
        else:
            with contextlib.suppress(OSError):
                path.unlink()
        if os.path.lexists(path):
            self.problems.append(f"{path} could not be removed. Check that you may write to everything in it.")
            size -= _size_of(path)
        self.freed += size


def _size_of(path: Path) -> int:
    """The bytes in a file, or in a folder's files. Links are not followed."""
    size = 0
    with contextlib.suppress(OSError):
        if path.is_symlink() or not path.is_dir():
            return path.lstat().st_size
        for folder, _, names in os.walk(path):
            size += sum(os.lstat(os.path.join(folder, name)).st_size for name in names)
    return size
