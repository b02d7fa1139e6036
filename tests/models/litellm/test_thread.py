import asyncio
import contextvars
import gc
import subprocess
import sys

from amph_tui.models.llm import LLM
from tests.models.conftest import ASK
from tests.models.fake_server import Answer, Fault


async def test_cancelling_closes_the_stream(serve, listener):
    server = serve([Answer("so far ", ending="stall")])
    call = asyncio.create_task(LLM("m", api_base=server.url).complete(ASK, listener))
    await listener.got_text.wait()
    call.cancel()
    assert await asyncio.to_thread(server.client_left.wait, 30)


def test_many_loops_and_threads_print_nothing(serve, tmp_path):
    server = serve(lambda body: Fault(401) if body["messages"][0]["content"] == "bad" else "ok")
    (tmp_path / ".env").write_text("STRAY=1", encoding="utf-8")
    script = f"""
import os, sys
from concurrent.futures import ThreadPoolExecutor
from amph_tui.models.base import ModelError
from amph_tui.models.llm import LLM
from amph_tui.config.settings import Settings
from amph_tui.loading.model_catalog import list_models
llms = [LLM("m", api_base={server.url!r}, stream=stream) for stream in (True, False)]
list_models(Settings())
assert not {{"litellm", "numpy", "httpx", "huggingface_hub"}} & sys.modules.keys()
with ThreadPoolExecutor(3) as pool:
    assert list(pool.map(lambda llm: llm.chat("hi").text, llms * 4)) == ["ok"] * 8
try:
    llms[0].chat("bad")
except ModelError:
    llms[1].chat("hi")
assert "STRAY" not in os.environ
"""
    command = [sys.executable, "-W", "always::ResourceWarning", "-c", script]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", cwd=tmp_path)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


async def test_collecting_a_stream_sets_no_context_variable(serve):
    await LLM("some-model", api_base=serve(["Hello"]).url).achat("Hi")
    context = contextvars.Context()
    context.run(gc.collect)
    assert not context
