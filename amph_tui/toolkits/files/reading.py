"""Reading, listing and searching, in pages that fit a tool result's size limit."""

import contextlib
import time
from collections.abc import Iterator
from typing import Any

from amph_tui.formats.guesses import note_for_model, report_guess
from amph_tui.formats.images import IMAGE_SUFFIXES, Image
from amph_tui.formats.text_files import with_plain_line_ends
from amph_tui.formats.user_files import UserFileError
from amph_tui.toolkits.files.walking import walk
from amph_tui.toolkits.files.workspace import Workspace
from amph_tui.tools.spec import ToolError, current_call

PAGE = 6000
"""The characters in a page, unless the run says how many there is room for."""
SEARCH_SECONDS = 30

_FILES_NAMED = 3


class FileReader:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    def read_file(self, path: str, start_line: int = 1, start_column: int = 1, end_line: int | None = None) -> str:
        """Read a text file, or its lines from start_line to end_line, or look at an image. A long text is paged."""
        if path.lower().endswith(IMAGE_SUFFIXES) and (shown := self._image(path)):
            return shown
        with self._workspace.lock:
            file = self._workspace.load(path)
            text = with_plain_line_ends(file.text)
            label, page = _page(text, max(start_line, 1), max(start_column, 1), end_line)
            self._workspace.remember(file.name, file.version)
        if file.encoding.is_guessed:
            report_guess(file.path, text)
            page = f"{note_for_model(file.name)}\n{page}"
        return f"[{file.name}, {label}, version {file.version}]\n{page}"

    def list_files(self, path: str = ".", glob: str = "*") -> str:
        """List the files in a folder and its subfolders. A glob such as *.py or *.{ts,tsx} narrows the list."""
        names: list[str] = []
        room = _page_size() // 2
        for name in walk(self._workspace, path, glob):
            if (room := room - len(name) - 1) < 0:
                return "\n".join([*sorted(names), "[There are more, deeper down. Give a subfolder or a glob.]"])
            names.append(name)
        return "\n".join(sorted(names)) or f"No files in {path}" + ("." if glob == "*" else f" match {glob}.")

    def search_files(self, text: str, path: str = ".", glob: str = "*", regex: bool = False) -> str:
        """Find the lines that contain a text, in the files of a folder."""
        pattern = _compile(text, regex)
        deadline = time.monotonic() + SEARCH_SECONDS
        found: list[str] = []
        guessed: list[str] = []
        undecodable: list[str] = []
        room, too_large = _page_size() * 2 // 3, 0

        def result(*last: str) -> str:
            subject = f"Each of {_some_of(guessed)}" if guessed[1:] else "".join(guessed)
            return "\n".join([*([note_for_model(subject)] if guessed else []), *found, *last])

        try:
            for name in walk(self._workspace, path, glob):
                try:
                    file = self._workspace.read(name)
                except UserFileError as error:
                    too_large += error.kind == "too_large"
                    if error.kind == "encoding":
                        undecodable.append(name)
                    continue
                except ToolError:
                    continue
                content = with_plain_line_ends(file.text)
                # A wrong guess garbles the lines that match, and hides those that hold the non-ASCII text looked for.
                if file.encoding.is_guessed and (not text.isascii() or any(_matches(pattern, content, deadline))):
                    guessed.append(name)
                    if len(guessed) <= _FILES_NAMED:
                        report_guess(file.path, content)
                for line in _matches(pattern, content, deadline):
                    if (room := room - len(name) - len(line) - 2) < 0:
                        return result("[There are more. Narrow the text, the path or the glob.]")
                    found.append(f"{name}:{line}")
        except TimeoutError:
            return result(f"[Stopped after {SEARCH_SECONDS} s. Narrow the text, the path or the glob.]")
        skipped = [f"[Not searched, since they are not valid UTF-8: {_some_of(undecodable)}.]"] if undecodable else []
        skipped += [f"[Files too large to search: {too_large}.]"] if too_large else []
        return result(*([] if found else [f"No line contains {text!r}."]), *skipped)

    def _image(self, path: str) -> str | None:
        """None if there is no such file, or it is text in spite of its name, as a Git LFS pointer is."""
        real = self._workspace.resolve(path)
        name = self._workspace.name_of(real)
        try:
            return f"{name}: {Image.from_file(real)}" if real.exists() else None
        except UserFileError as error:
            with contextlib.suppress(UserFileError):
                self._workspace.read(path)
                return None
            raise ToolError(f"{name}: {error.cause}.") from None


def _some_of(names: list[str]) -> str:
    more = len(names) - _FILES_NAMED
    return ", ".join(names[:_FILES_NAMED]) + (f" and {more} more" if more > 0 else "")


def _page_size() -> int:
    return current_call().room or PAGE


def _page(text: str, line: int, column: int, end_line: int | None) -> tuple[str, str]:
    """A label for the page's range of lines, and the page's text."""
    if not text:
        return "empty", ""
    lines, size = text.removesuffix("\n").split("\n"), _page_size()
    if line > len(lines):
        raise ToolError(f"start_line is {line}, but the file ends at line {len(lines)}.")
    if end_line is not None and end_line > 0:  # models write 0 or -1 for the end of the file
        if end_line < line:
            raise ToolError(f"end_line is {end_line}, which is before start_line, {line}.")
        text = text[: sum(map(len, lines[:end_line])) + end_line]
    start = sum(map(len, lines[: line - 1])) + line - 1 + min(column - 1, len(lines[line - 1]))
    page, more = text[start : start + size], ""
    if start + size < len(text):
        if "\n" in page:
            page = page[: page.rindex("\n") + 1]
            more = f"[For more, read with start_line={line + page.count(chr(10))}.]"
        else:
            more = f"\n[The line goes on. For more, read with start_line={line}, start_column={column + size}.]"
    last = line + page.removesuffix("\n").count("\n")
    return f"lines {line}-{last} of {len(lines)}", page + more


def _compile(text: str, is_regex: bool) -> Any:
    import regex  # unlike `re`, it has a timeout and releases the GIL

    if not text:
        raise ToolError("text is empty. Give the words to look for.")
    flags = regex.MULTILINE | (regex.IGNORECASE if text == text.lower() else 0)
    try:
        return regex.compile(text if is_regex else regex.escape(text), flags)
    except regex.error as error:
        raise ToolError(f"text is not a valid regular expression: {error}.") from None


def _matches(pattern: Any, text: str, deadline: float) -> Iterator[str]:
    position, number = 0, 1
    while position < len(text):
        if (left := deadline - time.monotonic()) <= 0:
            raise TimeoutError
        if not (match := pattern.search(text, position, timeout=left, concurrent=True)):
            return
        number += text.count("\n", position, match.start())
        start = max(text.rfind("\n", 0, match.start()) + 1, match.start() - 100)
        end = len(text) if (newline := text.find("\n", match.start())) < 0 else newline
        yield f"{number}: {text[start : min(end, start + 200)].strip()}"
        position, number = end + 1, number + 1
