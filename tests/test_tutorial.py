"""The tutorial's files, changes and commands, taken from its page and run in order on a scripted server."""

import json
import re
import shlex
from pathlib import Path

from tests.cli.conftest import project  # noqa: F401
from tests.models.fake_server import Answer, FakeServer

PAGE = Path(__file__).parent.parent / "docs" / "tutorial.md"
BLOCK = re.compile(r"(?:<!-- (file|change): (\S+) -->\n)?^```(\w*)\n(.*?)^```", re.DOTALL | re.MULTILINE)


def scripted(body):
    """It tracks the parcel, and says what the code means only if its prompt does."""
    prompt = json.dumps(body["messages"])
    if body["messages"][-1]["role"] != "tool" and '"role": "tool"' not in prompt:
        return Answer(calls=[("track", json.dumps({"parcel": int(re.search(r"\b10\d\b", prompt)[0])}))])
    result = next(message for message in body["messages"] if message["role"] == "tool")
    code = re.search(r"S\d", json.dumps(result))[0]
    meaning = re.search(rf"{code} (?:means )?(packed|shipped|delivered)", prompt)
    return f"It is {meaning[1]}." if meaning else f"Its code is {code}."


def test_the_tutorial_leads_from_a_wrong_run_to_an_eval_that_shows_the_fix(project, monkeypatch):  # noqa: F811
    printed = []
    with FakeServer(scripted) as server:
        monkeypatch.setenv("AMPH_MODEL", "scripted")
        monkeypatch.setenv("BASE_URL", server.url)
        for action, file, language, text in BLOCK.findall(PAGE.read_text(encoding="utf-8")):
            if action == "file":
                project.write(file, text)
            elif action == "change":
                project.change(*(line[1:] for line in text.splitlines()), name=file)
            elif language == "sh":
                program, *arguments = shlex.split(text.replace("\\\n", ""))
                assert program == "amph-tui"
                printed.append(project.amph(*arguments).stdout)
    wrong, experiment, baseline, fixed = printed
    assert "Its code is S2." in wrong and "0 of 8" in baseline
    assert "The effect of the edit: 0% → 100%. The difference is unlikely to be chance" in experiment
    assert "0% → 100%, with 8 cases better and 0 worse. The difference is unlikely to be chance" in fixed
