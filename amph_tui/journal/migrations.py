"""The store's format. Its version is the number of migrations applied; a released one is never changed."""

from __future__ import annotations

import contextlib
import json
from collections.abc import Callable
from dataclasses import dataclass

from amph_tui.journal.database import Connection, Database
from amph_tui.journal.errors import StoreError
from amph_tui.journal.listing import inputs_text, key_range, storable


@dataclass(frozen=True)
class Migration:
    name: str
    statements: tuple[str, ...]
    fill: Callable[[Connection], None] | None = None
    """Gives new columns their values in the rows that are there."""


def _fill_inputs_and_copied(connection: Connection) -> None:
    for number, orders in connection.rows("SELECT run, orders FROM amph_jobs"):
        with contextlib.suppress(ValueError, LookupError, TypeError, AttributeError):  # none, or damaged
            inputs = inputs_text(json.loads(orders)["options"]["fields"])
            connection.change("UPDATE amph_runs SET inputs = ? WHERE number = ?", storable(inputs), number)
    listed = "SELECT type, body FROM amph_events WHERE key BETWEEN ? AND ? AND type IN (?, ?) ORDER BY key"
    for (number,) in connection.rows("SELECT number FROM amph_runs WHERE parent IS NOT NULL"):
        spent = copied = (0, 0.0)
        for kind, body in connection.rows(listed, *key_range(number), "model_replied", "run_forked"):
            with contextlib.suppress(ValueError, TypeError, AttributeError):
                usage = json.loads(body).get("usage", {})
                tokens = usage.get("input_tokens", 0) + usage.get("output_tokens", 0)
                spent = spent[0] + tokens, spent[1] + (usage.get("cost") or 0.0)
            copied = spent if kind == "run_forked" else copied
        connection.change("UPDATE amph_runs SET copied_tokens = ?, copied_cost = ? WHERE number = ?", *copied, number)


MIGRATIONS = [
    Migration(
        "runs, events, inbox, commands and batches",
        (
            """CREATE TABLE amph_runs (
                number {serial},
                id TEXT NOT NULL UNIQUE,
                agent TEXT NOT NULL DEFAULT '',
                goal TEXT NOT NULL DEFAULT '',
                model TEXT,
                parent TEXT,
                status TEXT NOT NULL DEFAULT 'running',
                answer TEXT,
                reason TEXT NOT NULL DEFAULT '',
                steps BIGINT NOT NULL DEFAULT 0,
                tokens BIGINT NOT NULL DEFAULT 0,
                cost DOUBLE PRECISION NOT NULL DEFAULT 0,
                cost_mark TEXT NOT NULL DEFAULT '',
                started DOUBLE PRECISION,
                updated DOUBLE PRECISION,
                imported INTEGER NOT NULL DEFAULT 0,
                lease TEXT,
                expires DOUBLE PRECISION,
                owner TEXT,
                process TEXT,
                batch TEXT
            )""",
            "CREATE INDEX amph_runs_by_batch ON amph_runs (batch) WHERE batch IS NOT NULL",
            "CREATE INDEX amph_runs_open ON amph_runs (number) WHERE status NOT IN ('finished', 'stopped')",
            # The key has the run's number in its high bits and the event's seq below, so no other index is needed.
            """CREATE TABLE amph_events (
                key {key},
                time DOUBLE PRECISION NOT NULL,
                type TEXT NOT NULL,
                body TEXT NOT NULL
            )""",
            """CREATE TABLE amph_inbox (
                run BIGINT NOT NULL,
                item TEXT NOT NULL,
                event BIGINT NOT NULL,
                since DOUBLE PRECISION NOT NULL,
                place TEXT,
                PRIMARY KEY (run, item)
            )""",
            """CREATE TABLE amph_commands (
                number {serial},
                run BIGINT NOT NULL,
                id TEXT NOT NULL UNIQUE,
                body TEXT NOT NULL,
                done INTEGER NOT NULL DEFAULT 0
            )""",
            "CREATE INDEX amph_commands_open ON amph_commands (run) WHERE done = 0",
            """CREATE TABLE amph_jobs (
                run {key},
                orders TEXT NOT NULL,
                setbacks BIGINT NOT NULL DEFAULT 0,
                steps_then BIGINT NOT NULL DEFAULT 0
            )""",
            """CREATE TABLE amph_batches (
                id TEXT PRIMARY KEY,
                agent TEXT NOT NULL,
                concurrency BIGINT,
                max_tokens BIGINT,
                max_cost DOUBLE PRECISION,
                host TEXT,
                created DOUBLE PRECISION NOT NULL
            )""",
            """CREATE TABLE amph_workers (
                process TEXT NOT NULL,
                serves TEXT NOT NULL,
                expires DOUBLE PRECISION NOT NULL,
                PRIMARY KEY (process, serves)
            )""",
        ),
    ),
    Migration(
        "a run's inputs, its score, and what a fork has copied",
        (
            "ALTER TABLE amph_runs ADD COLUMN inputs TEXT NOT NULL DEFAULT ''",
            "ALTER TABLE amph_runs ADD COLUMN passed INTEGER",
            "ALTER TABLE amph_runs ADD COLUMN copied_tokens BIGINT NOT NULL DEFAULT 0",
            "ALTER TABLE amph_runs ADD COLUMN copied_cost DOUBLE PRECISION NOT NULL DEFAULT 0",
        ),
        _fill_inputs_and_copied,
    ),
]


def pending_migrations(database: Database, connection: Connection) -> list[Migration]:
    """The migrations still to apply. A database from another program or a later release is refused, unchanged."""
    tables = database.tables(connection)
    if "amph_format" not in tables:
        if tables:
            raise StoreError(
                f"{database.name} is not a store of runs: it has other tables ({', '.join(sorted(tables)[:3])}). "
                "It was left untouched. Move it aside, or use another AMPH_HOME or AMPH_DATABASE_URL."
            )
        return list(MIGRATIONS)
    version = connection.rows("SELECT coalesce(max(version), 0) FROM amph_format")[0][0]
    if version > len(MIGRATIONS):
        raise StoreError(
            f"The store {database.name} is in format {version}, from a newer amph-tui; this one reads up to format "
            f"{len(MIGRATIONS)}. It was left untouched. Upgrade amph-tui, or use another AMPH_HOME."
        )
    return MIGRATIONS[version:]


def migrate(database: Database) -> None:
    """Apply the pending migrations in one transaction, and only once even if several processes start together."""

    def apply(connection: Connection) -> None:
        database.lock_schema(connection)
        pending = pending_migrations(database, connection)
        connection.change("CREATE TABLE IF NOT EXISTS amph_format (version INTEGER PRIMARY KEY, name TEXT NOT NULL)")
        for version, migration in enumerate(pending, start=len(MIGRATIONS) - len(pending) + 1):
            for statement in migration.statements:
                connection.change(statement)
            if migration.fill:
                migration.fill(connection)
            connection.change("INSERT INTO amph_format VALUES (?, ?)", version, migration.name)

    database.transact(apply)
