import os

import pytest

from amph_tui.config.options import LaunchError
from amph_tui.sessions import workspace_copy
from amph_tui.sessions.workspace_copy import WorkspaceCopy
from tests.cli.driver import posix_only


@posix_only
def test_no_link_leads_back_into_the_original_and_rebuilt_folders_stay_behind(tmp_path):
    (original := tmp_path / "original").mkdir()
    for name in ("data", "node_modules"):
        (original / name).mkdir()
        (original / name / "a.txt").write_text("a")
    (tmp_path / "outside.txt").write_text("outside")
    links = {"whole": original / "data/a.txt", "near": "data/a.txt", "around": "../original/data/a.txt"}
    for name, target in (links | {"out": "../outside.txt"}).items():
        (original / name).symlink_to(target)
    os.mkfifo(original / "pipe")
    (original / ".git").write_text("gitdir: /somewhere/else")
    copy = WorkspaceCopy("r", original).folder()
    assert sorted(path.name for path in copy.iterdir()) == ["around", "data", "near", "out", "whole"]
    assert {(copy / name).resolve() for name in links} == {copy / "data/a.txt"}
    assert (copy / "out").read_text() == "outside"


def test_too_large_a_workspace_is_refused_and_leaves_no_copy(tmp_path, monkeypatch):
    monkeypatch.setattr(workspace_copy, "MOST_FILES", 2)
    for name in "abc":
        (tmp_path / name).touch()
    copy = WorkspaceCopy("r", tmp_path)
    with pytest.raises(LaunchError, match="more than 2 files"):
        copy.folder()
    assert not copy.path.exists()
