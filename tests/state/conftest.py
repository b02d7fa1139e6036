from tests.cli.conftest import project  # noqa: F401
from tests.sessions.conftest import client  # noqa: F401
