"""The toolkits' calls inside a run: their order, their room, and ending them."""

import asyncio
import itertools
import re
import threading

import psutil
import pytest

from amph_tui import ScriptedLLM, tool
from amph_tui.protocol.controls import Controls
from amph_tui.toolkits import file_tools, shell_tool
from tests.cli.driver import posix_only
from tests.engine.styles.native.kit import native, reply
from tests.rig import Rig, assert_checks, call, calls, finish, simple

pytestmark = posix_only
PNG = b"\x89PNG\r\n\x1a\n" + bytes(20)


@pytest.fixture
def start(tmp_path):
    def start(script, *more, past=(), yes=True, on_repeat=None, **setup):
        llm = script if isinstance(script, ScriptedLLM) else ScriptedLLM(script)
        tools, setup = [*file_tools(tmp_path), shell_tool(tmp_path), *more], {"controls": Controls(yes=yes), **setup}
        return Rig(simple(on_repeat=on_repeat)(llm), past=past, setup=setup, goal="Work.", tools=tools)

    return start


def shell(command, **more):
    return call("shell", command=command, **more)


def edit(old, new, path="a"):
    return call("edit_file", path=path, old_text=old, new_text=new)


async def results(rig):
    assert (await rig.end()).status == "finished"
    return [each.outcome.result or each.outcome.error for each in rig.state.calls]


async def approve_all(rig, count):
    held = [await rig.next("approval_requested") for _ in range(count)]
    for request in held:
        rig.send("approve", call=request.call)
    return held


@pytest.mark.parametrize("yes", [True, False])
async def test_writes_commands_and_reads_take_effect_in_the_order_written(start, yes):
    write, read = call("write_file", path="a", content="v1\n"), call("read_file", path="a")
    steps = [write, edit("v1", "v2"), edit("v2", "v3"), shell("sleep 0.2; cat a; echo v4 > a"), edit("v4", "v5"), read]
    rig = start([calls(*steps), finish()], yes=yes)
    if not yes:
        assert "-v2\n+v3" in (await approve_all(rig, 5))[2].preview.text
    got = await results(rig)
    assert got[3] == "v3\n" and got[5].endswith("v5\n")
    await assert_checks(lambda past, **setup: start([], past=past, **setup), rig)


async def test_an_edit_still_applies_if_an_unrelated_one_before_it_is_rejected(start, tmp_path):
    (tmp_path / "a").write_text("x\ny\n")
    rig = start([calls(edit("x", "1"), edit("y", "2")), finish()], yes=False)
    await rig.next("approval_requested")
    rig.send("reject", call="c1")
    rig.send("approve", call="c2")
    await rig.end()
    assert (tmp_path / "a").read_text() == "x\n2\n"


async def test_users_own_tools_still_run_together_and_beside_a_command(start, tmp_path):
    both = asyncio.Barrier(2)

    async def meet(name: str):
        await both.wait()
        (tmp_path / name).touch()

    steps = [shell("until [ -e b ]; do sleep 0.01; done"), call("meet", name="a"), call("meet", name="b")]
    await results(rig := start([calls(*steps), finish()], meet))
    assert all(each.state == "done" for each in rig.state.calls)


@pytest.mark.parametrize("on_repeat", ["warn", "finish"])
@pytest.mark.parametrize("cut", [(0, 1, 3), (0, 2, 3), (0, 1, 2, 3)])
async def test_a_call_is_no_repeat_after_something_may_have_changed(start, tmp_path, cut, on_repeat):
    (tmp_path / "a").write_text("1")
    steps = [shell("cat a"), edit("1", "2"), shell("cat a")]
    rig = start([*(calls(*steps[a:b]) for a, b in itertools.pairwise(cut)), finish()], on_repeat=on_repeat)
    assert (await results(rig))[2] == "2" and not rig.of("call_repeated")


async def test_the_same_command_twice_running_is_still_a_repeat(start):
    await results(rig := start([shell("true"), shell("true"), finish()]))
    assert len(rig.of("call_repeated")) == 1


async def test_a_cancelled_command_ends_with_its_children_and_the_model_is_told(start):
    llm = ScriptedLLM([calls(shell("sleep 99 & echo pid $!; wait"), shell("echo next"), shell("echo never")), finish()])
    rig = start(llm)
    child = psutil.Process(int((await rig.next("tool_streamed")).text.split()[1]))
    rig.send("cancel", call="c3")
    rig.send("cancel", call="c1")
    first, second, third = await results(rig)
    assert not child.is_running() and second.startswith("Not run") and "before it started" in third
    assert "The operator cancelled this call" in llm.requests[1].text and f"pid {child.pid}" in first
    await assert_checks(lambda past, **setup: start([], past=past, **setup), rig)


async def test_a_tool_that_cannot_be_stopped_is_left_behind_and_nobody_is_asked_to_repeat_it(start):
    release = threading.Event()

    def stuck():
        release.wait(30)

    rig = start([call("stuck"), finish()], tool(stuck))
    await rig.next("tool_started")
    rig.send("cancel", call="c1")
    assert "may still have its effect" in (await results(rig))[0] and rig.of("tool_finished")[0].outcome_unknown
    release.set()


