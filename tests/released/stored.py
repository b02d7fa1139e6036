"""Where the recorded runs are, and the placeholders that stand in them for the machine that recorded them."""

import contextlib
import sqlite3
from pathlib import Path

KEPT = Path(__file__).with_name("format_1")
FOLDER, HOST, SERVER = "/recorded-folder", "recorded-host", "http://recorded-server.invalid"


def replace_in_database(path, replacements):
    """Replace texts in every column of every table."""
    with contextlib.closing(sqlite3.connect(path)) as database, database:
        columns = "SELECT t.name, c.name FROM sqlite_master t, pragma_table_info(t.name) c WHERE t.type = 'table'"
        for table, column in database.execute(columns).fetchall():
            update = f'UPDATE "{table}" SET "{column}" = replace("{column}", :old, :new) WHERE instr("{column}", :old)'
            database.executemany(update, [{"old": old, "new": new} for old, new in replacements.items()])
