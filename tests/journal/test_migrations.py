import contextlib
import shutil
import socket
import sqlite3
import subprocess
import sys

import pytest

from amph_tui.journal.migrations import MIGRATIONS, Migration
from amph_tui.journal.store import StoreError, open_store
from amph_tui.state.forking import fork_events
from amph_tui.state.run_state import RunState
from tests.journal.stories import keep, whole_run

LABELS = Migration("labels", ("ALTER TABLE amph_runs ADD COLUMN label TEXT",))
FILLED = Migration("labels filled in", ("UPDATE amph_runs SET label = id || coalesce(label, '')",))


@contextlib.contextmanager
def release_with(*migrations):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("amph_tui.journal.migrations.MIGRATIONS", [*MIGRATIONS, *migrations])
        yield


def test_migrations_run_once_and_in_order_and_an_older_release_keeps_out(store, tmp_path, url):
    keep(store, whole_run())
    with release_with(LABELS, FILLED):
        open_store(tmp_path, url).close()
        with open_store(tmp_path, url) as later:
            assert later.database.rows("SELECT label FROM amph_runs") == [("r1",)]
            assert later.events("r1") == whole_run()
    with pytest.raises(StoreError, match=f"format {len(MIGRATIONS) + 2}, from a newer"):
        open_store(tmp_path, url)


def test_a_migration_that_fails_changes_nothing(store, tmp_path, url):
    with release_with(LABELS, Migration("broken", ("DROP TABLE nowhere",))), pytest.raises(StoreError):
        open_store(tmp_path, url)
    with release_with(LABELS), open_store(tmp_path, url) as later:
        assert later.database.rows("SELECT label FROM amph_runs") == []


def test_processes_that_start_together_make_one_store(tmp_path, url):
    program = (
        "import pathlib, sys; from amph_tui.journal import postgres, sqlite; "
        "from amph_tui.journal.store import open_store; print(flush=True); sys.stdin.read(); "
        "open_store(pathlib.Path(sys.argv[1]), sys.argv[2]).runs()"
    )
    command = [sys.executable, "-c", program, tmp_path, url or ""]
    processes = [subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) for _ in range(5)]
    for process in processes:
        process.stdout.readline()
    for process in processes:
        process.stdin.close()
    assert [process.wait() for process in processes] == [0] * 5
    with open_store(tmp_path, url) as store:
        assert len(store.database.rows("SELECT * FROM amph_format")) == len(MIGRATIONS)


def execute(path, statement):
    with contextlib.closing(sqlite3.connect(path, isolation_level=None)) as connection:
        connection.execute(statement)


def foreign(path):
    path.unlink()
    execute(path, "CREATE TABLE recipes (name TEXT)")


def scribbled(path):
    data = path.read_bytes()
    path.write_bytes(data[:-8192] + b"\xa5" * 8192)


@pytest.mark.parametrize(
    ("harm", "message"),
    [
        (lambda path: path.write_bytes(b"Dear diary" * 1000), "no database"),
        (lambda path: path.write_bytes(path.read_bytes()[:10_000]), "is damaged"),
        (scribbled, "is damaged"),
        (foreign, "other tables .recipes."),
        (lambda path: execute(path, "INSERT INTO amph_format VALUES (99, 'later')"), "format 99"),
    ],
)
def test_a_store_that_cannot_be_used_is_left_untouched(tmp_path, harm, message):
    with open_store(tmp_path) as store:
        keep(store, whole_run())
    path = store.database.path
    harm(path)
    before = {file: file.read_bytes() for file in path.parent.iterdir()}
    with pytest.raises(StoreError, match=message) as refusal:
        open_store(tmp_path)
    assert str(path) in str(refusal.value)
    assert {file: file.read_bytes() for file in path.parent.iterdir()} == before


def test_a_newer_store_whose_writer_was_killed_keeps_its_log(tmp_path):
    with release_with(LABELS), open_store(tmp_path / "live"):
        shutil.copytree(tmp_path / "live", tmp_path / "left", ignore=shutil.ignore_patterns("*-shm"))
    files = list((tmp_path / "left" / "journal").iterdir())
    before = [file.read_bytes() for file in files]
    with pytest.raises(StoreError, match="newer"):
        open_store(tmp_path / "left")
    assert [file.read_bytes() for file in files] == before


@pytest.mark.parametrize("harm", ["UPDATE amph_events SET body = 'rubbish' WHERE", "DELETE FROM amph_events WHERE"])
def test_a_damaged_run_says_so_and_spares_the_others(store, harm):
    keep(store, whole_run())
    store.database.run(lambda connection: connection.change(f"{harm} type = 'tool_started'"))
    keep(store, whole_run("r2"))
    with pytest.raises(StoreError, match="damaged"):
        store.events("r1")
    assert store.events("r2") == whole_run("r2")
    store.delete("r1")


def test_a_folder_that_cannot_be_made_is_named(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(StoreError, match="AMPH_HOME"):
        open_store(tmp_path / "file" / "data")


@pytest.mark.parametrize(
    "address",
    ["postgresql://me:hunter2@{}/runs", "mysql://me:hunter2@{}/runs", "postgresql://me:hunter2%zz@{}/runs",
     "postgres://me:a@hunter2@{}/runs"],
)  # fmt: skip
def test_a_bad_address_is_explained_without_its_password(tmp_path, address):
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        with pytest.raises(StoreError, match="AMPH_DATABASE_URL") as refusal:
            open_store(tmp_path, address.format(f"127.0.0.1:{silent.getsockname()[1]}"))
    assert "hunter2" not in str(refusal.value)


def test_a_store_of_the_first_format_gains_what_its_forks_copied(store, tmp_path, url):
    events = whole_run()
    keep(store, events)
    keep(store, fork := fork_events(events, 1, "fork"))
    before, copied = store.runs(), RunState.of(fork).spending.tokens
    assert copied and [run.copied_tokens for run in before] == [copied, 0]

    def undo(connection):
        for column in ("inputs", "passed", "copied_tokens", "copied_cost"):
            connection.change(f"ALTER TABLE amph_runs DROP COLUMN {column}")
        connection.change("DELETE FROM amph_format WHERE version > 1")

    store.database.transact(undo)
    with open_store(tmp_path, url) as upgraded:
        assert upgraded.runs() == before
