"""Transactions on either database, so that everything above is written once.

Statements use `?` for parameters, and these names in braces for what the two dialects spell differently:
`now` (the database's clock, in seconds), `up_since`, `for_update`, and the column types `key` and `serial`.
"""

from __future__ import annotations

import contextlib
import functools
import threading
import time
import weakref
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from amph_tui.journal.errors import StoreError

T = TypeVar("T")
Row = tuple[Any, ...]

PATIENCE_SECONDS = 20.0
MOST_CONNECTIONS = 4


class Connection:
    def __init__(self, driver: Any, translate: Callable[[str], str]) -> None:
        self.driver = driver
        self._cursor = driver.cursor()
        self._translate = translate

    def change(self, statement: str, *values: object) -> int:
        """Returns how many rows it touched."""
        count: int = self._cursor.execute(self._translate(statement), values).rowcount
        return count

    def change_many(self, statement: str, rows: Sequence[Row]) -> None:
        self._cursor.executemany(self._translate(statement), rows)

    def rows(self, statement: str, *values: object) -> list[Row]:
        rows: list[Row] = self._cursor.execute(self._translate(statement), values).fetchall()
        return rows

    def row(self, statement: str, *values: object) -> Row | None:
        return next(iter(self.rows(statement, *values)), None)

    def close(self) -> None:
        with contextlib.suppress(Exception):
            self.driver.close()


class Database(ABC):
    name: str
    """For messages: a path, or a URL without its password."""
    failure: type[Exception]
    """What the driver raises."""

    def __init__(self) -> None:
        self.patience = PATIENCE_SECONDS
        self._idle: list[Connection] = []
        self._turns = threading.BoundedSemaphore(MOST_CONNECTIONS)
        self._translate = functools.cache(self.translator())
        weakref.finalize(self, _close_all, self._idle)

    @abstractmethod
    def translator(self) -> Callable[[str], str]: ...

    @abstractmethod
    def connect(self) -> Any:
        """A connection of the driver's, on which each statement commits by itself."""

    @abstractmethod
    def commit(self, connection: Connection, work: Callable[[Connection], T], durable: bool) -> T: ...

    @abstractmethod
    def tables(self, connection: Connection) -> list[str]:
        """The tables that are ours, or would be in the way of ours."""

    @abstractmethod
    def lock_schema(self, connection: Connection) -> None:
        """Keep other processes from migrating until this transaction ends."""

    @abstractmethod
    def may_pass(self, error: Exception) -> bool:
        """Whether trying again on a new connection may help."""

    @abstractmethod
    def explain(self, error: Exception) -> str: ...

    def run(self, work: Callable[[Connection], T], *, patient: bool = True) -> T:
        """Do `work` outside a transaction. It is done again after a lost connection, so it must bear repeating."""
        deadline, wait = None, 0.01
        while True:
            try:
                return self._attempt(work)
            except self.failure as error:
                deadline = deadline or time.monotonic() + self.patience
                if not (patient and self.may_pass(error) and time.monotonic() < deadline):
                    raise StoreError(self.explain(error)) from error
            time.sleep(wait)
            wait = min(wait * 2, 0.5)

    def transact(self, work: Callable[[Connection], T], *, durable: bool = True) -> T:
        """All of `work` or none. Unless it is `durable`, a power cut may undo it. Killing a process never does."""
        return self.run(lambda connection: self.commit(connection, work, durable))

    def rows(self, statement: str, *values: object) -> list[Row]:
        return self.run(lambda connection: connection.rows(statement, *values))

    def close(self) -> None:
        """Let go of idle connections. Using the database again opens new ones."""
        _close_all(self._idle)

    def _attempt(self, work: Callable[[Connection], T]) -> T:
        with self._turns:
            try:
                connection = self._idle.pop()
            except IndexError:
                connection = Connection(self.connect(), self._translate)
            try:
                result = work(connection)
            except BaseException:
                connection.close()  # which rolls back, whatever state it was left in
                raise
            self._idle.append(connection)
            return result


def _close_all(connections: list[Connection]) -> None:
    with contextlib.suppress(IndexError):
        while True:
            connections.pop().close()
