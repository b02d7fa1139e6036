"""Comparing two runs: where they diverge, why, and how each ended."""

from __future__ import annotations

import difflib
import json
from collections import Counter, defaultdict, deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, zip_longest

from amph_tui.formats.attachments import as_typed
from amph_tui.formats.display import counted, signature, value_line, value_text
from amph_tui.protocol import events as ev
from amph_tui.protocol.paths import NotePath, parse_path
from amph_tui.protocol.prompts import to_text, without_call_id
from amph_tui.protocol.records import ResultData
from amph_tui.state.agent_tree import counted_steps, step_name, step_number, steps_in_order
from amph_tui.state.run_state import RunState
from amph_tui.state.views import RequestView

_MAX_ALIGNED_STEPS = 400
"""The most steps to align after the runs diverge. Aligning is quadratic or worse, so more are paired by position."""
_MAX_STEPS_SHOWN = 12
_MAX_DIFF_LINES_SHOWN = 40


@dataclass(frozen=True, slots=True)
class StepLine:
    number: str
    """Such as `4`, or `4.0` for a step under that one."""
    agent: str
    """The sub-agent that took it, if one did."""
    seq: int
    content: str
    calls: list[ResultData]
    result: object

    @property
    def name(self) -> str:
        return f"step {self.number}" + (f" of {self.agent}" if self.agent else "")

    @property
    def text(self) -> str:
        lines = [self.content] if self.content else []
        for call in self.calls:
            outcome = value_text(call.result) if call.success else f"failed: {call.error}"
            lines.append(f"{signature(call.tool, call.arguments)} → {outcome}")
        return "\n".join(lines if self.result is None else [*lines, f"→ {value_text(self.result)}"])

    @property
    def comparison_key(self) -> str:
        """Two steps are the same if their keys are equal. Ids and timings are left out."""
        calls = [(call.tool, call.arguments, call.success, call.result, call.error) for call in self.calls]
        return json.dumps([self.content, calls, self.result], sort_keys=True, default=str)


@dataclass(frozen=True, slots=True)
class StepPair:
    a: StepLine | None
    b: StepLine | None
    same: bool


@dataclass(frozen=True, slots=True)
class Side:
    run: str
    agent: str
    goal: str
    model: str | None
    status: str
    answer: str | None
    steps: int
    tokens: int
    cost: float
    cost_text: str


@dataclass(frozen=True, slots=True)
class Total:
    name: str
    a: str
    b: str
    change: str
    """The difference from `a` to `b`, or empty if there is none."""


@dataclass(frozen=True, slots=True)
class Comparison:
    a: Side
    b: Side
    shared: int
    """How many steps are the same before the runs diverge."""
    parting: str
    same: bool
    """Whether steps, status and answer all agree."""
    rows: list[StepPair]
    causes: list[str]
    """How the runs' inputs differ: goal, model, edits and notes."""
    prompt_diff: str
    """A diff of the first pair of requests that differ."""
    totals: list[Total]
    tools: list[Total]
    """The number of calls of each tool."""


def compare(a_events: Sequence[ev.Event], b_events: Sequence[ev.Event]) -> Comparison:
    one, other = RunState.of(a_events), RunState.of(b_events)
    a, b, a_steps, b_steps = _side(one), _side(other), _steps(one, a_events), _steps(other, b_events)
    rows = list(_pairs(a_steps, b_steps))
    shared = next((at for at, row in enumerate(rows) if not row.same), len(rows))
    same = shared == len(rows) and (a.status, a.answer) == (b.status, b.answer)
    a_calls, b_calls = (Counter(call.tool for step in steps for call in step.calls) for steps in (a_steps, b_steps))
    priced = not (one.spending.cost_unknown or other.spending.cost_unknown)
    extra_cost = round(b.cost - a.cost, 4) if priced else 0
    cost_change = f"{'+' if extra_cost > 0 else '-'}${abs(extra_cost):.4f}" if extra_cost else ""
    own = [len(state.histories[0].steps) for state in (one, other)]
    totals = [
        Total("status", a.status, b.status, ""),
        _total("steps", own[0], own[1]),
        _total("tool calls", a_calls.total(), b_calls.total()),
        _total("model calls", *(sum(bool(r.reply) for r in state.requests.values()) for state in (one, other))),
        _total("tokens", a.tokens, b.tokens),
        Total("cost", a.cost_text, b.cost_text, cost_change),
        _total("seconds", round(one.elapsed()), round(other.elapsed())),
    ]
    if a.steps + b.steps > sum(own):
        totals.insert(3, _total("nested steps", a.steps - own[0], b.steps - own[1]))
    tools = [_total(tool, a_calls[tool], b_calls[tool]) for tool in sorted(a_calls | b_calls)]
    parting, causes = _describe_divergence(a, b, rows, shared, same), list(_causes(one, other))
    return Comparison(a, b, shared, parting, same, rows, causes, _prompt_diff(one, other), totals, tools)


