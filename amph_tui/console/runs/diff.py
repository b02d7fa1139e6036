"""Two runs side by side."""

from __future__ import annotations

import asyncio
import difflib
from collections.abc import Callable
from itertools import groupby, zip_longest

from textual.app import ComposeResult
from textual.content import Content
from textual.widget import Widget

from amph_tui.config.options import LaunchError
from amph_tui.console.dialogs.dialog import Dialog
from amph_tui.console.dialogs.viewer import Viewer, copy_text, save_text
from amph_tui.console.keys import bind
from amph_tui.console.runs.columns import cell, contrasted, side_by_side
from amph_tui.console.text import call_line, gist, pretty, safe_line
from amph_tui.console.widgets.hints import Hint
from amph_tui.console.widgets.painting import spread
from amph_tui.console.widgets.paragraphs import paragraph, wrapped
from amph_tui.console.widgets.rows import Row, RowKey, RowList, Rows
from amph_tui.console.widgets.status import STATUSES, status_label
from amph_tui.console.widgets.text_view import Block
from amph_tui.formats.display import counted
from amph_tui.journal.compare import Comparison, Side, StepLine, Total, compare, describe
from amph_tui.journal.errors import StoreError

_PAIRS_IN_DETAIL = 60
"""Later pairs of steps take one row each, which is made only when it comes into view."""
_CALLS_SHOWN, _ANSWER_LINES, _LINES_ALIGNED = 4, 12, 2000


class DiffHeader(Widget):
    """The header that says which run is on which side."""

    DEFAULT_CSS = "DiffHeader { height: 3; padding-left: 1; background: $surface; text-wrap: nowrap; }"
    comparison: Comparison | None = None

    def render(self) -> Content:
        if self.comparison is None:
            return Content.styled("Reading both runs…", "$muted")
        width = self.size.width - 1
        a, b = (
            _header_lines(self.comparison.a, "-", "$error", width),
            _header_lines(self.comparison.b, "+", "$success", width),
        )
        return Content("\n").join(side_by_side(left, right, width) for left, right in zip(a, b, strict=True))


