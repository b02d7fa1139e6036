import pytest

from amph_tui.tools.spec import CallChannel, channel


@pytest.fixture
def call():
    """Run a tool as the gate does, with an approved preview's stamp and somewhere to stream to."""

    async def run(spec, /, stamp=None, stream=lambda text: None, **arguments):
        token = channel.set(CallChannel(stream=stream, stamp=stamp))
        try:
            return await spec.arun(**arguments)
        finally:
            channel.reset(token)

    return run