def describe(comparison: Comparison) -> str:
    """The comparison as plain text. Control characters from the runs are not escaped."""
    a, b = comparison.a, comparison.b
    parts = [
        [f"{mark} {side.run}  {side.agent}  {value_line(as_typed(side.goal))}" for mark, side in (("-", a), ("+", b))]
    ]
    parts.append([comparison.parting, *comparison.causes])
    if diff := comparison.prompt_diff.splitlines():
        shown = _at_most([line[:240] for line in diff], _MAX_DIFF_LINES_SHOWN, "line")
        parts.append(["The first request that differs:", *shown])
    differing = [row for row in comparison.rows if not row.same]
    for row in differing[:_MAX_STEPS_SHOWN]:
        parts.append([*_step_lines("-", row.a, row.b), *_step_lines("+", row.b, row.a)])
    if len(differing) > _MAX_STEPS_SHOWN:
        parts.append([f"… and {counted(len(differing) - _MAX_STEPS_SHOWN, 'more differing step')}"])
    marked = [("=", a)] if a.answer == b.answer else [("-", a), ("+", b)]
    answers = [(mark, (side.answer or "(none)").split("\n")) for mark, side in marked]
    parts.append(["Answer:", *(f"{mark} {line}" for mark, lines in answers for line in lines)])
    calls = [Total(f"  {total.name}", total.a, total.b, total.change) for total in comparison.tools]
    table = [Total("", a.run, b.run, ""), *comparison.totals[:3], *calls, *comparison.totals[3:]]
    names, cells = max(len(row.name) for row in table), max(max(len(row.a), len(row.b)) for row in table)
    parts.append([f"{row.name:<{names}}  {row.a:>{cells}}  {row.b:>{cells}}  {row.change}".rstrip() for row in table])
    return "\n\n".join("\n".join(lines) for lines in parts)


def _side(state: RunState) -> Side:
    ending, spent = state.finished, state.spending
    agent, goal = (state.started.agent, state.started.goal) if state.started else ("", "")
    status, answer = (ending.status, ending.answer) if ending else ("not ended", None)
    return Side(
        state.run, agent, goal, state.model, status, answer, state.steps, spent.tokens, spent.cost, spent.cost_text
    )


def _steps(state: RunState, events: Sequence[ev.Event]) -> list[StepLine]:
    """The steps as they were taken, before any edit."""
    taken, lines = {event.seq: event.step for event in events if isinstance(event, ev.StepAdded)}, []
    for history, step in steps_in_order(state):
        data, agent = taken[step.seq], state.sub_agent(state.histories[history].context)
        number = step_number(state, history, step.index)
        lines.append(StepLine(number, agent, step.seq, data.content, data.calls or [], data.result))
    return lines


def _pairs(a: list[StepLine], b: list[StepLine]) -> Iterator[StepPair]:
    left, right = [step.comparison_key for step in a], [step.comparison_key for step in b]
    start = _common_prefix(left, right)
    blocks = [(0, start, 0, start)]
    if max(len(a), len(b)) - start <= _MAX_ALIGNED_STEPS:
        opcodes = difflib.SequenceMatcher(None, left[start:], right[start:], autojunk=False).get_opcodes()
        blocks += [(start + i, start + j, start + k, start + m) for _, i, j, k, m in opcodes]
    else:
        blocks.append((start, len(a), start, len(b)))
    keyed_a, keyed_b = list(zip(a, left, strict=True)), list(zip(b, right, strict=True))
    for i, j, k, m in blocks:
        for (one, key), (other, its_key) in zip_longest(keyed_a[i:j], keyed_b[k:m], fillvalue=(None, None)):
            yield StepPair(one, other, key == its_key)


def _common_prefix(a: Sequence[str], b: Sequence[str]) -> int:
    return next((at for at, (one, other) in enumerate(zip(a, b, strict=False)) if one != other), min(len(a), len(b)))


