import importlib.util
import os

import pytest

from amph_tui.journal.store import open_store
from tests.journal.servers import Postgres, find_programs


@pytest.fixture(scope="session")
def postgres():
    programs = find_programs()
    if programs is None or importlib.util.find_spec("psycopg") is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs PostgreSQL's initdb, and the fleet extra")
    with Postgres(programs) as server:
        yield server


@pytest.fixture(params=["sqlite", "postgres"])
def url(request):
    return request.getfixturevalue("postgres").new_database() if request.param == "postgres" else None


@pytest.fixture
def store(tmp_path, url):
    with open_store(tmp_path, url) as store:
        yield store
