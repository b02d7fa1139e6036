"""Writing and editing. The preview and the write compute the change the same way, so they always agree."""

import contextlib
import difflib
import os
import re
from collections import Counter
from dataclasses import dataclass, replace

from amph_tui.formats.display import counted, one_line
from amph_tui.formats.guesses import GUESSED, alters_unknown_text, note_for_model, report_guess
from amph_tui.formats.text_files import Encoding, declared_encoding, with_plain_line_ends
from amph_tui.formats.user_files import write_atomically
from amph_tui.toolkits.files.diffs import diff_hunks
from amph_tui.toolkits.files.workspace import TextFile, Workspace, version_of
from amph_tui.tools.spec import Preview, ToolError, current_call

WRITING_TOOLS = ("write_file", "edit_file")

_NOT_IN_A_NAME = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
"""Control characters, and those that could make the card show another name."""
_LINE_END = re.compile(r"\r\n|\r|\n")
_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")


@dataclass(frozen=True)
class _Change:
    file: TextFile
    text: str
    data: bytes


class FileWriter:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    def write_file(self, path: str, content: str) -> str:
        """Create a file, with any folders that it needs, or replace all of its content."""
        with self._workspace.lock:
            return self._apply(_written(self._open(path, missing_ok=True), content), edited=False)

    def edit_file(self, path: str, old_text: str, new_text: str, replace_all: bool = False) -> str:
        """Replace old_text with new_text in a file. Copy old_text exactly. Edits and commands run in your order."""
        with self._workspace.lock:
            file = self._open(path, missing_ok=False, may_have_changed=_follows_a_command())
            return self._apply(_edited(file, old_text, new_text, replace_all), edited=True)

    def preview_write(self, path: str, content: str) -> Preview:
        with self._workspace.lock:
            file = self._open(path, missing_ok=True)
            return _preview(_written(self._after_earlier_calls(file), content), file)

    def preview_edit(self, path: str, old_text: str, new_text: str, replace_all: bool = False) -> Preview:
        with self._workspace.lock:
            file = self._open(path, missing_ok=True, may_have_changed=_follows_a_command())
            try:
                if not (then := self._after_earlier_calls(file)).exists:
                    raise self._workspace.missing(file.path)
                return _preview(_edited(then, old_text, new_text, replace_all), file)
            except ToolError:
                if not _follows_a_command():
                    raise
        before, after = (_LINE.findall(with_plain_line_ends(f"{text}\n")) for text in (old_text, new_text))
        heading = f"A call before this one may change {file.name}, so the text is looked for only when the edit runs."
        return Preview(
            text=f"{heading}\n--- a/{file.name}\n+++ b/{file.name}\n{diff_hunks(before, after)}", kind="diff"
        )

    def _open(self, path: str, *, missing_ok: bool, may_have_changed: bool = False) -> TextFile:
        if path.endswith(("/", os.sep)) or _NOT_IN_A_NAME.search(path):
            raise ToolError(f"{path!r} is not a name for a file.")
        file = self._workspace.load(path, missing_ok=missing_ok)
        if file.exists and not may_have_changed and self._workspace.seen.get(file.name, file.version) != file.version:
            raise ToolError(f"{file.name} has changed since you read it. Nothing was written. Read it again first.")
        if file.exists and not (os.access(file.path, os.W_OK) and file.path.stat().st_mode & 0o222):
            raise ToolError(f"{file.name} is read-only.")
        return file

    def _after_earlier_calls(self, file: TextFile) -> TextFile:
        """The file as the earlier writes of the same reply will leave it. All are previewed before any runs."""
        for spec, given in current_call().earlier:
            with contextlib.suppress(ToolError):
                if spec.family and self._workspace.resolve(given["path"]) == file.path:
                    if "content" in given:
                        change = _written(file, given["content"])
                    else:
                        change = _edited(file, given["old_text"], given["new_text"], given.get("replace_all", False))
                    file = replace(file, text=change.text, version=version_of(file.name, change.data), exists=True)
        return file

    def _apply(self, change: _Change, *, edited: bool) -> str:
        file, workspace, stamp = change.file, self._workspace, current_call().stamp
        # An edit still means the same if the operator has rejected one of the edits before it.
        expected = {file.version, *(workspace.edited_from.get(file.name, ()) if edited else ())}
        if stamp and expected.isdisjoint(stamp.split()) and not (edited and _follows_a_command()):
            raise ToolError(f"{file.name} has changed since the preview. Nothing was written. Read it again first.")
        remarks = _about_hard_links(file)
        try:
            write_atomically(file.path, change.data)
        except OSError as error:
            raise ToolError(f"{file.name} could not be written, and is as it was: {error.strerror}.") from None
        workspace.seen[file.name] = file.version
        lines = len(_LINE.findall(change.text))
        size = f"now {lines} line{'' if lines == 1 else 's'}"
        verb, version = "Changed" if file.exists else "Created", version_of(file.name, change.data)
        workspace.remember(file.name, version, edited=edited)
        if file.encoding.is_guessed:
            report_guess(file.path, with_plain_line_ends(file.text))
            remarks += [] if change.text.isascii() else [note_for_model(file.name)]
        return "\n".join([f"[{verb} {file.name}, {size}, version {version}]", *remarks])


