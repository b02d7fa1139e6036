"""How the run, or one goal of a conversation, ended: its answer, or why it has none."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import TYPE_CHECKING

from textual.app import ComposeResult
from textual.containers import VerticalScroll
from textual.widget import Widget

from amph_tui.config.options import LaunchError
from amph_tui.console.handle import RunHandle
from amph_tui.console.keys import KEYS, bind
from amph_tui.console.messages import ShowText
from amph_tui.console.text import safe_line, visible
from amph_tui.console.widgets.status import STATUSES
from amph_tui.console.widgets.text_view import Block, TextView, heading
from amph_tui.state.agent_tree import where_it_failed

if TYPE_CHECKING:
    from amph_tui.protocol.events import RunFinished
    from amph_tui.state.run_state import RunState

_MARKDOWN_CHARACTERS, _MARKDOWN_LINES = 20_000, 400
"""Textual's Markdown makes a widget for each block, so a longer answer is shown as plain text."""

_ENDINGS = {
    "finished": ("Finished", "The agent set no final answer."),
    "failed": ("The run failed", ""),
    "exhausted": ("Out of attempts or budget", ""),
    "stopped": ("Stopped", "The operator stopped the run."),
    "parked": ("Parked", "The run needs a person."),
    "interrupted": ("Interrupted", "The run can be resumed."),
    "crashed": ("Cut off", "The process that had this run is gone. The run can be resumed."),
}


class RunOutcome(VerticalScroll):
    DEFAULT_CSS = """
    RunOutcome { height: auto; max-height: 45vh; padding: 0 1; background: $surface; scrollbar-size-vertical: 1; }
    RunOutcome { border: round $warning; border-title-style: bold; border-subtitle-color: $muted; }
    RunOutcome:focus-within { border: heavy $warning; }
    RunOutcome.-finished { border: round $success; }
    RunOutcome.-finished:focus-within { border: heavy $success; }
    RunOutcome.-failed, RunOutcome.-crashed { border: round $error; }
    RunOutcome.-failed:focus-within, RunOutcome.-crashed:focus-within { border: heavy $error; }
    RunOutcome.-zoomed { height: 1fr; max-height: 100%; }
    RunOutcome > TextView { height: auto; background: $surface; }
    RunOutcome > Markdown { padding: 0; }
    RunOutcome MarkdownHeader { margin: 0 0 1 0; content-align: left middle; text-style: bold; color: $primary; }
    RunOutcome MarkdownTableContent { keyline: none; grid-gutter: 0 1; }
    RunOutcome MarkdownTableContent > .header { text-style: bold underline; }
    RunOutcome > Markdown > MarkdownBlock:last-child { margin-bottom: 0; }
    """
    SCOPED_CSS = False
    BINDINGS = [bind("detail"), bind("down", "scroll_down"), bind("up", "scroll_up"), bind("copy"), bind("save")]

    def __init__(self, run: RunHandle, error: BaseException | None) -> None:
        status, finished = run.status, run.state.finished
        if (awaiting := run.state.awaiting) and run.live:
            finished = awaiting.as_ending()
            status = finished.status
        super().__init__(classes=f"-{status}")
        self._has_input_line = awaiting is not None and run.live
        self._answer = finished.answer if finished and not error and status == "finished" else None
        self._title = "Answer" if self._answer else _ENDINGS[status][0]
        if error:
            self._title = "The run could not be opened" if not run.state.started else "The run was lost from view"
        self._blocks = _error_blocks(error) if error else _ending_blocks(run.state, finished, status, run.app.key_name)
        self._score = _score_blocks(run.state) if not error else []
        if self._score and run.state.scored and not run.state.scored.passed:
            self._title, status = f"{self._title}, which fails its case", "failed"
            self.set_classes("-failed")
        if error and not run.state.started:
            again = f"Fix the cause, then press {run.app.key_name('reload')} to try again."
            self._blocks.insert(1, Block(again, "$accent"))
        self.border_title = f"{STATUSES[status][0]} {self._title}"
        self._keys = "  ".join(f"{run.app.key_name(key)} {KEYS[key].label}" for key in ("maximize", "copy", "save"))

    def on_focus(self) -> None:
        self.border_subtitle = safe_line(self._keys)

    def on_blur(self) -> None:
        self.border_subtitle = "pgup pgdn scroll" if self._has_input_line and self.show_vertical_scrollbar else None

    def watch_show_vertical_scrollbar(self) -> None:
        if not self.has_focus:
            self.on_blur()

    def compose(self) -> ComposeResult:
        answer = self._answer or ""
        if self._score:
            yield _unfocusable(self._score)
        if answer and len(answer) <= _MARKDOWN_CHARACTERS and answer.count("\n") <= _MARKDOWN_LINES:
            yield _markdown(answer)
        else:
            yield _unfocusable(self._blocks)

    def action_detail(self) -> None:
        self.app.post_message(ShowText(self._title, self._blocks, "answer.md"))

    def action_copy(self) -> None:
        from amph_tui.console.dialogs.viewer import copy_text

        copy_text(self.app, TextView(self._blocks).text)

    def action_save(self) -> None:
        from amph_tui.console.dialogs.viewer import save_text

        save_text(self.app, TextView(self._blocks).text, "answer.md")