def _describe_divergence(a: Side, b: Side, rows: list[StepPair], shared: int, same: bool) -> str:
    own = sum(row.a is not None and "." not in row.a.number for row in rows[:shared])
    steps = counted_steps(own, shared - own)
    if same:
        return f"The runs are alike: {steps}, and the same ending."
    if shared == len(rows):
        return f"The runs share all of their {steps}, and end differently."
    first = next(step for step in (rows[shared].a, rows[shared].b) if step)
    if shared == min(a.steps, b.steps):
        return f"The runs part at {first.name}, which only {(a if a.steps > b.steps else b).run} reached."
    return f"The runs part at {first.name}" + (f", after {steps} alike." if shared else ".")


def _causes(one: RunState, other: RunState) -> Iterator[str]:
    a, b = _side(one), _side(other)
    for name, left, right in (("agent", a.agent, b.agent), ("goal", a.goal, b.goal), ("model", a.model, b.model)):
        if left != right:
            in_a, in_b = value_line(left or "none"), value_line(right or "none")
            yield f"The {name} differs: {in_a} in {a.run}, {in_b} in {b.run}."
    for state, counterpart in ((one, other), (other, one)):
        if state.forked and state.forked.parent == counterpart.run:
            yield f"{state.run} is a fork of {counterpart.run} at step {state.forked.at}."
        theirs = _interventions(counterpart)
        yield from (
            f"In {state.run}, the operator {action}." for action in _interventions(state) if action not in theirs
        )


def _interventions(state: RunState) -> list[str]:
    actions = []
    for edit in state.edits:
        step = step_name(state, edit.history or 0, edit.before_step)
        for change in edit.event.changes:
            is_note = isinstance(parse_path(change.field), NotePath)
            what = "left the note" if is_note else f"set {change.field} to"
            actions.append(f"{what} “{value_line(change.value)}” before {step}")
    for call in state.calls:
        if call.verdict and call.verdict.by == "operator" and call.verdict.verdict != "approved":
            whose = f" of {state.title_of(call.context)}" if call.context else ""
            actions.append(f"{call.verdict.verdict} {call.tool}{whose} in cycle {call.cycle}")
    return actions


def _prompt_diff(one: RunState, other: RunState) -> str:
    """Equal deltas from the first request onwards give equal prompts, so most prompts never have to be rebuilt.

    Agents that run at once may take turns differently, so each agent's requests are compared with its own.
    """
    theirs: defaultdict[int, deque[RequestView]] = defaultdict(deque)
    for request in other.requests.values():
        theirs[request.context].append(request)
    for left in one.requests.values():
        if not theirs[left.context]:
            continue
        right = theirs[left.context].popleft()
        if len(one.contexts) == 1 and (left.asked.base, left.asked.delta) == (right.asked.base, right.asked.delta):
            continue
        prompts = (state.prompt(view.asked.request) for state, view in ((one, left), (other, right)))
        texts = [to_text(map(without_call_id, prompt)) for prompt in prompts]
        if texts[0] != texts[1]:
            whose = f", {one.title_of(left.context)}" if left.context else ""
            a, b = f"{one.run}{whose}, cycle {left.cycle}", f"{other.run}{whose}, cycle {right.cycle}"
            lines = difflib.unified_diff(texts[0].split("\n"), texts[1].split("\n"), a, b, n=1, lineterm="")
            return "\n".join(islice(lines, 2_000))
    return ""


def _total(name: str, a: int, b: int) -> Total:
    return Total(name, f"{a:,}", f"{b:,}", f"{b - a:+,}" if a != b else "")


def _step_lines(mark: str, step: StepLine | None, counterpart: StepLine | None) -> list[str]:
    if step is None:
        return []
    theirs = counterpart.text.split("\n") if counterpart else []
    lines = [
        _where_it_differs(line, theirs[at] if at < len(theirs) else "") for at, line in enumerate(step.text.split("\n"))
    ]
    return [f"{mark} {step.name}", *(f"{mark}   {line}" for line in _at_most(lines, 12, "line"))]


def _where_it_differs(line: str, counterpart: str, width: int = 200) -> str:
    at = _common_prefix(line, counterpart)
    if at > width - 40 and line != counterpart:
        line = f"{line[:60]}…{line[at - 40 :]}"
    return line if len(line) <= width else line[: width - 1] + "…"


def _at_most(lines: list[str], most: int, noun: str) -> list[str]:
    return lines if len(lines) <= most else [*lines[:most], f"… and {counted(len(lines) - most, 'more ' + noun)}"]
