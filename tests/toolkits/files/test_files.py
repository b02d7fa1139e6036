import asyncio
import difflib
import os
import re
from types import SimpleNamespace

import pytest

from amph_tui.protocol.rules import Rule
from amph_tui.runtime.control.rule_matching import judge, propose_rule
from amph_tui.toolkits import file_tools
from amph_tui.toolkits.files import reading
from amph_tui.tools.spec import ToolError

needs_links = pytest.mark.skipif(os.name == "nt", reason="links need a privilege on Windows")


def tools_on(folder):
    return SimpleNamespace(**{spec.tool_name.partition("_")[0]: spec for spec in file_tools(folder)})


@pytest.fixture
def root(tmp_path):
    (tmp_path / "work").mkdir()
    (tmp_path / "work/a.txt").write_bytes(b"one\ntwo\n")
    return tmp_path / "work"


@pytest.fixture
def tools(root):
    return tools_on(root)


def test_only_changes_need_approval(tools):
    assert [name for name, spec in vars(tools).items() if spec.options.needs_approval] == ["write", "edit"]
    assert [name for name, spec in vars(tools).items() if spec.options.read_only] == ["read", "list", "search"]


@needs_links
@pytest.mark.parametrize("path", ["../private", "file-link", "folder-link/private", "dangling", "loop/../file-link"])
async def test_nothing_leaves_the_workspace(root, tools, path):
    (root.parent / "private").write_bytes(b"private")
    for name, target in {"file-link": "../private", "folder-link": "..", "dangling": "../new", "loop": "loop"}.items():
        (root / name).symlink_to(target)
    for attempt in (
        tools.read(path=path),
        tools.list(path=path),
        tools.search(text="private", path=path),
        tools.write(path=path, content="x"),
        tools.edit(path=path, old_text="private", new_text="x"),
        tools.write.preview({"path": path, "content": "x"}),
        tools.read(path=str(root.parent / "private")),
    ):
        with pytest.raises(ToolError, match=r"outside|loop"):
            await attempt
    assert (await tools.search(text="private")).startswith("No line")
    assert "private" not in await tools.list()
    assert sorted(os.listdir(root.parent)) == ["private", "work"]


@needs_links
def test_rules_see_a_link_and_the_file_behind_it(root, tools):
    (root / "notes").mkdir()
    (root / "notes/link").symlink_to("../a.txt")
    allow, deny = (
        Rule(effect=e, tool="*", arguments={"path": p}) for e, p in (("allow", "notes/*"), ("deny", "a.txt"))
    )
    assert judge([allow], tools.write, {"path": "notes/link"}) is None
    assert judge([deny], tools.write, {"path": "notes/link"}) == deny
    assert judge([allow], tools.write, {"path": str(root / "notes/new")}) == allow
    assert propose_rule(tools.write, {"path": "./a.txt", "content": "x"}).arguments == {"path": "a.txt"}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
async def test_encoding_and_line_ends_are_kept(root, tools, encoding, end):
    def saved(text):
        return text.replace("\n", end).encode(encoding)

    (root / "a.txt").write_bytes(saved("café\ntwo\nend"))
    assert (await tools.read(path="a.txt")).endswith("]\ncafé\ntwo\nend")
    await tools.edit(path="a.txt", old_text="two\nend", new_text="2\n3\nend")
    assert (root / "a.txt").read_bytes() == saved("café\n2\n3\nend")
    await tools.write(path="a.txt", content="né\nw\n")
    assert (root / "a.txt").read_bytes() == saved("né\nw\n")


async def test_a_search_counts_the_files_that_are_too_large(root, tools, monkeypatch):
    monkeypatch.setattr("amph_tui.toolkits.files.workspace.MAX_FILE_BYTES", 100)
    (root / "large.txt").write_bytes(b"needle " * 100)
    (root / "larger than the limit.bin").write_bytes(b"needle\0")
    assert (await tools.search(text="needle")).endswith("[Files too large to search: 1.]")


async def test_mixed_line_ends_stay_on_their_lines(root, tools):
    (root / "a.txt").write_bytes(b"a\r\nb\nc\r\n")
    await tools.edit(path="a.txt", old_text="a", new_text="A\\1")
    assert (root / "a.txt").read_bytes() == b"A\\1\r\nb\nc\r\n"
    await tools.write(path="a.txt", content="a\nb\nc\nd\n")
    assert (root / "a.txt").read_bytes() == b"a\r\nb\nc\r\nd\r\n"


@pytest.mark.parametrize(
    ("data", "old", "new", "cause"),
    [
        (b"aaa", "aa", "b", "more than once"),
        (b"  return a - b\n", "return a-b", "x", "nearest line is: '  return a - b'"),
        (b"caf\xe9", "caf", "日", "cp1252"),
        (b"a\0\1\2\0\0\1\0", "a", "b", "binary"),
        (b"a", "", "b", "empty"),
    ],
)
async def test_an_edit_that_cannot_be_right_fails_before_anyone_is_asked(root, tools, data, old, new, cause):
    (root / "a.txt").write_bytes(data)
    with pytest.raises(ToolError, match=cause):
        await tools.edit.preview({"path": "a.txt", "old_text": old, "new_text": new})


