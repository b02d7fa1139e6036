from tests.cli.conftest import project  # noqa: F401
from tests.sessions.conftest import desk  # noqa: F401
