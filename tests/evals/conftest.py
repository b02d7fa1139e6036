import json
import shutil

import pytest

from tests import team
from tests.cli.conftest import project  # noqa: F401


@pytest.fixture
def desk(project):  # noqa: F811
    """A project with `team.py` in it, and a way to get an eval's report."""
    shutil.copy(team.__file__, project.folder)

    def report(*arguments, status=0):
        return json.loads(project.amph(*arguments, "--json", status=status).stdout)

    def cases(*rows):
        return project.write("cases.jsonl", "".join(json.dumps(row) + "\n" for row in rows)).name

    project.report, project.cases = report, cases
    return project
