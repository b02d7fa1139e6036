import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rich.cells import cell_len

from amph_tui.console.dialogs.viewer import Viewer
from amph_tui.console.text import safe, safe_line
from amph_tui.console.widgets.painting import wrap
from amph_tui.formats.display import value_start
from tests.console.harness import FakeLink, console
from tests.console.scenes import START


@pytest.mark.parametrize(
    ("given_text", "shown"),
    [
        ("[/", "[/"),
        ("[bold]list[int]", "[bold]list[int]"),
        ("\x1b]0;title\x07", r"\x1b]0;title\x07"),
        ("a\rb\x9bc\x00", r"a\rb\x9bc\x00"),
        ("\u202egnp\u2066\U000e0041", r"\u202egnp\u2066\U000e0041"),
        ("\udcff", r"\udcff"),
        ("👩\u200d🔬 日本語", "👩\u200d🔬 日本語"),
    ],
)
def test_outside_text_stays_text(given_text, shown):
    assert safe(given_text).plain == safe_line(given_text).plain == shown


def test_a_real_control_looks_different_from_its_spelling():
    assert safe("\x1b").spans and not safe(r"\x1b").spans


def test_the_start_of_a_huge_value_is_short():
    assert len(value_start({"rows": [["x" * 10**6] * 1000] * 1000}, 400)) < 1000
    assert len(safe_line("x" * 10**7)) < 500


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.text("ab 日🙂é", max_size=80), st.integers(2, 20))
def test_wrapping_fits_and_loses_nothing(line, width):
    rows = wrap(line, width)
    assert "".join(rows) == line and max(map(cell_len, rows)) <= width


@pytest.mark.parametrize(
    "text",
    ["\n".join(map(str, range(100_000))), "x" * 2_000_000, "日" * 700_000],
    ids=["100,000 lines", "a 2 MB line", "2 MB of wide characters"],
)
async def test_the_viewer_pages_through_any_text(text):
    async with console(FakeLink(START)) as op:
        await op.app.push_screen(Viewer("Big", text + "\nthe end"))
        await op.sees("rows 1-")
        await op.press("end")
        await op.sees("the end")


async def test_the_viewer_finds_copies_and_saves_but_never_overwrites(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "out.txt").write_text("mine", encoding="utf-8")
    text = "hay\r\n" * 500 + "needle\x1b"
    async with console(FakeLink(START)) as op:
        await op.app.push_screen(Viewer("Big", text, file="out.txt"))
        await op.press("/", *"NEED", "enter")
        await op.sees(r"needle\x1b")
        await op.press("y", "s", "enter")
        assert op.app.clipboard == text
        await op.sees("exists already")
        await op.press("2", "enter")
        await op.until(lambda: isinstance(op.app.screen, Viewer))
    assert (tmp_path / "out.txt").read_text(encoding="utf-8") == "mine"
    assert (tmp_path / "out.txt2").read_bytes() == text.encode()