@pytest.mark.parametrize("resumed", [False, True])
async def test_a_file_that_changed_since_it_was_read_is_not_written(root, tools, resumed):
    result = await tools.read(path="a.txt")
    (root / "a.txt").write_bytes(b"theirs")
    if resumed:
        tools = tools_on(root)
        tools.read.replayed({"path": "a.txt"}, result)
    with pytest.raises(ToolError, match="since you read it"):
        await tools.write(path="./a.txt", content="ours")
    assert (root / "a.txt").read_bytes() == b"theirs"
    await tools.read(path="a.txt")
    await tools.write(path="a.txt", content="ours")
    assert (root / "a.txt").read_bytes() == b"ours"


@pytest.mark.parametrize("path", ["a.txt", "new.txt"])
async def test_a_file_that_changed_since_the_preview_is_not_written(root, tools, call, path):
    preview = await tools.write.preview({"path": path, "content": "ours"})
    (root / path).write_bytes(b"")
    with pytest.raises(ToolError, match="since the preview"):
        await call(tools_on(root).write, stamp=preview.stamp, path=path, content="ours")
    assert (root / path).read_bytes() == b""


async def test_two_edits_approved_together_both_apply(root, tools, call):
    edits = [{"path": "a.txt", "old_text": word, "new_text": word.upper()} for word in ("one", "two")]
    stamp = (await tools.edit.preview(edits[0])).stamp
    await asyncio.gather(*(call(tools.edit, stamp=stamp, **edit) for edit in edits))
    assert (root / "a.txt").read_bytes() == b"ONE\nTWO\n"
    with pytest.raises(ToolError, match="since the preview"):
        await call(tools.write, stamp=stamp, path="a.txt", content="x")


@pytest.mark.parametrize("line", [0, 2, 20, 39])
async def test_the_preview_is_a_unified_diff_and_changes_nothing(root, tools, line):
    before = [f"<{number}>\n" for number in range(40)]
    after = [*before[:line], "new\n", "newer\n", *before[line + 1 :]]
    (root / "a.txt").write_bytes("".join(before).encode())
    preview = await tools.write.preview({"path": "a.txt", "content": "".join(after)})
    assert (preview.kind, preview.text + "\n") == (
        "diff",
        "".join(difflib.unified_diff(before, after, "a/a.txt", "b/a.txt")),
    )
    assert (await tools.write.preview({"path": "x/y", "content": "a\n"})).text.endswith("@@ -0,0 +1 @@\n+a")
    assert os.listdir(root) == ["a.txt"]


async def test_pages_fit_the_budget_and_add_up_to_the_file(root, tools):
    text = "".join(f"line {number}\n" for number in range(2000)) + "x" * 15_000 + "\nend\n"
    (root / "a.txt").write_bytes(text.encode())
    whole, start = "", {}
    while True:
        result = await tools.read(path="a.txt", **start)
        assert len(result) <= tools.read.result_budget
        page, *more = re.split(r"\[For more, |\n\[The line goes on. ", result.partition("\n")[2])
        whole += page
        if not more:
            break
        start = dict(re.findall(r"(\w+)=(\d+)", more[0]))
    assert whole == text


async def test_list_and_search_skip_what_git_ignores(root, tools):
    for name in ("src/b.py", "src/c.log", "build/d.py", ".git/e"):
        (root / name).parent.mkdir(exist_ok=True)
        (root / name).write_bytes(b"x\nTwo(\n")
    (root / ".gitignore").write_bytes(b"*.log\n/build/\n")
    assert await tools.list() == ".gitignore\na.txt\nsrc/\nsrc/b.py"
    assert await tools.list(glob="**/*.py") == await tools.list(path="src") == "src/b.py"
    assert await tools.list(path="build") == "build/d.py"
    assert await tools.search(text="two") == "a.txt:2: two\nsrc/b.py:2: Two("
    assert await tools.search(text="Two(") == await tools.search(text="^T.o", regex=True) == "src/b.py:2: Two("


async def test_a_search_is_bounded(root, tools, monkeypatch):
    (root / "a.txt").write_bytes(b"match\n" * 100_000)
    result = await tools.search(text="match")
    assert len(result) <= tools.search.result_budget and "There are more" in result
    (root / "a.txt").write_bytes(b"a" * 200 + b"!")
    monkeypatch.setattr(reading, "SEARCH_SECONDS", 0.05)
    assert "Stopped after" in await tools.search(text="(a|aa)+$", regex=True)


async def test_a_path_outside_whose_end_is_inside_gets_a_suggestion(tools, root):
    (root / "cart.py").touch()
    with pytest.raises(ToolError, match=r"outside the workspace\. Did you mean cart\.py\?"):
        await tools.read(path=str(root.parent / "cart.py"))
