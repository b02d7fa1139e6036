import shutil

import pytest

from amph_tui.client import RunClient
from amph_tui.config.options import RunOptions
from tests import team
from tests.console.harness import console


@pytest.fixture
def client(tmp_path):
    shutil.copy(team.__file__, tmp_path)
    made = RunClient(tmp_path)
    yield made
    made.close()


def on_team(client, size=(140, 40), **options):
    return console(lambda: client.start(RunOptions(agent="team.py", **options)), client=client, size=size)
