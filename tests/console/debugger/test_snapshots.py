"""The debugger's screens and states, at both sizes. A tuple among the keys is a text to wait for."""

import pytest

from amph_tui.models.table import ListedModel
from amph_tui.protocol.commands import AddRule
from amph_tui.protocol.controls import Controls
from amph_tui.protocol.rules import Rule
from tests.console.agents import analyst
from tests.console.debugger.stage import PhasedPacker, office
from tests.console.debugger.test_breakpoints import busy
from tests.console.harness import both_sizes, snapshot

PREVIEW = ("tokens are estimated",)


def ruled():
    clerk = office()
    clerk.link.send(AddRule(rule=Rule(effect="allow", tool="write_note", arguments={"path": "notes/*"})))
    clerk.link.send(AddRule(rule=Rule(effect="deny", tool="shell", arguments={"command": "git push"})))
    return clerk


def over_budget():
    return office(controls=Controls(breakpoints=("write_*", "error", "lok_up"), max_steps=2, max_cost=0.5))


def on_a_server():
    return office(setup={"origin": {"model": "scripted", "base_url": "http://127.0.0.1:8000/v1"}})


def out_of_attempts():
    return busy(controls=Controls(breakpoints=("attempts",)))


SCENES = {
    "editor": (office, ["e", PREVIEW]),
    "editor_in_a_phase": (lambda: office(PhasedPacker), ["e", PREVIEW, "!", ("+Goal",)]),
    "editor_fault": (office, ["e", PREVIEW, "tab", "tab", "x", ("valid integer",)]),
    "editor_step": (office, ["e", PREVIEW, "ctrl+l", "slash", "3", "enter", ("step 3",), "space", ("→ ~",)]),
    "editor_tiers": (office, ["e", PREVIEW, "ctrl+l", "end", *["up"] * 5, "space", ("sums up",)]),
    "editor_skill": (office, ["e", PREVIEW, "ctrl+l", *["down"] * 7, "space", ("disclosures · new",)]),
    "editor_kept_draft": (office, ["e", PREVIEW, "!", "escape", "e", PREVIEW]),
    "prompt": (analyst, ["p"]),
    "prompt_section": (analyst, ["p", "down", "down"]),
    "prompt_changes": (analyst, ["p", "left", "d"]),
    "prompt_reply": (analyst, ["p", "d", "down"]),
    "prompt_rounds": (analyst, ["p", "end", "up"]),
    "prompt_next": (office, ["p", ("Not sent yet",), "d"]),
    "search": (office, ["slash", *"wa", ("2 matches",)]),
    "search_empty": (office, ["slash", "#", ("No match",)]),
    "breakpoints": (over_budget, ["b"]),
    "breakpoint": (office, ["b", "enter"]),
    "budget": (over_budget, ["b", "enter"]),
    "grant": (out_of_attempts, ["space", ("out of attempts",), "g", ("How many more?",)]),
    "rules": (ruled, ["R", "up"]),
    "new_rule": (office, ["R", "enter", "left", "tab", *"lo*", ("It matches",)]),
    "remove_rule": (ruled, ["R", "up", "x", ("Remove this rule?",)]),
    "model": (office, ["M", ("On this machine",)]),
    "model_without_its_key": (office, ["M", ("On this machine",), *"gpt", "enter", ("no key",), *"sk-secret"]),
    "model_on_a_server": (on_a_server, ["M", ("qwen3",)]),
    "model_at_its_provider": (on_a_server, ["M", ("qwen3",), *"gpt-4o", "tab", *"provider", ("provider of",)]),
}


@both_sizes
@pytest.mark.parametrize("name", SCENES)
def test_screen(snap_compare, size, name, monkeypatch, price_list):
    make, keys = SCENES[name]

    async def served_models(base_url, key):
        return [ListedModel("openai/qwen3", 32_768), ListedModel("openai/llama-4")]

    monkeypatch.setattr("amph_tui.models.served.served_models", served_models)
    monkeypatch.setenv("ANTHROPIC_API_KEY", "not-a-real-key")

    async def script(op):
        await op.reaches("waiting" if make is analyst else "paused")
        for key in keys:
            await (op.sees(*key) if isinstance(key, tuple) else op.press(key))
        await op.until(lambda: True)

    assert snapshot(snap_compare, make().link, size, script)
