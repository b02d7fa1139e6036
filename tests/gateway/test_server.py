"""What reaches the provider and the program, and who may use the gateway."""

import json
import sys
import threading

import pytest

from amph_tui.client import RunClient
from amph_tui.config.options import RunOptions
from amph_tui.gateway.addresses import DEFAULTS
from stand_ins import Fault, Reply
from stand_ins.transport import Listener, Response
from tests.cli.driver import of_type, posix_only, until
from tests.gateway.conftest import KEY

pytestmark = posix_only
LOOK = Reply(calls=[("look_up", {"order": 7})])
STATUS = """
import urllib.error
def status_of(ask):
    try:
        return note(str(ask().status))
    except urllib.error.HTTPError as error:
        note(f"{error.code} {error.headers['Retry-After']} {error.read().decode()}")
"""


def warnings(events):
    return "\n".join(event["text"] for event in of_type(events, "warned"))


@pytest.fixture
def raw_server(serve, monkeypatch):
    """A server that answers anything, and keeps what it was sent."""
    seen, answers = [], []

    def answer(method, path, headers, data):
        seen.append((method, path, headers, data))
        return answers.pop(0)

    listener = Listener(answer)
    monkeypatch.setenv("OPENAI_BASE_URL", f"{listener.origin}/team/v1")
    yield seen, answers
    listener.close()


def chat_reply(**message):
    return {"id": "x", "new": [1], "choices": [{"message": {"role": "assistant", **message}, "finish_reason": "stop"}]}


def test_what_is_not_changed_passes_byte_for_byte(project, program, raw_server):
    seen, answers = raw_server
    stream = [
        ": hello\n\n",
        'data:{"id":"x", "choices":[{"delta":{"content":"a\u2028b"}}],"odd":1}\r\n\r\n',
        'data: {"id":"x","choices":[{"delta":{"tool_calls":[{"index":0,"id":"k",'
        '"function":{"name":"f","arguments":"{ }"}}]}}]}\n\n',
        'data: {"id":"x","choices":[{"delta":{},"finish_reason":"tool_calls"}]}\n\n',
        "data: [DONE]\n\n",
    ]
    answers += [Response(200, chat_reply(content="hi")), Response(200, iter(stream)), Response(200, {"data": [0.5]})]
    body = '{"model":"m",  "unheard_of": 1.50, "messages":[{"role":"user","content":"é"}]'
    command = program(f"""
        body = {body!r}
        open("whole", "wb").write(post((body + "}}").encode(), "/chat/completions?x=a%20b").read())
        open("stream", "wb").write(post((body + ',"stream":true}}').encode()).read())
        open("other", "wb").write(post(b"not json", "/embeddings").read())
    """)
    events = project.events("wrap", *command)
    assert [(path, data) for _, path, _, data in seen] == [
        ("/team/v1/chat/completions?x=a%20b", f"{body}}}".encode()),
        ("/team/v1/chat/completions", f'{body},"stream":true}}'.encode()),
        ("/team/v1/embeddings", b"not json"),
    ]
    assert seen[0][2]["Authorization"] == f"Bearer {KEY}"
    assert (project.folder / "whole").read_bytes() == json.dumps(chat_reply(content="hi")).encode()
    assert (project.folder / "stream").read_bytes() == "".join(stream).encode()
    assert project.lines("other") == ['{"data": [0.5]}']
    assert [event["text"] for event in of_type(events, "model_replied")] == ["hi", "a\u2028b"]
    assert "Requests to /embeddings pass through" in warnings(events)


def test_a_providers_error_reaches_the_program_as_it_is(project, serve, program):
    serve([Fault(429, "Slow down.", retry_after=7), Reply("Done.")])
    asking = 'status_of(lambda: post({"model": "gpt-5.4-mini", "messages": [{"role": "user", "content": "Hi"}]}))\n'
    events = project.events("wrap", *program(STATUS + asking * 2))
    first, second = project.lines()
    assert first.startswith("429 7 ") and json.loads(first[6:])["error"]["message"] == "Slow down." and second == "200"
    assert "429 Slow down." in of_type(events, "model_failed")[0]["error"]
    assert not of_type(events, "context_opened")


def test_a_provider_that_is_not_there_is_named(project, serve, program, monkeypatch):
    (listener := Listener(None)).close()
    monkeypatch.setenv("OPENAI_BASE_URL", listener.origin.replace("//", "//me:a-long-password@"))
    project.amph("wrap", *program(STATUS + 'status_of(lambda: post({"messages": []}))'))
    assert project.lines()[0].startswith("502") and f"{listener.origin} did not answer" in project.lines()[0]
    assert "a-long-password" not in project.lines()[0] + project.amph("export", "last").stdout


