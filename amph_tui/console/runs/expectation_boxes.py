"""The boxes in which the operator says what counts as a pass."""

from __future__ import annotations

import json

from textual.app import ComposeResult
from textual.containers import Horizontal

from amph_tui.console.widgets.text_box import TextBox
from amph_tui.evals.cases import read_expectations
from amph_tui.protocol.trials import Expectations


class ExpectationBoxes(Horizontal):
    DEFAULT_CSS = """
    ExpectationBoxes { height: auto; }
    ExpectationBoxes TextBox, ExpectationBoxes TextBox:focus { width: 2fr; max-height: 4; }
    ExpectationBoxes #expected { width: 3fr; }
    """

    def __init__(self, given: Expectations) -> None:
        super().__init__()
        self._given, texts = given, given.expected
        expected = texts[0] if len(texts) == 1 else json.dumps(texts, ensure_ascii=False) if texts else ""
        self._boxes = [
            TextBox(expected, title="The answer must contain", enter_submits=True, id="expected"),
            TextBox(", ".join(given.must_call), title="Must call", enter_submits=True, id="must_call"),
            TextBox(", ".join(given.must_not_call), title="Must not call", enter_submits=True, id="must_not_call"),
        ]

    def compose(self) -> ComposeResult:
        yield from self._boxes

    @property
    def expectations(self) -> Expectations:
        """Those that have no box stay as they were given. Raises `ValueError`."""
        cells = {str(box.id): box.text.strip() for box in self._boxes}
        read = read_expectations(cells, None, as_text=True)
        return self._given.model_copy(update={name: getattr(read, name) for name in cells})
