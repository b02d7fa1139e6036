"""The store of runs, on this machine or in a team's database.

Imports are deferred so that listing runs loads neither pydantic nor the other database's driver.
"""

from __future__ import annotations

import contextlib
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from amph_tui.journal.database import Connection, Database
from amph_tui.journal.deleting import Candidate, candidates, delete_runs
from amph_tui.journal.errors import RunBusyError, StoreError, UnknownRunError
from amph_tui.journal.leases import LEASE_SECONDS, whoami
from amph_tui.journal.listing import RUN_COLUMNS, InboxItem, RunInfo, key_range, last_seq
from amph_tui.protocol.storage import POSTED

if TYPE_CHECKING:
    from amph_tui.journal.writer import Writer
    from amph_tui.protocol.commands import Command
    from amph_tui.protocol.events import Event

__all__ = ["InboxItem", "RunBusyError", "RunInfo", "Store", "StoreError", "UnknownRunError", "open_store"]

RUN_ID = re.compile(r"(?!last\Z)[0-9A-Za-z][0-9A-Za-z_-]{0,63}")
"""An id also names the run's folder."""
_EVENTS_PER_READ = 20_000
_ERASE_DONE_COMMANDS = "UPDATE amph_commands SET body = '' WHERE done = 1 AND body <> ''"
"""Release 0.1.0 kept their text."""
_ITEM_KINDS: dict[str, Any] = {
    "approval_requested": "approval",
    "outcome_unknown": "unknown",
    "human_asked": "question",
}


def open_store(folder: Path, url: str | None = None) -> Store:
    """The PostgreSQL database at `url`, or else the SQLite file under `folder`, made or migrated as needed."""
    if not (url := (url or "").strip()):
        from amph_tui.journal.sqlite import SqliteDatabase

        return Store(SqliteDatabase(folder / "journal" / "runs.db"))
    if not (scheme := re.match(r"postgres(ql)?(\+\w+)?://", url)):
        raise StoreError("AMPH_DATABASE_URL must start with postgresql://. Unset it to keep runs on this machine.")
    from amph_tui.journal.postgres import PostgresDatabase

    url = "postgresql://" + url[scheme.end() :]
    return Store(PostgresDatabase(url), url)


