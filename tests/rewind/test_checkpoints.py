"""Checkpoints and restores of real folders, with the real git."""

import os
import random
import shutil
import stat
import subprocess

import pytest

from amph_tui.rewind import folder_index
from amph_tui.rewind.checkpoints import Checkpoints, CheckpointTaker, release_checkpoints
from amph_tui.rewind.folder_index import Limits
from amph_tui.rewind.git import CheckpointError
from amph_tui.rewind.restoring import carry_out, make_plan
from tests.cli.driver import posix_only

pytestmark = posix_only


class Place:
    def __init__(self, top, folder="work", limits=None, run="run"):
        self.root, self.stores = top / folder, top / "home" / "stores"
        self.root.mkdir(parents=True, exist_ok=True)
        self.checkpoints = Checkpoints(top / "home" / run, self.stores)
        self.taker = CheckpointTaker(self.checkpoints, self.root, limits or Limits(), [top / "home"])
        self.take = self.taker.take

    def sh(self, command):
        subprocess.run(["bash", "-ec", command], cwd=self.root, check=True, capture_output=True)

    def files(self):
        found = {}
        for folder, folders, names in os.walk(self.root):
            folders[:] = [name for name in folders if name != ".git"]
            for path in (os.path.join(folder, name) for name in [*names, *folders]):
                if os.path.islink(path):
                    found[os.path.relpath(path, self.root)] = os.readlink(path)
                elif os.path.isfile(path):
                    with open(path, "rb") as file:
                        found[os.path.relpath(path, self.root)] = file.read(), stat.S_IMODE(os.stat(path).st_mode)
        return found

    def restore(self, target):
        carry_out(self.checkpoints, plan := make_plan(self.checkpoints, self.take(), target))
        return plan


@pytest.fixture
def place(tmp_path):
    return Place(tmp_path)


MANY_KINDS = r"""
mkdir -p src/deep 'a b'; printf 'one\r\ntwo\r\n' > src/crlf.txt; printf '\0\377' > src/deep/binary
echo x > 'a b/*会議'
echo x > "$(printf 'not\377utf8')"; echo '#!/bin/sh' > run.sh; chmod +x run.sh; echo key > secret; chmod 600 secret
ln -s src/crlf.txt link; printf '* text eol=lf ident\n' > .gitattributes; echo '$Id: kept $' > ident
echo x > ':(top)-n'
"""


@pytest.mark.parametrize(
    "damage",
    [
        "find . -mindepth 1 -delete",
        "cd ..; rm -r work",
        "rm -r src; echo file > src; rm run.sh; mkdir -p run.sh/inner; touch run.sh/inner/x",
        "rm link; echo text > link; rm secret; ln -s run.sh secret; chmod -x run.sh",
        "mkdir ../outside; echo theirs > ../outside/crlf.txt; rm -r src; ln -s ../outside src",
        "git init -q src; echo more >> src/crlf.txt; git init -q new; touch new/file",
    ],
)
def test_files_come_back_exactly_and_the_restore_can_be_undone(place, damage):
    place.sh(MANY_KINDS)
    before, first = place.files(), place.take()
    place.sh(damage)
    damaged = place.files()
    plan = place.restore(first)
    assert (place.files(), plan.left) == (before, {})
    place.restore(plan.now)
    assert place.files() == damaged
    assert all(file.read_text() == "theirs\n" for file in place.root.parent.glob("outside/*"))


def test_a_change_of_the_same_size_in_the_same_instant_is_seen(place):
    seen = set()
    for number in range(10):
        (place.root / "a").write_text(str(number))
        seen.add(place.taker.if_unchanged() or place.take())
    assert len(seen) == 10


def test_ignored_files_are_left_alone_even_if_the_rules_are_deleted(place):
    place.sh("printf '.env\\nbuild/\\n' > .gitignore; echo 1 > .env; mkdir build node_modules; echo 1 > build/out")
    first = place.take()
    place.sh("echo 2 > .env; echo 2 > node_modules/x")
    assert place.take() == first
    place.sh("rm .gitignore; touch new")
    place.restore(first)
    assert set(place.files()) == {".gitignore", ".env", "build/out", "node_modules/x"}
    assert (place.root / ".env").read_text() == "2\n"


@pytest.mark.parametrize(
    "change", ["git init -q", "git add -f .env data", ": > ../.git/info/exclude; : > ../.gitignore"]
)
def test_what_was_ignored_stays_when_the_rules_outside_the_workspace_change(tmp_path, change):
    first = Place(tmp_path, "repository/app")
    first.sh("git init -q ..; echo /app/.env > ../.gitignore; echo data/ > ../.git/info/exclude")
    first.sh("mkdir data; echo mine > data/db; echo key > .env")
    files, target = first.files(), first.take()
    first.sh(f"touch new; {change}")
    later = Place(tmp_path, "repository/app")
    assert [change.path for change in later.restore(target).changes] == ["new"] and later.files() == files