def _unfocusable(blocks: list[Block]) -> TextView:
    view = TextView(blocks)
    view.can_focus = False
    return view


def _score_blocks(state: RunState) -> list[Block]:
    if (scored := state.scored) is None:
        return []
    said = [check for check in scored.checks if not check.passed or check.by == "model"]
    lines = [Block(f"{'✓' if it.passed else '✗'} {it}", "$success" if it.passed else "$error") for it in said]
    return lines or [Block("✓ It did all that the case expects.", "$success")]


def _markdown(answer: str) -> Widget:
    from markdown_it import MarkdownIt
    from textual.widgets import Markdown

    def parser() -> MarkdownIt:
        # An entity could spell a control character, a tag would vanish, and a link would hide where it leads.
        options = {"html": False, "linkify": False}
        return MarkdownIt("gfm-like", options).disable(["entity", "link", "image", "autolink", "reference"])

    return Markdown(visible(answer.replace("\r\n", "\n")), parser_factory=parser, open_links=False)


def _error_blocks(error: BaseException) -> list[Block]:
    if not isinstance(error, LaunchError):
        return [Block(f"{type(error).__name__}: {error}", "$error")]
    return [Block(error.message, "$error"), *([Block(error.detail)] if error.detail else [])]


def _ending_blocks(
    state: RunState, finished: RunFinished | None, status: str, key_name: Callable[[str], str]
) -> list[Block]:
    if finished and finished.answer and status == "finished":
        return [Block(finished.answer)]
    reason = (finished.reason if finished else "") or _ENDINGS[status][1]
    blocks = [Block(reason, "$error" if status in ("failed", "crashed") else "")] if reason else []
    if status == "failed" and finished and finished.fork_at is None and (where := where_it_failed(state)):
        blocks.insert(0, Block(where, "bold", label="In "))
    if finished and finished.fork_at is not None:
        from amph_tui.state.way_on import what_it_does

        way, *others = finished.ways_on
        offer = f"Press {key_name('go_on')} to {'choose how to ' * bool(others)}go on with things as they are now."
        offer += "" if others else f" {what_it_does(way, finished)}"
        # Without the first line numbers, the changed line is in view on a small screen.
        diff = re.sub(r"(?m)^@@.*\n", "", finished.detail, count=1)
        blocks = [Block(offer, "$accent"), *blocks, Block(diff, kind="diff")]
    elif status == "failed" and state.wants_key:
        blocks.append(Block(f"Press {key_name('model')} to type a key or choose another model, and go on.", "$accent"))
    elif finished and finished.detail:
        blocks.append(Block(finished.detail, "$muted"))
    if waiting := [call.tool for call in state.held] + [asked.prompt for asked in state.questions.values()]:
        blocks.append(Block(", ".join(waiting), label="Waits for you: "))
    if finished and finished.answer:
        blocks += [heading("The answer so far"), Block(finished.answer)]
    elif (steps := state.history_of(state.contexts[0]).steps) and status != "failed":
        blocks.append(Block(steps[-1].data.content or "(no reasoning)", label="Last step: "))
    return blocks
