import json
import os
import subprocess
import sys
import time

import httpx
import psutil
import pytest

from amph_tui.models.base import Message, ModelError, ModelRequest
from amph_tui.models.llm import LLM
from amph_tui.models.local.server import shared_server
from amph_tui.models.local.source import pending_download

TINY = "local:acme/tiny"
SCHEMA = {"type": "object", "properties": {"city": {"enum": ["Rome", "Paris"]}}, "required": ["city"]}
ASK = ModelRequest([Message(content="What is the capital of France? Answer in JSON.")], SCHEMA)


def is_alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


async def test_one_private_server_is_shared_and_restarted(hub, listener):
    llm = LLM(TINY, max_tokens=3)
    reply = await llm.complete(ModelRequest(ASK.messages, {"const": "a long text"}), listener)
    assert (reply.usage.output_tokens, reply.cut_off, reply.usage.cost, reply.usage.tokens_estimated) == (
        3,
        True,
        0,
        False,
    )
    assert (llm.reply_style, llm.window, pending_download(TINY)) == ("action", 512, None)
    assert listener.progress_messages

    server = shared_server(TINY, None)
    child = psutil.Process(server.pid)
    assert server.key not in f"{child.cmdline()} {child.environ()} {server.log.read_text(encoding='utf-8')}"
    assert httpx.post(f"{await server.ready(listener)}/chat/completions", json={}, trust_env=False).status_code == 401
    if hasattr(os, "getsid"):
        assert os.getsid(child.pid) != os.getsid(0)

    with pytest.raises(ModelError) as caught:
        await LLM(TINY).achat("x" * 600)
    assert (caught.value.kind, server.pid) == ("too_long", child.pid)

    child.kill()
    assert (await llm.complete(ModelRequest(ASK.messages, {"const": "again"}))).usage.output_tokens == 3
    assert server.pid != child.pid


async def test_smollm3_does_not_think_aloud_and_sees_its_earlier_calls(hub, tiny_smollm3, listener):
    hub.files |= {f"acme/three/{name}": data for name, data in tiny_smollm3.items()}
    server = shared_server("local:acme/three", None)
    call = {"id": "1", "type": "function", "function": {"name": "look", "arguments": '{"at": 7}'}}
    messages = [
        {"role": "user", "content": "Go."},
        {"role": "assistant", "content": "", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "1", "content": "seen"},
    ]
    url, key = (await server.ready(listener)).removesuffix("/v1"), {"Authorization": f"Bearer {server.key}"}
    shown = httpx.post(f"{url}/apply-template", json={"messages": messages}, headers=key, trust_env=False).json()
    assert '{"name": "look", "arguments": {"at": 7}}' in shown["prompt"]
    assert shown["prompt"].endswith("<think>\n\n</think>\n")


def test_two_programs_download_once_and_their_servers_die_with_them(hub):
    script = f"""
import asyncio, sys
from amph_tui.models.base import Listener
from amph_tui.models.local.server import shared_server
server = shared_server({TINY!r}, None)
asyncio.run(server.ready(Listener()))
print(server.pid, flush=True)
sys.stdin.read()
"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with (
        subprocess.Popen([sys.executable, "-c", script], **pipes) as killed,
        subprocess.Popen([sys.executable, "-c", script], **pipes) as ended,
    ):
        children = [psutil.Process(int(program.stdout.readline())) for program in (killed, ended)]
        killed.kill()
    while any(map(is_alive, children)):
        time.sleep(0.05)
    assert hub.gets.count(("model.safetensors", None)) == 1


@pytest.mark.parametrize(("data", "words"), [(b"<html>", "not a GGUF model"), (b"GGUF\3\0\0\0cut", "could not load")])
async def test_a_bad_file_is_named(hub, tmp_path, listener, data, words):
    (tmp_path / "bad.gguf").write_bytes(data)
    with pytest.raises(ModelError, match=words):
        await LLM(f"local:{tmp_path / 'bad.gguf'}").prepare(listener)


async def test_a_repository_that_the_hub_lacks(hub, listener):
    with pytest.raises(ModelError, match="check the name") as caught:
        await LLM("local:acme/absent").prepare(listener)
    assert caught.value.kind == "unknown_model"


@pytest.mark.real_model
async def test_a_real_model_answers_within_the_schema(listener):
    llm = LLM("local:HuggingFaceTB/SmolLM2-135M-Instruct", max_tokens=40)
    reply = await llm.complete(ASK, listener)
    assert json.loads(reply.text)["city"] == "Paris"
    assert "".join(listener.pieces) == reply.text
    assert (llm.window, reply.usage.cost, reply.usage.tokens_estimated) == (8192, 0, False)