async def test_only_a_running_call_can_be_cancelled(start):
    rig = start([shell("true"), finish()], yes=False)
    await rig.next("approval_requested")
    for name, why in (("c1", "Reject it"), ("c7", "No call 'c7' is running")):
        rig.send("cancel", call=name)
        assert why in (await rig.next("command_refused")).reason
    await rig.crash()


async def test_a_command_takes_its_own_time_out(start):
    got = await results(start([shell("echo so far; sleep 99", timeout=0.5), shell("true", timeout=10**6), finish()]))
    assert got[0].startswith("Timed out after 0.5 s") and "so far" in got[0] and "at most 3600" in got[1]


async def test_a_background_command_can_be_read_and_stopped_and_ends_with_the_run(start):
    def script(request):
        names = list(dict.fromkeys(re.findall(r"bg-\w+", request.text))) or ["none"]
        return [
            shell("until [ -e go ]; do sleep 0.01; done; echo went; exit 3", background=True),
            calls(shell("touch go"), call("shell_output", id=names[0], wait=20)),
            calls(*[shell(f"echo pid $$; exec sleep {seconds}", background=True) for seconds in (98, 99)]),
            call("shell_stop", id=names[-1]),
            finish(),
        ][len(llm.requests) - 1]

    got = await results(start(llm := ScriptedLLM(script)))
    assert "is running" in got[0] and got[2].endswith("exit status 3.]\nwent\n") and "is stopped" in got[5]
    assert not any(psutil.pid_exists(int(text.split()[-1])) for text in got[3:5])


async def test_allowing_all_edits_leaves_commands_and_the_git_folder_held(start):
    write = [call("write_file", path=path, content="1") for path in ("a", "sub/b", ".git/config")]
    rig = start([calls(*write, edit("1", "2"), shell("true")), finish()], yes=False)
    held = [await rig.next("approval_requested") for _ in range(5)]
    assert [bool(request.edit_rules) for request in held] == [True, True, False, True, False]
    for rule in held[0].edit_rules:
        rig.send("add_rule", rule=rule.model_dump())
    await rig.idle()
    assert [each.call for each in rig.state.held] == ["c3", "c5"]
    await rig.crash()


@pytest.mark.parametrize(("window", "is_whole"), [(200_000, True), (8192, False)])
@pytest.mark.parametrize("style", ["native", "decision"])
async def test_a_page_is_sized_by_the_window_and_is_never_cut(start, tmp_path, style, window, is_whole):
    (tmp_path / "a").write_text("".join(f"line {n}\n" for n in range(3000)))
    replies = [reply(("read_file", {"path": "a"}), *[("shell", {"command": "cat a"})] * is_whole), "Done."]
    llm = native(replies, window=window) if style == "native" else ScriptedLLM([replies[0], finish()], window=window)
    page = (await results(start(llm)))[0]
    assert ("line 2999" in page) == is_whole and "characters cut" not in llm.requests[1].text


async def test_reading_a_range_an_image_and_braces(start, tmp_path):
    for name, data in (("a.ts", b"1\n2\n3\n4\n"), ("b.tsx", b""), ("c.png", PNG), ("d.png", b"\0"), ("{e,f}", b"")):
        (tmp_path / name).write_bytes(data)
    reads = [
        call("read_file", path="a.ts", start_line=2, end_line=3),
        *(call("read_file", path=f"{n}.png") for n in "cd"),
    ]
    llm = ScriptedLLM([calls(*reads, *(call("list_files", glob=glob) for glob in ("*.{ts,tsx}", "{e,f}"))), finish()])
    lines, _, broken, braces, literal = await results(start(llm))
    assert "lines 2-3 of 4" in lines and lines.endswith("]\n2\n3\n") and "not a PNG" in broken
    assert (braces, literal) == ("a.ts\nb.tsx", "{e,f}")
    assert [image.data for image in llm.requests[1].images.values()] == [PNG]


async def test_a_wide_space_in_a_name_and_a_hard_link(start, tmp_path):
    (file := tmp_path / "会議\u3000メモ.txt").write_text("old")
    (tmp_path / "other").hardlink_to(file)
    (result,) = await results(start([edit("old", "new", file.name), finish()]))
    assert file.read_text() == "new" and "1 other hard link, where the old text stays" in result


async def test_our_wording_of_a_tool_is_not_compared_but_a_programs_is(start, monkeypatch):
    await results(rig := start([shell("true"), finish()]))
    monkeypatch.setattr("amph_tui.toolkits.shell.toolkit._DESCRIPTION", "Reworded.")
    await assert_checks(lambda past, **setup: start([], past=past, **setup), rig)
    spec = shell_tool(".")
    ours, spec.tool_description = spec.fingerprinted(), "Mine."
    assert spec.fingerprinted() != ours