def test_only_the_secret_address_is_served_and_a_body_has_a_limit(project, serve, program):
    server = serve([])
    command = program(
        STATUS
        + """
import http.client, urllib.parse
address = urllib.parse.urlsplit(os.environ["OPENAI_BASE_URL"])
os.environ["GUESS"] = f"http://{address.netloc}/wrong/openai_base_url"
status_of(lambda: post({}, variable="GUESS"))
connection = http.client.HTTPConnection(address.netloc)
connection.request("POST", address.path + "/chat/completions", headers={"Content-Length": str(65 * 2**20)})
note(str((response := connection.getresponse()).status) + response.read().decode())
note(address.hostname)
print(address.geturl())
open("secret", "w").write(address.path.split("/")[1])
"""
    )
    run = project.events("wrap", *command)[0]["run"]
    guessed, large, host = project.lines()
    assert guessed.startswith("404") and large.startswith("413") and "64 MiB" in large and host == "127.0.0.1"
    assert not server.requests
    from amph_tui.config.folders import log_path

    assert "127.0.0.1" in (log := log_path(run).read_text()) and project.lines("secret")[0] not in log


def test_a_key_that_only_the_program_has_stays_out_of_the_record(project, serve, program, amph_home):
    serve([Reply("Done.")])
    project.write("key.txt", "k3y-of-its-own-0123456789")
    command = program("""
        key = os.environ["OPENAI_API_KEY"] = open("key.txt").read()
        agent(f"My key is {key}.")
        print(key)
    """)
    project.amph("wrap", *command, "--api-key", "an0ther-s3cret-value")
    stored = b"".join(file.read_bytes() for file in amph_home.rglob("*") if file.is_file())
    exported = project.amph("export", "last").stdout
    assert "My key is [redacted key]" in exported
    assert not any(key in exported or key.encode() in stored for key in ("k3y-of-its-own", "an0ther-s3cret"))
    assert "Give its command" in project.amph("resume", "last", status=2).stderr


@pytest.mark.parametrize("protocol", ["chat", "responses", "messages"])
def test_text_streams_through_while_the_call_behind_it_is_held(project, serve, program, protocol):
    server, may_go_on = (
        serve([Reply("First words, and then some more of them.", LOOK.calls)], protocol),
        threading.Event(),
    )
    request = {
        "chat": ("/chat/completions", "OPENAI_BASE_URL", "gpt-5.4-mini", "messages"),
        "responses": ("/responses", "OPENAI_API_BASE", "gpt-5.6", "input"),
        "messages": ("/v1/messages", "ANTHROPIC_API_URL", "claude-sonnet-5-5", "messages"),
    }[protocol]
    command = program(f"""
        path, variable, model, field = {request!r}
        body = {{"model": model, field: [{{"role": "user", "content": "Hi"}}], "stream": True}}
        for line in post(body | ({{"max_tokens": 99}} if "claude" in model else {{}}), path, variable=variable):
            note(line.decode().strip())
    """)
    sent = []
    events = server.events
    server.events = lambda *given: (sent.append(event) or event for event in events(*given))
    server.after_event = lambda: "First words" not in sent[-1] or may_go_on.wait()
    run = project.start("wrap", "--rehearse", *command)
    until(lambda: "First words" in "".join(project.lines()))
    may_go_on.set()
    run.expect("approval_requested")
    until(lambda: ": waiting" in project.lines())
    assert "of them." in "".join(project.lines()) and "look_up" not in "".join(project.lines())
    run.send("approve", call="c1")
    run.ends(0)
    assert [line for line in project.lines() if line and line != ": waiting"] == "".join(sent).replace(
        "\n\n", "\n"
    ).splitlines()


def test_a_hold_outlasts_the_clients_time_out_and_a_retry_costs_nothing(project, serve, program):
    server = serve([LOOK, Reply("Done."), LOOK, Reply("Done.")])
    command = program("""
        import itertools, time
        began = time.monotonic()
        agent(timeout=2.5)
        note(f"waited {time.monotonic() - began > 2.5}")
        for attempt in itertools.count(1):
            try:
                break_ = agent("Again.", timeout=0.3)
                break
            except TimeoutError:
                note(f"retry {attempt}")
    """)
    run = project.start("wrap", "--rehearse", *command)
    run.expect("approval_requested", call="c1")
    threading.Event().wait(2.8)
    run.send("approve", call="c1")
    run.expect("approval_requested", call="c2")
    until(lambda: "retry 3" in project.lines())
    run.send("approve", call="c2")
    run.ends(0)
    assert [line for line in project.lines() if "retry" not in line] == ["look_up 7", "waited True", "look_up 7"]
    assert len(server.requests) == 4


