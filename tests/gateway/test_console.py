"""A wrapped program in the console."""

import asyncio

from amph_tui.client import RunClient
from amph_tui.config.options import RunOptions
from stand_ins import Reply
from tests.cli.driver import posix_only, until
from tests.console.harness import console
from tests.gateway.test_steering import LOOK, PAY

pytestmark = posix_only


async def test_a_chat_is_typed_to_and_its_reply_is_held(project, serve, program):
    server, client = serve([Reply("run: rm -rf data"), Reply("run: ls")]), RunClient(project.folder)
    command = program(
        "for line in iter(lambda: print('You:') or sys.stdin.readline(), ''):\n    note(agent(line, tools=None))"
    )
    async with console(
        lambda: client.start(RunOptions(command=tuple(command[1:]))), client=client, size=(80, 24)
    ) as person:
        await person.sees("Waiting for the program's first request.")
        assert "Wrapped programs have no skills." in person.text
        await person.press("H")
        await person.sees("HOLDING REPLIES")
        await person.until(lambda: "You:" in client.log_path(person.state.run).read_text())
        await person.press("I")
        await person.sees("You:")
        await person.type("Tidy")
        await person.press("ctrl+d")
        await person.sees("Approve? reply")
        await person.press("x", "enter")
        await person.sees("run: ls")
        await person.until(lambda: len(person.state.calls) == 2 and person.state.held)
        await person.press("a")
        await person.reaches("finished")
    assert project.lines() == ["run: ls"] and server.requests[0].turns[0].text == "Tidy"


async def test_a_resume_asks_before_tools_run_again(project, serve, program):
    serve([LOOK, PAY, Reply("Settled.")])
    project.amph("wrap", "--break", "refund", *program(), status=3)
    client = RunClient(project.folder)
    async with console(lambda: client.open("last"), client=client) as person:
        await person.reaches("parked")
        await person.press("c")
        await person.sees("It starts the program again")
        await person.press("y")
        await person.sees("tools will run again")
        assert project.lines() == ["look_up 7"]
        await person.press("y")
        await person.sees("Answer")
    assert project.lines() == ["look_up 7", "look_up 7", "refund 7 40"]


async def test_a_program_that_waits_for_input_can_be_left_going(project, serve, program):
    serve([Reply("Hello.")])
    client, command = RunClient(project.folder), program("finish(agent(input()))")
    async with console(lambda: client.start(RunOptions(command=tuple(command[1:]))), client=client) as person:
        await person.sees("Waiting for the program")
        await person.press("q")
        await person.sees("The program ends here.")
        person.burst("b")
        await asyncio.to_thread(until, lambda: client.detached)
    attached = project.start("open", "last")
    attached.expect("run_resumed")
    attached.send("input", text="Hi\n")
    assert attached.expect("run_finished")["answer"] == "Hello."


async def test_only_a_name_is_asked_for_to_change_the_model(project, serve, program):
    server, client = serve([LOOK, Reply("Settled.")]), RunClient(project.folder)
    options = RunOptions(command=tuple(program()[1:]), rehearse=True)
    async with console(lambda: client.start(options), client=client) as person:
        await person.sees("Approve? look_up")
        await person.press("M")
        await person.sees("It replaces the name")
        await person.type("local")
        await person.press("enter")
        await person.sees("server is fixed at its start")
        await person.press(*["backspace"] * 5)
        await person.type("gpt-5.4")
        await person.press("enter")
        await person.until(lambda: person.state.model == "gpt-5.4")
        await person.press("a")
        await person.reaches("finished")
    assert [request.model for request in server.requests] == ["gpt-5.4-mini", "gpt-5.4"]