class Store:
    """Safe to share between threads. Any method may raise `StoreError`."""

    def __init__(self, database: Database, url: str | None = None) -> None:
        self.database, self.url = database, url
        self.lease_seconds = LEASE_SECONDS

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        self.database.close()

    @property
    def name(self) -> str:
        """Where the store is, without any password."""
        return self.database.name

    def runs(self, limit: int | None = None, *, batch: str | None = None, batched: bool = True) -> list[RunInfo]:
        """Newest first. Without `batched`, the runs of batches and evals are left out."""
        where, values = ("started IS NOT NULL", ()) if batch is None else ("batch = ?", (batch,))
        where += "" if batched else " AND batch IS NULL"
        listed = f"SELECT {RUN_COLUMNS} FROM amph_runs WHERE {where} ORDER BY number DESC LIMIT ?"
        return [RunInfo.from_row(row) for row in self.database.rows(listed, *values, 2**62 if limit is None else limit)]

    def info(self, run: str) -> RunInfo:
        for row in self.database.rows(f"SELECT {RUN_COLUMNS} FROM amph_runs WHERE id = ?", _checked(run)):
            return RunInfo.from_row(row)
        raise _unknown(run)

    def batch_size(self, batch: str) -> int:
        return int(self.database.rows("SELECT count(*) FROM amph_runs WHERE batch = ?", batch)[0][0])

    def forks_of(self, run: str) -> list[str]:
        return [row[0] for row in self.database.rows("SELECT id FROM amph_runs WHERE parent = ?", run)]

    def has(self, run: str) -> bool:
        return bool(RUN_ID.fullmatch(run) and self.database.rows("SELECT 1 FROM amph_runs WHERE id = ?", run))

    def resolve(self, text: str) -> str:
        """The run that an id, a unique prefix of one, or `last` names."""
        if (text := text.strip()) == "last":
            for newest in self.runs(1):
                return newest.id
            raise UnknownRunError("There are no runs yet.")
        starting = "SELECT id FROM amph_runs WHERE substr(id, 1, ?) = ? ORDER BY id LIMIT 6"
        found: list[str] = [run for (run,) in self.database.rows(starting, len(text), _checked(text))]
        if not found:
            raise _unknown(text)
        if text in found or len(found) == 1:
            return min(found, key=len)
        more = ", and more" if len(found) > 5 else ""
        raise UnknownRunError(f"Several runs start with {text!r}: {', '.join(found[:5])}{more}. Give more of the id.")

    def new_run_id(self) -> str:
        while self.has(run := os.urandom(4).hex()):
            pass
        return run

    def events(self, run: str, after: int = 0) -> list[Event]:
        """The run's events whose `seq` is above `after`."""
        from amph_tui.formats.collector import collector_off
        from amph_tui.journal.rows import from_rows

        number = self.database.run(lambda connection: number_of(connection, run))
        page = "SELECT * FROM amph_events WHERE key BETWEEN ? AND ? ORDER BY key LIMIT ?"
        events: list[Event] = []
        with collector_off():
            while True:
                rows = self.database.rows(page, *key_range(number, after), _EVENTS_PER_READ)
                events += from_rows(run, rows)
                after += len(rows)
                if rows and events[-1].seq != after:
                    raise StoreError(f"Run {run} is damaged: events before number {events[-1].seq} are missing.")
                if len(rows) < _EVENTS_PER_READ:
                    return events

    def events_of_type(self, run: str, kind: str, newest: int | None = None) -> list[Event]:
        """In order, and at most the `newest` so many. Other events are not parsed."""
        from amph_tui.journal.rows import from_rows

        number = self.database.run(lambda connection: number_of(connection, run))
        listed = "SELECT * FROM amph_events WHERE key BETWEEN ? AND ? AND type = ? ORDER BY key DESC LIMIT ?"
        return from_rows(run, reversed(self.database.rows(listed, *key_range(number), kind, newest or 2**62)))

    def last_seq(self, run: str) -> int:
        return self.database.run(lambda connection: last_seq(connection, number_of(connection, run)))

    def claim(self, run: str) -> Writer:
        """Take the lease of a run, new or stored. Read its past events only after this."""
        from amph_tui.journal.writer import Writer

        if not RUN_ID.fullmatch(run):
            raise StoreError(f"{run!r} cannot be a run's id: use letters, digits, - and _.")
        return Writer(self.database, run, self.lease_seconds)

    def add_imported(self, run: str, events: Sequence[Event]) -> None:
        """Store a whole run in one transaction, marked as imported."""
        from amph_tui.journal.rows import to_row
        from amph_tui.journal.summary import Summary
        from amph_tui.journal.writer import INSERT_EVENT

        def add(connection: Connection) -> None:
            connection.change("INSERT INTO amph_runs (id) VALUES (?)", _checked(run))
            number = number_of(connection, run)
            connection.change_many(INSERT_EVENT, [to_row(number, event) for event in events])
            blank = Summary.load(connection, run, number)
            summary = blank.after(events)
            summary.row["imported"] = 1
            summary.save(connection, number, blank, events[-1].time)

        self.database.transact(add)

    def deletable(self, run: str) -> Candidate:
        """The run as `delete_runs` takes it. A run whose lease a process holds is refused."""
        for found in candidates(self.database, run=_checked(run)):
            if found.info.owner:
                raise RunBusyError(run, found.info.owner)
            return found
        raise _unknown(run)

    def delete(self, run: str) -> None:
        """Delete a run, unless a process holds its lease. Its forks have their own copies of its events."""
        while not list(delete_runs(self.database, [self.deletable(run)])):
            pass

    def compact(self) -> None:
        """Shrink the store after a deletion. Otherwise that happens when the last process closes it."""
        with contextlib.suppress(StoreError):
            self.database.run(lambda connection: connection.change(_ERASE_DONE_COMMANDS))
        self.database.settle()

    def post(self, run: str, command: Command) -> str:
        """Queue a command for the process that holds the run, now or next. Returns the id that its answer will have."""
        from amph_tui.protocol.commands import dump_command

        command_id = POSTED + os.urandom(8).hex()
        try:
            body = dump_command(command.model_copy(update={"id": command_id, "who": whoami()}))
        except ValueError as error:
            raise StoreError(f"This command has no JSON form: {error}") from error

        def enqueue(connection: Connection) -> None:
            number = number_of(connection, run, lock=True)  # so that commands are numbered in the order they commit
            if connection.row("SELECT 1 FROM amph_runs WHERE number = ? AND status = 'stopped'", number):
                raise StoreError(f"Run {run} was stopped, and takes no more commands. It can still be forked.")
            connection.change(
                "INSERT INTO amph_commands (run, id, body) VALUES (?, ?, ?) ON CONFLICT (id) DO NOTHING",
                *(number, command_id, body),
            )

        self.database.transact(enqueue)
        return command_id

    def inbox(self) -> list[InboxItem]:
        """Everything that waits for a person, except in imported runs that have not run here. The oldest is first."""
        from amph_tui.formats.collector import collector_off
        from amph_tui.journal.rows import from_rows

        items = []
        with collector_off():
            for item, since, key, time, kind, body, *rest in self.database.rows(
                f"""SELECT item, since, key, time, type, body, {RUN_COLUMNS} FROM amph_inbox
                JOIN amph_runs ON amph_runs.number = amph_inbox.run JOIN amph_events ON key = event
                WHERE imported = 0 ORDER BY since, key"""
            ):
                run = RunInfo.from_row(tuple(rest))
                event: Any = from_rows(run.id, [(key, time, kind, body)])[0]
                items.append(InboxItem(run, _ITEM_KINDS[kind], item.partition(" ")[2], since, event))
        return items


def number_of(connection: Connection, run: str, *, lock: bool = False) -> int:
    row = connection.row("SELECT number FROM amph_runs WHERE id = ?" + (" {for_update}" if lock else ""), _checked(run))
    if row is None:
        raise _unknown(run)
    return int(row[0])


def _checked(run: str) -> str:
    if not RUN_ID.fullmatch(run):
        raise _unknown(run)
    return run


def _unknown(run: str) -> UnknownRunError:
    return UnknownRunError(f"There is no run {run!r}. `amph-tui runs` lists them.")
