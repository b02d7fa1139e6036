"""The assistant on a real repository, with real tools, a scripted model, and approvals by key press."""

import subprocess
import sys

from amph_tui import ScriptedLLM
from amph_tui.client import RunClient
from amph_tui.config import model_choice
from amph_tui.config.options import RunOptions
from tests.cli.driver import calls, finish
from tests.console.harness import console

PRICES = b"def total(prices):\r\n    return sum(prices) - 1\r\n"
TEST = """\
import unittest
from prices import total

class Totals(unittest.TestCase):
    def test_total(self):
        self.assertEqual(total([2, 3]), 5)
"""
RUN_TESTS = ("shell", {"command": f'"{sys.executable}" -m unittest'})


def edit(new_text):
    return ("edit_file", {"path": "prices.py", "old_text": "sum(prices) - 1", "new_text": new_text})


async def test_the_assistant_fixes_a_failing_test(tmp_path, monkeypatch):
    def git(*arguments):
        return subprocess.run(["git", *arguments], cwd=shop, check=True, capture_output=True, encoding="utf-8").stdout

    shop = tmp_path / "shop"
    shop.mkdir()
    (shop / "prices.py").write_bytes(PRICES)
    (shop / "test_prices.py").write_text(TEST, encoding="utf-8")
    git("init", "-q")
    git("add", ".")
    git("-c", "user.name=test", "-c", "user.email=test@example.invalid", "commit", "-qm", "Add totals")
    model = ScriptedLLM(
        [
            calls(RUN_TESTS),
            calls(("search_files", {"text": "def total"}), ("read_file", {"path": "prices.py"})),
            calls(edit("5")),
            calls(edit("sum(prices)")),
            calls(RUN_TESTS),
            finish("The total was off by one."),
        ]
    )
    monkeypatch.setattr(model_choice, "make_model", lambda name, base_url: model)
    client = RunClient(tmp_path)
    options = RunOptions("assistant", "Fix the failing test", model="scripted", workspace=shop)

    async with console(lambda: client.start(options), client=client) as operator:

        async def card(number, text):
            await operator.until(lambda: operator.app.run_screen and [c.call for c in operator.state.held] == [number])
            await operator.sees(text)

        await card("c1", "unittest")
        await operator.press("a")
        await card("c4", "+    return 5")
        assert "4 != 5" in model.requests[1].text
        assert "prices.py:1: def total" in model.requests[2].text
        await operator.press("x")
        await operator.type("no constants")
        await operator.press("enter")
        await card("c5", "+    return sum(prices)")
        assert "no constants" in model.requests[3].text
        assert git("status", "--porcelain") == ""
        await operator.press("a")
        await card("c6", "unittest")
        await operator.press("a")
        await operator.reaches("finished")
        await operator.sees("The total was off by one.")
        assert operator.state.calls_by_id["c6"].outcome.result.endswith("OK\n")

    client.close()
    client.store.close()
    assert (shop / "prices.py").read_bytes() == PRICES.replace(b" - 1", b"")
    assert git("status", "--porcelain") == " M prices.py\n"