def _follows_a_command() -> bool:
    """Whether the model itself put a call before this one that may change any file."""
    return any(not spec.family for spec, _ in current_call().earlier)


def _about_hard_links(file: TextFile) -> list[str]:
    """A write replaces the file. Writing through the links would not be atomic, and could leave the workspace."""
    if not file.path.is_file() or not (others := file.path.stat().st_nlink - 1):
        return []
    return [f"[{file.name} had {counted(others, 'other hard link')}, where the old text stays.]"]


def _written(file: TextFile, content: str) -> _Change:
    return _change(file, _with_line_ends_of(file.text, content))


def _edited(file: TextFile, old_text: str, new_text: str, replace_all: bool) -> _Change:
    old, new = with_plain_line_ends(old_text), with_plain_line_ends(new_text)
    if not old:
        raise ToolError("old_text is empty. Give the text to replace, or use write_file.")
    if old == new:
        raise ToolError("old_text and new_text are the same, so nothing would change.")
    pattern = re.compile(r"(?:\r\n|\r(?!\n)|(?<!\r)\n)".join(map(re.escape, old.split("\n"))))
    if not (first := pattern.search(file.text)):
        raise ToolError(f"old_text is not in {file.name}.{_nearest(old, file.text)}")
    if not replace_all and pattern.search(file.text, first.start() + 1):
        raise ToolError(f"old_text is in {file.name} more than once. Add the lines around it, or set replace_all.")
    usual = _usual_line_end(file.text)
    return _change(file, pattern.sub(lambda found: _with_line_ends_of(found[0], new, usual), file.text))


def _change(file: TextFile, text: str) -> _Change:
    encoding = _encoding_for(file, text)
    try:
        return _Change(file, text, encoding.encode(text))
    except UnicodeEncodeError as error:
        character = error.object[error.start]
        raise ToolError(f"{file.name} is saved as {encoding.name}, which cannot hold {character!r}.") from None


def _encoding_for(file: TextFile, text: str) -> Encoding:
    encoding = file.encoding
    if encoding.is_guessed:
        if alters_unknown_text(file.text, text):
            raise ToolError(
                f"{file.name} is {GUESSED} (cp1252). Nothing was written. Only ASCII can be added to it. A word "
                "with other characters, and a sign right after one, must be kept or removed whole. "
                "For any other change, it must first be saved as UTF-8."
            )
        return encoding
    if encoding.is_declared and version_of(file.name, encoding.encode(file.text)) != file.version:
        raise ToolError(f"{file.name} has bytes that {encoding.name} would not write back. It must be saved as UTF-8.")
    # The change may add, alter or remove a Python file's `# coding:` line.
    was, now = (declared_encoding(each.encode(errors="replace"), file.path) for each in (file.text, text))
    return encoding if was == now or encoding.bom else now or Encoding()


def _usual_line_end(text: str) -> str | None:
    return next((end for end, _ in Counter(_LINE_END.findall(text)).most_common(1)), None)


def _with_line_ends_of(old: str, new: str, usual: str | None = None) -> str:
    """`new` with the line ends of `old`. Where those are mixed, each line that stays keeps its own."""
    if not (usual := _usual_line_end(old) or usual):
        return new
    lines = _LINE.findall(with_plain_line_ends(new))
    ended = [line.replace("\n", usual) for line in lines]
    if len(set(_LINE_END.findall(old))) > 1:
        before = _LINE.findall(old)
        matcher = difflib.SequenceMatcher(None, list(map(with_plain_line_ends, before)), lines)
        for source, target, size in matcher.get_matching_blocks():
            ended[target : target + size] = before[source : source + size]
    return "".join(ended)


def _nearest(wanted: str, text: str) -> str:
    first = wanted.strip().partition("\n")[0][:200]
    lines = {line.strip()[:200]: line for line in text.splitlines()[:5000]}
    close = difflib.get_close_matches(first, lines, n=1)
    if not close:
        return " Read the file, and copy the text exactly."
    line = lines[close[0]]
    return f" Copy it exactly, spaces too. The nearest line is: {(line if len(line) < 200 else one_line(line, 200))!r}"


def _preview(change: _Change, on_disk: TextFile) -> Preview:
    file = change.file
    before, after = (_LINE.findall(with_plain_line_ends(text)) for text in (file.text, change.text))
    heading = f"--- {'a/' + file.name if file.exists else '/dev/null'}\n+++ b/{file.name}\n"
    hunks = diff_hunks(before, after) or ("(no change)" if file.exists else "(an empty file)")
    if file.encoding.is_guessed:
        heading = f"{note_for_model(file.name)}\n{heading}"
    stamp = " ".join(dict.fromkeys([on_disk.version, file.version]))
    text = "\n".join([*_about_hard_links(file), heading + hunks.removesuffix("\n")])
    return Preview(text=text, kind="diff", stamp=stamp)
