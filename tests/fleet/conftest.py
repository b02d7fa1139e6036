import contextlib
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from amph_tui.client import RunClient
from amph_tui.journal.leases import is_held
from tests.journal.conftest import postgres, url  # noqa: F401
from tests.journal.stories import eventually

PROGRAM = [sys.executable, "-c", "from amph_tui.cli.main import main; main()"]


class FleetProject:
    """A project with the agent in it, and the processes that a test starts there."""

    def __init__(self, folder):
        self.folder, self.client, self.processes = folder, RunClient(folder), []
        shutil.copy(Path(__file__).with_name("shipping.py"), folder)
        (folder / "think").touch()

    def goals(self, *goals):
        (self.folder / "goals.txt").write_text("\n".join(f"parcel {goal}" for goal in goals), encoding="utf-8")

    def start(self, *arguments):
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        self.processes.append(subprocess.Popen([*PROGRAM, *arguments], cwd=self.folder, encoding="utf-8", **pipes))
        return self.processes[-1]

    def run(self, *arguments, status=0):
        process = self.start(*arguments)
        output, self.errors = process.communicate(timeout=200)
        assert process.returncode == status, self.errors
        return output

    def batch(self, *arguments, status=0):
        return json.loads(self.run("batch", *arguments, "--json", status=status))

    def effects(self):
        path = self.folder / "effects.txt"
        return sorted(path.read_text(encoding="utf-8").splitlines()) if path.exists() else []

    def statuses(self):
        return [run.status for run in reversed(self.client.store.runs())]

    def reaches(self, *statuses):
        eventually(lambda: self.statuses() == list(statuses))

    def close(self):
        for process in self.processes:
            process.kill()
            process.communicate()
        # Background processes are not children of this one, but this test's own store has the id of each.
        known = "SELECT process FROM amph_workers UNION SELECT process FROM amph_runs WHERE process IS NOT NULL"
        for (name,) in self.client.store.database.rows(known):
            with contextlib.suppress(psutil.Error):
                if is_held(True, name) and (pid := int(name.split()[0])) != os.getpid():
                    psutil.Process(pid).kill()
        self.client.close()
        self.client.store.close()


@pytest.fixture
def fleet(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with contextlib.closing(FleetProject(tmp_path)) as fleet:
        yield fleet


@pytest.fixture
def shared(postgres, monkeypatch):  # noqa: F811
    """Ask for this before `fleet`, to have its store in PostgreSQL."""
    monkeypatch.setenv("AMPH_DATABASE_URL", postgres.new_database())


@pytest.fixture
def either(url, monkeypatch):  # noqa: F811
    monkeypatch.setenv("AMPH_DATABASE_URL", url or "")