def test_what_a_repository_inside_tracks_is_covered_whatever_the_outer_one_ignores(place):
    place.sh("git init -q; echo build/ > .gitignore; git init -q lib; mkdir lib/build; echo x > lib/build/tool.py")
    place.sh("git -C lib add .")
    files, target = place.files(), place.take()
    place.sh("rm lib/build/tool.py")
    place.restore(target)
    assert place.files() == files


def test_a_file_that_no_checkpoint_of_the_present_holds_is_never_overwritten(place):
    place.sh("echo old > notes")
    first = place.take()
    place.sh("echo notes > .gitignore; echo new > notes")
    place.take = Place(place.root.parent).take
    assert place.restore(first).left == {"notes": "it is ignored now"}
    assert (place.root / "notes").read_text() == "new\n"


def test_the_users_repository_is_obeyed_and_never_written_to(tmp_path):
    top = Place(tmp_path, "repo")
    top.sh(
        "git init -q; mkdir app; printf '*.log\\n/app/tmp\\n' > .gitignore; echo mine > .git/info/exclude; touch above"
    )
    top.sh("cd app; touch a.log kept.log tmp mine code; git add -f kept.log")
    top.sh("git config core.fsmonitor 'touch ran'; git config filter.x.clean 'touch ran'")
    top.sh("echo '* filter=x' > .gitattributes")
    place = Place(tmp_path, "repo/app")
    theirs = {path: path.stat().st_mtime_ns for path in (top.root / ".git").rglob("*")}
    first = place.take()
    place.sh("rm * ../above")
    place.restore(first)
    assert set(top.files()) == {".gitignore", ".gitattributes", "app/kept.log", "app/code"}
    assert theirs == {path: path.stat().st_mtime_ns for path in (top.root / ".git").rglob("*")}


def test_a_folder_that_its_repository_ignores_is_still_covered(tmp_path):
    Place(tmp_path, "dotfiles").sh("git init -q; echo '*' > .gitignore")
    place = Place(tmp_path, "dotfiles/project")
    first = place.take()
    place.sh("touch a")
    assert [change.path for change in place.checkpoints.changes(first, place.take())] == ["a"]


def test_past_the_limits_it_says_what_is_not_covered_and_goes_on(tmp_path, monkeypatch):
    monkeypatch.setattr(folder_index, "MAX_FILE_BYTES", 1000)
    place = Place(tmp_path, limits=Limits(files=5, bytes=1000))
    place.sh("head -c 1001 /dev/zero > huge; head -c 999 /dev/zero > last; echo 1 > small; echo 1 > grows")
    first = place.take()
    (notice,) = place.taker.take_notices()
    assert "huge (over" in notice and "last (past the total" in notice
    place.sh("echo 2 > huge; echo 2 > small; head -c 1001 /dev/zero > grows")
    assert set(place.restore(first).left) == {"huge", "last", "grows"}
    assert [(place.root / name).stat().st_size for name in ("huge", "grows")] == [2, 1001]
    assert (place.root / "small").read_text() == "1\n"
    place.sh("touch {1..6}")
    assert place.restore(first).changes == []
    assert "over 5 files" in place.taker.take_notices()[-1]


def test_only_the_owner_can_read_them(place):
    place.sh("echo key > secret")
    place.take()
    kept = [place.stores, place.checkpoints.folder]
    assert [path for top in kept for path in (top, *top.rglob("*")) if path.stat().st_mode & 0o077] == []


def test_runs_share_a_store_and_deleting_one_frees_only_its_own(tmp_path):
    def objects():
        return sum(path.stat().st_size for path in one.stores.glob("*/objects/*/*"))

    one, other = Place(tmp_path, run="one"), Place(tmp_path, run="other")
    one.sh("head -c 100000 /dev/urandom > shared; head -c 100000 /dev/urandom > own")
    one.take()
    one.sh("rm own")
    before, kept = other.files(), other.take()
    assert 200_000 < objects() < 210_000
    release_checkpoints(one.stores, ["one"])
    assert 100_000 < objects() < 110_000
    other.sh("rm shared")
    other.restore(kept)
    assert other.files() == before
    release_checkpoints(one.stores, ["other"])
    assert not any(path.is_dir() for path in one.stores.iterdir())


def test_a_name_from_an_import_cannot_lead_to_another_file(place):
    with pytest.raises(CheckpointError, match="not on this machine"):
        place.checkpoints.load(f"../checkpoints/{place.take()}")


@pytest.mark.parametrize("seed", range(4))
def test_any_checkpoint_can_be_reached_from_any_other(place, seed):
    chance, known = random.Random(seed), {}
    for _ in range(12):
        for _ in range(3):
            path = place.root.joinpath(*chance.choices("ab", k=chance.randint(1, 3)))
            for each in (*reversed(path.relative_to(place.root).parents[:-1]), path):
                if (each := place.root / each).is_symlink() or each.is_file():
                    each.unlink()
            shutil.rmtree(path, ignore_errors=True)
            path.parent.mkdir(parents=True, exist_ok=True)
            chance.choice([lambda p: p.write_text(str(chance.random())), lambda p: p.symlink_to("."), repr])(path)
        known[place.take()] = place.files()
        if chance.random() < 0.5:
            place.restore(target := chance.choice(sorted(known)))
            assert place.files() == known[target]
