import pytest
from textual.color import Color

from amph_tui.config.settings import user_settings_path
from amph_tui.console.keys import KEYS, check_keymap, key_names
from amph_tui.console.theming import COLORS, load_themes
from tests.console.harness import FakeLink, console
from tests.console.scenes import START, held, steps

CONTRACT = {
    "pause": "space", "step": "n", "edit": "e", "note": "i", "prompt": "p", "fork": "f", "help": "?",
    "approve": "a", "always": "A", "reject": "x", "modify": "m", "rehearsal": "r", "breakpoints": "b",
    "search": "/", "quit": "q", "palette": "ctrl+p", "apply": "ctrl+s", "cancel": "esc", "detail": "enter",
}  # fmt: skip


def test_the_default_keys_are_fixed_and_none_clash():
    assert {key_id: key_names(key_id, {})[0] for key_id in CONTRACT} == CONTRACT
    assert check_keymap({key_id: key.keys for key_id, key in KEYS.items()})[1] == []


def test_a_bad_remapping_is_named_and_the_good_ones_hold():
    keymap, problems = check_keymap({"aprove": "y", "step": "ctl+n", "reject": "a", "pause": "n", "note": "f5"})
    assert keymap == {"note": "f5"}
    assert len(problems) == 4
    assert all(said in " ".join(problems) for said in ("mean approve?", "'ctl+n'", "a already means approve"))


async def test_a_remapped_key_works_and_is_the_one_shown():
    user_settings_path().write_text('[keys]\napprove = "y"\n', encoding="utf-8")
    link = FakeLink([*START, *held("pay", {"sum": 5})])
    async with console(link) as op:
        await op.sees("y approve")
        await op.press("a")
        assert link.sent == []
        await op.press("y")
        await op.until(lambda: link.sent)


async def test_the_palette_runs_a_command_by_name():
    link = FakeLink(START)
    async with console(link) as op:
        await op.reaches("running")
        await op.press("ctrl+p", *"pause or")
        await op.until(lambda: "Pause or resume" in op.text and "Leave a note" not in op.text)
        await op.press("enter")
        await op.until(lambda: link.sent)
        assert link.sent[0].type == "pause"


async def test_a_theme_switches_live_and_is_remembered():
    async with console(FakeLink(START)) as op:
        await op.press("ctrl+t", "down")
        await op.until(lambda: op.app.theme == "light")
        await op.press("escape")
        await op.until(lambda: op.app.theme == "dark")
        await op.press("ctrl+t", "down", "enter")
        await op.until(user_settings_path().exists)
    async with console(FakeLink(START)) as op:
        assert op.app.theme == "light"


async def test_a_broken_theme_is_named_and_the_others_work(amph_home):
    (amph_home / "themes").mkdir()
    (amph_home / "themes/my own.toml").write_bytes('[colors]\r\nprimary = "#ff00aa"\r\n'.encode("utf-16"))
    (amph_home / "themes/bad.toml").write_text('dark = true\n[colors]\nerror = "redish"\n', encoding="utf-8")
    async with console(FakeLink(START), theme="my-own") as op:
        await op.sees("File the notes")
        assert op.app.current_theme.primary == "#FF00AA"
        assert ["bad.toml:3: colors.error: 'redish' is not a colour" in notice for notice in op.notices] == [True]


def luminance(color):
    parts = [c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in Color.parse(color).normalized]
    return 0.2126 * parts[0] + 0.7152 * parts[1] + 0.0722 * parts[2]


@pytest.mark.parametrize(("name", "least"), [("dark", 4.5), ("light", 4.5), ("color-blind", 4.5), ("high-contrast", 7)])
def test_every_colour_of_text_is_legible(name, least):
    theme = load_themes()[0][name]
    colors = {color: theme.variables.get(color) or getattr(theme, color) for color in COLORS}
    grounds = ("background", "surface", "panel")
    for ink in colors.keys() - {*grounds, "line", "selection"}:
        for ground in grounds:
            darker, lighter = sorted([luminance(colors[ink]), luminance(colors[ground])])
            assert (lighter + 0.05) / (darker + 0.05) >= least, (ink, ground)


async def test_no_color_draws_without_colours_and_keeps_the_cursor(monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    async with console(FakeLink([*START, *steps(0, 3)])) as op:
        await op.sees("number 2.")
        await op.press("k")
        segments = [segment for strip in op.app.screen._compositor.render_strips() for segment in strip]
        colors = {color for s in segments if s.style for color in (s.style.color, s.style.bgcolor) if color}
        assert all(color.is_default for color in colors)
        assert any(segment.style.reverse and "number 2." in segment.text for segment in segments)


async def test_a_verdict_remapped_to_the_copy_key_has_one_meaning_on_the_full_card():
    user_settings_path().write_text('[keys]\napprove = "y"\n', encoding="utf-8")
    link = FakeLink([*START, *held("pay", {"sum": 5})])
    async with console(link) as op:
        await op.sees("y approve")
        await op.press("enter")
        await op.sees("What will run")
        assert "y copy" not in op.text
        await op.press("y")
        await op.until(lambda: link.sent)
        assert link.sent[0].type == "approve"