def _header_lines(side: Side, sign: str, color: str, width: int) -> list[Content]:
    name = Content.assemble(safe_line(f"{sign} {side.run}", f"bold {color}"), " ", safe_line(side.agent, "bold"))
    status = status_label(side.status) if side.status in STATUSES else safe_line(side.status, "$muted")
    spent = f"{counted(side.steps, 'step')}  {side.tokens:,} tok  {side.cost_text}  {side.model or ''}"
    return [spread(name, status, (width - 3) // 2), safe_line(side.goal), safe_line(spent, "$muted")]


class Differences(RowList):
    DEFAULT_CSS = "Differences, Differences:focus, Differences:focus:nocolor { height: 1fr; border: none; }"

    def __init__(self) -> None:
        super().__init__()
        self.comparison: Comparison | None = None
        self._built_for = 0

    def build(self, width: int) -> Rows:
        if (comparison := self.comparison) is None or width == self._built_for:
            return self.rows
        self._built_for = width
        rows = Rows(paragraph(("parting",), Content(), wrapped(comparison.parting, width, 2, "bold")))
        for number, cause in enumerate(comparison.causes):
            rows.add(*paragraph(("cause", number), Content("• "), wrapped(cause, width - 2, 2, "$operator")))
        if comparison.prompt_diff:
            text = Content.assemble("• The first request that differs  ", ("enter shows how", "$muted"))
            rows.add(Row(("prompt",), text))
        rows.add(_divider("steps", width))
        self._add_steps(rows, comparison, width)
        rows.add(_divider("answer", width), *_answers(comparison, width))
        for group, totals in (("calls", comparison.tools), ("totals", comparison.totals)):
            rows.add(*[_divider(group, width)] if totals else [], *(_total(group, total, width) for total in totals))
        return rows

    def _add_steps(self, rows: Rows, comparison: Comparison, width: int) -> None:
        def pair(number: int) -> list[Row]:
            return _pair(number, comparison.rows[number].a, comparison.rows[number].b, width)

        detailed = 0
        for same, group in groupby(range(len(comparison.rows)), lambda number: comparison.rows[number].same):
            numbers = list(group)
            if detailed >= _PAIRS_IN_DETAIL:
                rows.span("pair", range(numbers[0], len(comparison.rows)), lambda number: pair(number)[0])
                return
            if same:
                first, last = comparison.rows[numbers[0]], comparison.rows[numbers[-1]]
                sides = (_alike(first.a, last.a), _alike(first.b, last.b))
                rows.add(Row(("alike", numbers[0], numbers[-1]), side_by_side(*sides, width)))
                continue
            shown = numbers[: _PAIRS_IN_DETAIL - detailed]
            rows.add(*(row for number in shown for row in pair(number)))
            rows.span("pair", range(shown[-1] + 1, numbers[-1] + 1), lambda number: pair(number)[0])
            detailed += len(shown)

    def open(self, key: RowKey) -> None:
        if (comparison := self.comparison) is None:
            return
        names = comparison.a.run, comparison.b.run
        match key:
            case ("pair", number):
                texts = (_in_full(step) for step in (comparison.rows[number].a, comparison.rows[number].b))
                title, block = "The step in both runs", _unified(*texts, names=names)
            case ("alike", first, last):
                steps = [pair.a for pair in comparison.rows[first : last + 1] if pair.a]
                title, block = "Steps alike", Block("\n\n".join(f"Step {step.number}: {step.text}" for step in steps))
            case ("answer",) | ("divider", "answer"):
                title, block = (
                    "The answers",
                    _unified(comparison.a.answer or "", comparison.b.answer or "", names=names),
                )
            case ("prompt",):
                title, block = "The first request that differs", Block(comparison.prompt_diff, kind="diff")
            case _:
                title, block = "The comparison as text", Block(describe(comparison))
        self.app.push_screen(Viewer(title, [block], file="diff.txt"))


def _divider(name: str, width: int) -> Row:
    title = name.capitalize()
    line = Content.assemble((f"{title} ", "bold $primary"), ("─" * (width - len(title) - 1), "$line"))
    return Row(("divider", name), line)


def _alike(first: StepLine | None, last: StepLine | None) -> Content:
    start, stop = (step.number if step else "0" for step in (first, last))
    return Content.styled(f"= step {start} alike" if start == stop else f"= steps {start}-{stop} alike", "$muted")


def _lines(step: StepLine | None) -> list[str]:
    if step is None:
        return []
    lines = [f"{step.agent}: " * bool(step.agent) + (step.content or "(no reasoning)")]
    for call in step.calls[:_CALLS_SHOWN]:
        lines.append(call_line(call.tool, call.arguments).plain)
        lines.append(f"→ {gist(call.result)}" if call.success else f"✗ {call.error}")
    if len(step.calls) > _CALLS_SHOWN:
        lines.append(f"… {counted(len(step.calls) - _CALLS_SHOWN, 'more call')}")
    return lines if step.result is None else [*lines, f"→ {gist(step.result)}"]


def _pair(number: int, a: StepLine | None, b: StepLine | None, width: int) -> list[Row]:
    margin = max(len(step.number) for step in (a, b) if step) + 3
    rows = []
    for at, (old, new) in enumerate(zip_longest(_lines(a), _lines(b), fillvalue="")):
        leads = [
            Content.assemble((f"{sign if text and old != new else ' '} ", color), (f"{step.number}", "$muted"))
            if step and not at
            else Content.styled(sign if text and old != new else "", color)
            for step, text, sign, color in ((a, old, "-", "$error"), (b, new, "+", "$success"))
        ]
        left, right = contrasted(old, new, (width - 3) // 2 - margin)
        line = side_by_side(cell(leads[0], margin) + left, cell(leads[1], margin) + right, width)
        rows.append(Row(("line", number, at) if at else ("pair", number), line, continues=bool(at)))
    return rows


def _answers(comparison: Comparison, width: int) -> list[Row]:
    half = (width - 3) // 2
    a, b = (
        [line for line in (side.answer or "(none)").split("\n") if line.strip()]
        for side in (comparison.a, comparison.b)
    )
    lines = []
    for old, new in list(zip_longest(a, b, fillvalue=""))[:_ANSWER_LINES]:
        sides = ((old, "- ", "$error"), (new, "+ ", "$success"))
        signs = [Content.styled(sign if text and old != new else "  ", color) for text, sign, color in sides]
        left, right = contrasted(old, new, half - 2)
        lines.append(side_by_side(signs[0] + left, signs[1] + right, width))
    if (more := max(len(a), len(b)) - _ANSWER_LINES) > 0:
        lines.append(Content.styled(f"… {counted(more, 'more line')}; enter shows all", "$muted"))
    return paragraph(("answer",), Content(), lines or [Content()])


def _total(group: str, total: Total, width: int) -> Row:
    half, style = (width - 3) // 2, "$muted" if total.a == total.b else ""
    left = spread(safe_line(f"{total.name}", style), safe_line(total.a, style), half)
    right = Content.assemble(safe_line(total.b, style), "  ", safe_line(total.change, "$accent"))
    return Row(("total", group, total.name), side_by_side(left, right, width))


def _in_full(step: StepLine | None) -> str:
    lines = [step.content] if step else []
    for call in step.calls if step else ():
        lines += [
            f"{call.tool} {pretty(call.arguments)}",
            f"→ {pretty(call.result)}" if call.success else f"✗ {call.error}",
        ]
    return "\n".join([*lines, f"→ {pretty(step.result)}"] if step and step.result is not None else lines)


def _unified(*texts: str, names: tuple[str, str]) -> Block:
    """A diff with both texts in full. Aligning takes quadratic time, so very long texts just follow each other."""
    old, new = (text.split("\n") if text else [] for text in texts)
    if old == new:
        lines = [f" {line}" for line in old]
    elif len(old) + len(new) > _LINES_ALIGNED:
        lines = [f"-{line}" for line in old] + [f"+{line}" for line in new]
    else:
        lines = list(difflib.unified_diff(old, new, n=_LINES_ALIGNED, lineterm=""))[3:]
    return Block("\n".join([f"--- {names[0]}", f"+++ {names[1]}", *lines]), kind="diff")


class DiffScreen(Dialog[None]):
    AUTO_FOCUS = "Differences"
    BINDINGS = [bind("copy"), bind("save"), bind("quit", "cancel")]

    def __init__(self, a: str, b: str) -> None:
        hints: list[Hint] = [("detail", "in full"), ("bottom", "totals"), "copy", "save", ("cancel", "back")]
        super().__init__("Compare two runs", hints, full=True)
        self._runs, self._header, self.differences = (a, b), DiffHeader(), Differences()

    def body(self) -> ComposeResult:
        yield from (self._header, self.differences)

    def on_mount(self) -> None:
        self.run_worker(self._compare())

    async def _compare(self) -> None:
        client = self.app.client
        try:
            comparison = await asyncio.to_thread(lambda: compare(*(client.store.events(run) for run in self._runs)))
        except (LaunchError, StoreError) as error:
            self._header.display = False
            self.show_error(str(error))
            return
        self._header.comparison = self.differences.comparison = comparison
        self._header.refresh()
        self.differences.rebuild()

    def action_copy(self) -> None:
        self._with_text(lambda text: copy_text(self.app, text))

    def action_save(self) -> None:
        self._with_text(lambda text: save_text(self.app, text, "diff-{}-{}.txt".format(*self._runs)))

    def _with_text(self, use: Callable[[str], None]) -> None:
        if self.differences.comparison:
            use(describe(self.differences.comparison))
