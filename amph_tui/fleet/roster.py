"""The background processes that are alive, and what each serves. An entry expires like a lease unless it is renewed."""

from __future__ import annotations

from collections.abc import Collection

from amph_tui.journal.database import Connection
from amph_tui.journal.leases import LEASE_IS_CURRENT, is_held
from amph_tui.journal.store import Store


class Roster:
    def __init__(self, store: Store) -> None:
        self._store = store

    def register(self, process: str, serves: Collection[str]) -> None:
        """Add a process to the roster, or renew its entry."""

        def register(connection: Connection) -> None:
            connection.change("DELETE FROM amph_workers WHERE expires < {now} - 86400")
            connection.change_many(
                "INSERT INTO amph_workers VALUES (?, ?, {now} + ?) "
                "ON CONFLICT (process, serves) DO UPDATE SET expires = excluded.expires",
                [(process, name, self._store.lease_seconds) for name in serves],
            )

        self._store.database.transact(register, durable=False)

    def unregister(self, process: str) -> None:
        gone = "DELETE FROM amph_workers WHERE process = ?"
        self._store.database.run(lambda connection: connection.change(gone, process), retry=False)

    def alive(self, *serving: str) -> set[str]:
        """Return the live processes that serve any of these names, or all live processes if no name is given."""
        rows = self._store.database.rows(f"SELECT process, serves, {LEASE_IS_CURRENT} FROM amph_workers")
        return {who for who, what, current in rows if (not serving or what in serving) and is_held(current, who)}
