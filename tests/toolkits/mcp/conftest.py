import contextlib

import pytest

from amph_tui.toolkits import ServerConfig, connect_servers
from tests.toolkits.mcp.scripted_server import entry


@pytest.fixture
def serving(tmp_path):
    @contextlib.asynccontextmanager
    async def serve(**script):
        async with connect_servers([ServerConfig(name="s", **entry(tmp_path, **script))], deadline=120) as connected:
            assert connected.problems == []
            yield connected.tools

    return serve
