"""The page is read back from a real browser, so that the test sees what its parser made of it."""

import os
import shutil
import subprocess
from html.parser import HTMLParser
from pathlib import Path

import pytest

from amph_tui import ScriptedLLM, Skill, tool
from amph_tui.journal.transfer import read_export
from amph_tui.journal.web_page import export_html
from tests import team
from tests.models.fake_server import FakeServer
from tests.rig import Rig, call, finish, simple

OUR_TAGS = "html head meta title style body h1 h2 span dl dt dd pre div details summary code p b a"
QUIET = ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"]
QUIET += ["--disable-component-update", "--disable-sync", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.elements, self.texts, self._open = [], [], []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.elements.append((tag, dict(attributes)))
        self._open += [dict(attributes).get("class")] if tag == "details" else []

    def handle_endtag(self, tag):
        self._open = self._open[:-1] if tag == "details" else self._open

    def handle_data(self, text):
        self.texts.append((text, list(filter(None, self._open))))

    def around(self, wanted):
        return next(classes for text, classes in self.texts if wanted in text)


def in_browser(html, folder):
    if (chromium := shutil.which("chromium")) is None:
        assert not os.environ.get("CI"), "CI must have Chromium"
        pytest.skip("Chromium is not installed")
    (folder / "run.html").write_text(html, encoding="utf-8")
    as_root = ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    flags = ["--headless", *QUIET, *as_root, f"--user-data-dir={folder / 'profile'}", "--virtual-time-budget=2000"]
    command = [chromium, *flags, "--dump-dom", (folder / "run.html").as_uri()]
    return Page(subprocess.run(command, capture_output=True, encoding="utf-8", check=True).stdout)


async def test_outside_text_stays_text_in_a_browser_and_nothing_is_fetched(tmp_path):
    with FakeServer() as server:
        markup = (
            f"\n</pre></title></details>\"'><img src={server.url}/a onerror=alert(1)><link rel=stylesheet "
            f"href={server.url}/b><script>document.body.remove()</script><!-- &amp;"
        )

        @tool(needs_approval=True)
        def echo(text: str) -> str:
            raise ValueError(text)

        class Named(simple()):
            name = markup

            async def on_agent(self, ctx):
                async with self.snapshot(goal=markup):
                    await self.main

        replies = [{"details": [{"field": "skills", "index": 0}]}, call("echo", markup, text=markup), call(markup)]
        agent = Named(llm=ScriptedLLM([*replies, finish(markup + "\u202e")]))
        rig = Rig(agent, goal=markup, tools=[echo], skills=[Skill(markup, markup, markup)])
        held = await rig.next("approval_requested")
        rig.send("note", text=markup)
        rig.send("approve", call=held.call, who=markup)
        await rig.end()
        page = in_browser(export_html(rig.journal), tmp_path)
        assert server.requests == []
    assert {tag for tag, _ in page.elements} <= set(OUR_TAGS.split())
    names = {name for _, attributes in page.elements for name in attributes}
    assert names <= {"lang", "charset", "http-equiv", "name", "content", "class", "open", "id", "href"}
    ids = {f"#{attributes['id']}" for _, attributes in page.elements if "id" in attributes}
    assert set() < {attributes["href"] for tag, attributes in page.elements if tag == "a"} <= ids
    assert any(markup.strip() + "\\u202e" in text for text, _ in page.texts)
    assert page.around("left a note") == ["phase"] and page.around("approved by") == ["phase", "step", "call"]
    assert page.around("raise ValueError(text)") == ["phase", "step", "call"]


async def test_a_sub_agent_is_inside_the_call_that_ran_it_also_while_it_waits():
    rig = Rig(team.Lead(llm=ScriptedLLM(team.reply)), goal="File", tools=team.TOOLS)
    await rig.next("approval_requested")
    assert Page(export_html(rig.journal)).around('file_report(text="TLM")') == ["call", "agent", "phase", "call"]
    rig.send("approve", call=rig.state.held[0].call)
    await rig.end()
    page = Page(export_html(rig.journal))
    assert page.around("Step 0.2") == ["step", "call", "agent", "phase", "step"] and page.around("Step 1") == ["step"]


@pytest.mark.parametrize(
    "file", sorted(Path(__file__).parents[1].glob("released/format_1/exports/*.jsonl")), ids=lambda file: file.stem
)
def test_every_step_and_call_of_a_released_run_is_on_its_page(file):
    events = read_export(file).events
    classes = [attributes.get("class") for _, attributes in Page(export_html(events)).elements]
    assert classes.count("step") == sum(event.type == "step_added" for event in events)
    assert classes.count("call") >= sum(len(event.calls) for event in events if event.type == "calls_proposed")
