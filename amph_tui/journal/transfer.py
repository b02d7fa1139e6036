"""Export and import of runs. Reading one only parses data: nothing that it names is opened, imported or run."""

from __future__ import annotations

import codecs
import json
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import ValidationError

from amph_tui.formats.collector import collector_off
from amph_tui.formats.display import escaped_json
from amph_tui.journal.errors import BadExportError
from amph_tui.journal.markdown import export_markdown
from amph_tui.journal.store import RUN_ID, Store
from amph_tui.protocol import events as ev
from amph_tui.protocol.stored_names import FORMAT
from amph_tui.state.run_state import RunState

__all__ = [
    "BadExportError",
    "export_as",
    "export_jsonl",
    "export_markdown",
    "import_run",
    "parse_export",
    "read_export",
]

MAX_EXPORT_BYTES = 2**30
_MAX_PROMPT_LINES = 5_000_000
_LATEST_TIME = 32e9
_NEVER_STORED = (ev.CommandRefused, ev.EditPreviewed, ev.Paused, ev.Resumed, ev.Warned)
"""Kinds that `--json` may print without a `seq` of their own, as when the journal itself has failed."""
# Windows PowerShell reads a program's output in the console's code page, which only ASCII survives.
_ESCAPED = re.compile(r"[^\x00-\x7e]" if sys.platform == "win32" else r"[\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


@dataclass(frozen=True)
class Export:
    events: list[ev.Event]
    warnings: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Imported:
    run: str
    warnings: list[str]


def export_jsonl(events: Iterable[ev.Event]) -> Iterator[str]:
    """One event a line, without line ends. The first also has the `format`."""
    events = list(events)
    version = max((e.version for e in events if isinstance(e, ev.RunStarted | ev.RunResumed)), default=FORMAT)
    for position, event in enumerate(events):
        line = escaped_json(ev.dump_event(event), _ESCAPED)
        yield line if position else f'{line[:-1]},"format":{version}}}'


def export_as(form: str, events: Sequence[ev.Event]) -> Iterator[bytes]:
    """A file's contents in the form `jsonl`, `md` or `html`."""
    from amph_tui.journal.web_page import export_html

    lines = export_jsonl(events) if form == "jsonl" else [(export_markdown if form == "md" else export_html)(events)]
    return (line.rstrip("\n").encode(errors="backslashreplace") + b"\n" for line in lines)


def read_export(path: Path) -> Export:
    """An export, the output of `--json`, or a saved trace."""
    try:
        with open(path, "rb") as file:
            too_large = path.stat().st_size > MAX_EXPORT_BYTES
            data = bytearray()
            while not too_large and (more := file.read(2**20)):
                data += more
                too_large = len(data) > MAX_EXPORT_BYTES
    except OSError as error:
        raise BadExportError(f"{path} cannot be read: {error.strerror}.") from error
    if too_large:
        raise BadExportError(f"{path} is larger than {MAX_EXPORT_BYTES // 2**30} GiB, the limit for a run's file.")
    return parse_export(bytes(data), str(path))


def parse_export(data: bytes, name: str) -> Export:
    lines = [(number, line) for number, line in enumerate(_decode(data, name).split("\n"), 1) if line.strip()]
    export, state = Export([]), RunState()
    prompt_lines: dict[int | None, int] = {None: 0}
    with collector_off():
        for number, line in lines:
            try:
                event = _parse(line.lstrip("\ufeff"), first=not export.events)
                if event is None:
                    if export.events and number == lines[-1][0] and line.lstrip().startswith("{"):
                        export.warnings.append(
                            f"{name}, line {number}: the last line is cut off. "
                            f"The {len(export.events):,} whole events before it were read."
                        )
                        break
                    raise ValueError("this is not a JSON object. `amph-tui export RUN` writes a file that can be read")
                if isinstance(event, ev.TransientEvent) or (
                    isinstance(event, _NEVER_STORED) and event.seq <= state.seq
                ):
                    continue
                _reduce(event, state, prompt_lines)
            except ValueError as error:
                raise BadExportError(f"{name}, line {number}: {error}.") from None
            export.events.append(event)
    if not export.events:
        raise BadExportError(f"{name} holds no events.")
    return export


def import_run(store: Store, export: Export) -> Imported:
    """The run keeps its id unless another has it."""
    events, warnings = export.events, list(export.warnings)
    run = events[0].run
    if store.has(run) and store.events(run) == events:
        return Imported(run, [*warnings, f"Run {run} is already here, just as in the file."])
    if store.has(run) or not RUN_ID.fullmatch(run):
        why = f"A different run here has the id {run}" if store.has(run) else "The file's run has no usable id"
        run = store.new_run_id()
        warnings.append(f"{why}, so this one is {run}.")
    store.add_imported(run, events)
    return Imported(run, warnings)


def _decode(data: bytes, name: str) -> str:
    encoding = json.detect_encoding(data)
    try:  # decoded incrementally, since a truncated file may end inside a character
        return codecs.getincrementaldecoder(encoding)().decode(data)
    except UnicodeDecodeError as error:
        line = data[: error.start].decode(encoding, "replace").count("\n") + 1
        raise BadExportError(f"{name}, line {line}: this is not UTF-8 or UTF-16 text.") from None


def _parse(line: str, *, first: bool) -> ev.Event | None:
    """None if the line is not a JSON object."""
    try:
        plain = json.loads(line)
    except (ValueError, RecursionError):
        return None
    if not isinstance(plain, dict):
        return None
    if first and plain.get("format", FORMAT) not in range(1, FORMAT + 1):
        raise ValueError(
            f"the file is in format {plain['format']!r:.20}, and this amph-tui reads up to format {FORMAT}. Upgrade it"
        )
    if not isinstance(name := plain.get("type"), str):
        raise ValueError("this is not an event: it has no `type`")
    if name not in ev.event_kinds():
        raise ValueError(f"no event has the type {name!r:.60}. A newer amph-tui may have written it")
    try:
        return ev.event_kinds()[name].model_validate_json(line)
    except ValidationError as error:
        problem = error.errors(include_url=False)[0]
        raise ValueError(f"bad {name} event: {'.'.join(map(str, problem['loc']))}: {problem['msg']}") from None


def _reduce(event: ev.Event, state: RunState, prompt_lines: dict[int | None, int]) -> None:
    """Apply the event as the console would, so that a run that could not be opened is not imported."""
    if state.started is None and not isinstance(event, ev.RunStarted):
        raise ValueError(
            f"a run begins with run_started, not {event.type}. "
            "The output of a resumed run lacks its beginning: use `amph-tui export RUN`"
        )
    if state.started and event.run != state.run:
        raise ValueError(f"a second run ({event.run!r:.70}) begins here, and a file holds one")
    if event.seq != state.seq + 1:
        raise ValueError(f"event {state.seq + 1} is due, but this is event {event.seq}")
    if not 0 <= event.time < _LATEST_TIME:
        raise ValueError(f"{event.time} is no time")
    try:
        state.apply(event)
        if isinstance(event, ev.ModelRequested):
            prompt_lines[event.request] = _count_lines(event, prompt_lines[event.base])
    except (LookupError, TypeError, AttributeError, ValueError):
        raise ValueError(f"this {event.type} event does not fit the events before it") from None
    if not (0 <= state.spending.tokens < 2**62 and 0 <= state.spending.cost < 1e18):
        raise ValueError("its tokens or cost are out of range")


def _count_lines(request: ev.ModelRequested, in_base: int) -> int:
    """The length of a request's prompt. Deltas that each repeat their base could otherwise expand to fill memory."""
    base, count = range(in_base), 0
    for part in request.delta:
        match part:
            case (int(start), int(stop)):
                count += len(base[start:stop])
            case (int(line), _, _) if line not in base:
                raise ValueError
            case _:
                count += 1
    if count > _MAX_PROMPT_LINES:
        raise ValueError
    return count
