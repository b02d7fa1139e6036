"""The store in a PostgreSQL database, which many machines share."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from amph_tui.journal.database import Connection, Database, T
from amph_tui.journal.errors import StoreError
from amph_tui.journal.migrations import migrate, pending_migrations

_DIALECT = {
    "now": "CAST(extract(epoch FROM clock_timestamp()) AS DOUBLE PRECISION)",
    "up_since": "CAST(extract(epoch FROM pg_postmaster_start_time()) AS DOUBLE PRECISION)",
    "for_update": "FOR UPDATE",
    "key": "BIGINT PRIMARY KEY",
    "serial": "BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY",
}
_DEFAULTS = {"connect_timeout": 5, "keepalives_idle": 10, "tcp_user_timeout": 20_000, "application_name": "amph-tui"}
_SCHEMA_LOCK = int.from_bytes(b"amph")
_TRANSIENT_STATES = ("08", "40", "57P", "25P03", "53300")
"""Lost connections, deadlocks, shutdowns, a transaction that was left idle, and too many connections."""


class PostgresDatabase(Database):
    def __init__(self, url: str) -> None:
        super().__init__()
        try:
            import psycopg
        except ImportError:
            raise StoreError(
                "AMPH_DATABASE_URL names a PostgreSQL database, which needs the `fleet` extra. "
                'In the checkout, run: pip install ".[fleet]"'
            ) from None
        self.failure = psycopg.Error
        try:
            given = psycopg.conninfo.conninfo_to_dict(url)
        except psycopg.Error:  # its message may quote the password
            raise StoreError(
                "AMPH_DATABASE_URL cannot be read. Write postgresql://USER:PASSWORD@HOST:PORT/DATABASE, "
                "with any special character in the password percent-encoded."
            ) from None
        self._settings: dict[str, Any] = {**_DEFAULTS, **given, "client_encoding": "utf8"}
        # An unescaped @ in a password ends up in the host.
        host = str(given.get("host", "")).rpartition("@")[2] + (f":{given['port']}" if "port" in given else "")
        self.name = f"postgresql://{host}/{given.get('dbname', '')}"
        if "@" in str(given.get("host", ""))[1:]:
            raise StoreError("AMPH_DATABASE_URL has more than one @. In a password, write it as %40.")
        if self.run(lambda connection: pending_migrations(self, connection), retry=False):
            migrate(self)

    def translator(self) -> Callable[[str], str]:
        return lambda statement: statement.format_map(_DIALECT).replace("?", "%s")

    def connect(self) -> Any:
        import psycopg

        driver = psycopg.connect(autocommit=True, **self._settings)
        # Every commit waits for the disk. Otherwise a server crash could lose events while their writer carries on.
        # The timeout frees the rows that a frozen process has locked, so that its runs can be taken over.
        driver.execute(
            "SET synchronous_commit = on; SET idle_in_transaction_session_timeout = '15s'; "
            "SET default_transaction_isolation = 'read committed'"
        )
        return driver

    def commit(self, connection: Connection, work: Callable[[Connection], T], durable: bool) -> T:
        connection.change("BEGIN")
        result = work(connection)
        connection.change("COMMIT")
        return result

    def tables(self, connection: Connection) -> list[str]:
        listed = "SELECT tablename FROM pg_tables WHERE schemaname = current_schema() AND starts_with(tablename, ?)"
        return [name for (name,) in connection.rows(listed, "amph_")]

    def lock_schema(self, connection: Connection) -> None:
        connection.rows("SELECT pg_advisory_xact_lock(?)", _SCHEMA_LOCK)

    def is_transient(self, error: Exception) -> bool:
        import psycopg

        state = getattr(error, "sqlstate", None)
        return state.startswith(_TRANSIENT_STATES) if state else isinstance(error, psycopg.OperationalError)

    def explain(self, error: Exception) -> str:
        cause = str(error).strip().partition("\n")[0].rstrip(".")
        if self.is_transient(error):
            return f"The store {self.name} cannot be reached: {cause}. Check the server and AMPH_DATABASE_URL."
        return f"The store {self.name} refused: {cause}."