def test_if_we_die_the_held_call_fails_and_never_runs(project, serve, program):
    serve([LOOK])
    run = project.start("wrap", "--rehearse", *program("try:\n    agent()\nexcept OSError:\n    note('failed')"))
    run.expect("approval_requested")
    run.kill()
    assert until(project.lines) == ["failed"]


def test_a_request_that_cannot_be_gated_is_refused_if_the_operator_relies_on_the_gate(project, program, raw_server):
    seen, answers = raw_server
    answers.append(Response(200, chat_reply(content="hi")))
    command = program(STATUS + 'status_of(lambda: post({"messages": [], "tools": OFFERED, "n": 2}))')
    assert "passes through outside the gate" in warnings(project.events("wrap", *command))
    assert "cannot be gated" in warnings(project.events("wrap", "--rehearse", *command))
    assert [line[:3] for line in project.lines()] == ["200", "400"] and len(seen) == 1


def test_tools_at_the_provider_are_named_and_can_be_switched_off(project, program, raw_server):
    seen, answers = raw_server
    answers.append(Response(200, {"id": "r", "output": []}))
    run = project.start(
        "wrap", "--paused", *program('post({"input": "Hi", "tools": [{"type": "web_search"}]}, "/responses")')
    )
    assert "The provider itself runs web_search" in run.expect("warned")["text"]
    run.expect(
        "exposure_changed",
        field="tools",
        items=[{"name": "web_search", "description": "", "content": "{}", "data": None, "enabled": True}],
    )
    run.send("edit", field="tools.web_search.enabled", value=False)
    run.send("resume")
    run.ends(0)
    assert json.loads(seen[0][3]) == {"input": "Hi"}


def test_calls_whose_ids_repeat_are_still_told_apart(project, program, raw_server):
    seen, answers = raw_server
    call = {"id": "call_0", "type": "function", "function": {"name": "look_up", "arguments": '{"order": 7}'}}
    answers += [Response(200, chat_reply(tool_calls=[call])) for _ in range(3)] + [
        Response(200, chat_reply(content="ok"))
    ]
    events = project.events("wrap", *program())
    ids = [message["tool_call_id"] for message in json.loads(seen[-1][3])["messages"] if message["role"] == "tool"]
    assert len(set(ids)) == 3 and len(of_type(events, "step_added")) == 4 and not of_type(events, "context_opened")


def test_a_program_that_never_comes_is_warned_of(project, serve):
    events = project.events("wrap", "--", sys.executable, "-c", "pass")
    assert "its own base_url" in warnings(events) and events[-1]["status"] == "finished"


def test_a_redirect_is_not_left_to_the_program_and_any_success_is_gated(project, program, raw_server):
    call = {"id": "k", "type": "function", "function": {"name": "look_up", "arguments": '{"order": 7}'}}
    raw_server[1].extend([Response(307, {}), Response(201, chat_reply(tool_calls=[call]))])
    command = program(STATUS + 'status_of(lambda: post({"messages": []}))\nagent()')
    assert of_type(project.events("wrap", "--rehearse", *command, status=3), "approval_requested")
    assert [line[:3] for line in project.lines()] == ["502"] and "redirects to" in project.lines()[0]


def test_json_text_is_not_joined_to_that_of_a_rejected_attempt(project, serve, program):
    serve([Reply('{"a": 1}', LOOK.calls), Reply('{"a": 2}')])
    command = program("""
        body = dict(model="gpt-5.4-mini", messages=[{"role": "user", "content": "In json."}], tools=OFFERED)
        lines = post(body | {"response_format": {"type": "json_object"}, "stream": True})
        chunks = [json.loads(line[6:]) for line in lines if b"{" in line]
        note("".join(chunk["choices"][0]["delta"].get("content") or "" for chunk in chunks))
    """)
    project.events("wrap", *command, commands=[{"type": "add_rule", "rule": {"effect": "deny", "tool": "look_up"}}])
    assert project.lines() == ['{"a": 2}']


@pytest.mark.parametrize("is_openai", [True, False])
def test_only_openai_is_asked_to_count_a_stream_and_the_program_does_not_get_the_count(
    project, serve, program, monkeypatch, is_openai
):
    server, events = serve([Reply("Done.")]), []
    if is_openai:
        monkeypatch.setitem(DEFAULTS, "openai", server.url)
    command = program(
        "body = {'model': 'gpt-5.4-mini', 'messages': [{'role': 'user', 'content': 'Hi'}], 'stream': True}\n"
        "finish(b'prompt_tokens' in post(body).read())"
    )
    run = RunClient(project.folder).start(RunOptions(command=tuple(command[1:])))
    run.follow(events.extend)
    run.wait()
    assert ("stream_options" in server.requests[0].body) == is_openai and project.lines("answer.txt") == ["False"]
    assert [event.usage.tokens_estimated for event in events if event.type == "model_replied"] == [not is_openai]
