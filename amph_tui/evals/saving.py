"""Saving a run as a case."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

from amph_tui.config.options import LaunchError
from amph_tui.formats.display import escaped_json
from amph_tui.formats.redaction import REDACTED
from amph_tui.formats.user_files import UserFileError, read_text, rewrite_text
from amph_tui.protocol.trials import Expectations
from amph_tui.sessions.origin import Origin
from amph_tui.state.run_state import RunState

DEFAULT_FILE = "cases.jsonl"
MOST_BYTES = 64 * 2**20


def as_it_went(state: RunState) -> Expectations:
    """The expectations of the run's own case, or else that the same tools are called."""
    if trial := Origin.of(state.origin).trial:
        return trial.case.expects
    ran = (call.tool for call in state.calls if call.kind == "tool" and call.outcome and call.outcome.success)
    return Expectations(must_call=list(dict.fromkeys(ran)))


def case_line(state: RunState, expects: Expectations, name: str | None = None) -> str:
    """One line of JSON, with the first goal and the fields that the run was given."""
    origin = Origin.of(state.origin)
    if origin.images:
        raise LaunchError("This run's goal has images, which a case cannot hold.")
    row: dict[str, Any] = {"case": name} if name else {}
    if goal := origin.goal or (state.started.goal if state.started and not state.is_wrapped else state.goal):
        row["goal"] = goal
    row |= origin.fields | expects.model_dump(mode="json", exclude_defaults=True)
    if len(expects.expected) == 1:
        row["expected"] = expects.expected[0]
    if origin.trial and origin.trial.case.human_reply is not None:
        row["human_reply"] = origin.trial.case.human_reply
    if REDACTED in (line := escaped_json(json.dumps(row, ensure_ascii=False))):
        raise LaunchError("This run's goal or fields held a secret, which the journal does not keep.")
    if not row:
        raise LaunchError("This run has no goal and no fields, and nothing is expected, so the case would be empty.")
    return line


def append_case(file: Path, line: str) -> None:
    if file.suffix.lower() not in (".jsonl", ".ndjson"):
        raise LaunchError(f"A case is saved as a line of JSON, so give a file such as {DEFAULT_FILE}.")
    try:
        text = read_text(file, MOST_BYTES) if file.exists() else ""
        if text.lstrip().startswith("["):
            raise LaunchError(f"{file} holds one JSON list, and a case is saved as a line of its own.")
        rewrite_text(file, text + "\n" * (text[-1:] not in ("", "\n")) + line + "\n")
    except UserFileError as error:
        raise LaunchError(str(error)) from None
    except OSError as error:
        raise LaunchError(f"{file} cannot be written: {error.strerror}.") from None
