"""The real SDKs and frameworks behind the gateway, against the strict stand-ins."""

import pytest

from stand_ins import Reply
from tests.cli.driver import of_type, posix_only, until
from tests.gateway.conftest import KEY

pytestmark = posix_only

SDKS = [f"on_sdks.py {protocol}{how}" for protocol in ("chat", "responses", "messages") for how in ("", " stream")]
HOOKED = [
    "on_langgraph.py chat",
    "on_langgraph.py messages",
    "on_pydantic_ai.py responses",
    "on_pydantic_ai.py messages",
    "on_agents_sdk.py responses",
    "on_agents_sdk.py chat",
]
SCRIPT = [
    Reply("Paying it all.", [("refund", {"order": 7, "amount": 900})], reasoning="Be generous."),
    Reply("Looking first.", [("look_up", {"order": 7}), ("look_up", {"order": 8}), ("look_up", {"order": 9})]),
    Reply("Paying the total.", [("refund", {"order": 7, "amount": 40})]),
    Reply("One more.", [("refund", {"order": 9, "amount": 1})]),
    Reply("Order 7 is settled."),
]


def story(request):
    return [(turn.role, *map(tuple, turn.calls)) for turn in request.turns if turn.role != "user"]


@pytest.mark.parametrize("client", SDKS + HOOKED)
def test_verdicts_and_edits_last_through_a_kill_and_a_resume(
    project, serve, frameworks, monkeypatch, amph_home, client
):
    server, command, is_hooked = serve(SCRIPT, client.split()[1]), ["--", frameworks, *client.split()], client in HOOKED
    if is_hooked:  # a tool that ran again would give another result
        monkeypatch.setenv("STAMPED", "1")

    run = project.start("wrap", "--rehearse", *command)
    run.expect("approval_requested", call="c1")
    run.send("reject", call="c1", reason="Look at the order first.")
    run.expect("approval_requested", call="c4")
    assert "Look at the order first." in server.requests[1].turns[-1].text
    assert project.lines() == []
    run.send("approve", call="c2")
    run.send("reject", call="c3", reason="Order 8 is not ours.")
    run.send("approve", call="c4")

    run.expect("approval_requested", call="c5")
    assert sorted(project.lines()) == ["look_up 7", "look_up 9"]
    changes = {"worker.instructions": "Be strict.", "steps.1.results.0": "total 35", "steps.1.content": "Checking."}
    run.send("edit", changes=[{"field": field, "value": value} for field, value in changes.items()])
    run.send("note", text="Keep a fee of 5.")
    run.send("approve", call="c5", arguments={"order": 7, "amount": 30})
    run.expect("approval_requested", call="c6")
    run.kill()
    until(lambda: "refund 7 30" in project.lines())

    ran = project.lines()
    if not is_hooked:
        refused = project.amph("resume", "last", status=2).stderr
        assert "will run again" in refused and "look_up ×2, refund" in refused
        assert project.lines() == ran
    resumed = project.start("resume", "last", *["--rerun-tools"] * (not is_hooked))
    resumed.expect("approval_requested", call="c6")
    resumed.send("approve", call="c6")
    assert resumed.ends(0)["answer"] == "Order 7 is settled."
    assert project.lines() == ran * (1 if is_hooked else 2) + ["refund 9 1"]
    assert project.lines("answer.txt")[-1].endswith("Order 7 is settled.")

    assert len(server.requests) == len(SCRIPT)
    for request in server.requests[3:]:
        assert request.system == "Be strict."
        for said in ("Look at the order first.", "Order 8 is not ours.", "total 35", "Checking.", "Keep a fee of 5."):
            assert request.text.count(said) == 1
        assert "amount from 40 to 30" in request.text and "Looking first." not in request.text
        assert request.text.count("Paying it all.") == 1
    assert story(server.requests[-1]) == [
        ("assistant", ("refund", {"order": 7, "amount": 900})),
        ("tool",),
        ("assistant", *(("look_up", {"order": order}) for order in (7, 8, 9))),
        *[("tool",)] * 3,
        ("assistant", ("refund", {"order": 7, "amount": 30})),
        ("tool",),
        ("assistant", ("refund", {"order": 9, "amount": 1})),
        ("tool",),
    ]
    assert server.requests[-1].text.startswith(server.requests[-2].text)
    assert not of_type(run.seen, "warned")
    assert not any(KEY.encode() in file.read_bytes() for file in amph_home.rglob("*") if file.is_file())
