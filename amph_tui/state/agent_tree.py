"""Reading the tree of agents: paths, the numbers of steps, and steps and calls in the tree's order."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from typing import TYPE_CHECKING, Literal, NamedTuple

from amph_tui.formats.display import counted, one_line

if TYPE_CHECKING:  # the console imports this before its first frame
    from amph_tui.state.run_data import RunData
    from amph_tui.state.views import StepView


class Branch(NamedTuple):
    depth: int
    kind: Literal["call", "agent"]
    number: int
    """A position in `calls`, or the number of a context."""


def ancestry(state: RunData, context: int) -> list[int]:
    """From the top agent down to this one."""
    line = [context]
    while line[-1]:
        line.append(state.contexts[line[-1]].parent or 0)
    return line[::-1]


def path_of(state: RunData, context: int) -> str:
    return " › ".join(map(state.title_of, ancestry(state, context)))


def step_prefix(state: RunData, history: int) -> str:
    """What is written before the index of a step: nothing in the run's own history, and `4.` under its step 4."""
    prefix, under = "", state.histories[history].under
    while under:
        prefix, under = f"{under.step}.{prefix}", state.histories[under.history].under
    return prefix


def step_number(state: RunData, history: int, index: int) -> str:
    return f"{step_prefix(state, history)}{index}"


def step_name(state: RunData, history: int, index: int) -> str:
    """Such as `step 4`, or `step 4.0 of Packer #1`."""
    context = state.histories[history].context
    return f"step {step_number(state, history, index)}" + (f" of {state.title_of(context)}" if context else "")


def top_step(state: RunData, history: int, index: int) -> int:
    """The step of the run's own history that this one is, or is under. A fork can start there."""
    while under := state.histories[history].under:
        history, index = under
    return index


def steps_in_order(state: RunData) -> Iterator[tuple[int, StepView]]:
    """Each step with the number of its history, after the steps under it. Agents that ran at once do not interleave."""
    under: dict[tuple[int, int], list[int]] = defaultdict(list)
    for number, history in state.histories.items():
        if number:
            under[history.under or (0, 0)].append(number)

    def walk(number: int) -> Iterator[tuple[int, StepView]]:
        steps = state.histories[number].steps
        for index in range(len(steps) + 1):
            for inner in under.get((number, index), ()):
                yield from walk(inner)
            if index < len(steps):
                yield number, steps[index]

    return walk(0)


def agents_in_order(state: RunData) -> list[Branch]:
    """Every agent, each followed by those below it."""
    lines = sorted(ancestry(state, number) for number in state.contexts)
    return [Branch(len(line) - 1, "agent", line[-1]) for line in lines]


def calls_in_order(state: RunData, top: int) -> list[Branch]:
    """An agent's calls. Each is followed by the agents that it ran, and those by their calls."""
    own: dict[int, list[tuple[float, Branch]]] = defaultdict(list)
    for position, call in enumerate(state.calls):
        own[call.context].append((position, Branch(0, "call", position)))
    for number, context in state.contexts.items():
        if number and not context.call:
            own[context.parent or 0].append((context.calls_before - 0.5, Branch(0, "agent", number)))

    def below(context: int, depth: int) -> Iterator[Branch]:
        for _, branch in sorted(own[context]):
            yield branch._replace(depth=depth)
            if branch.kind == "agent":
                yield from below(branch.number, depth + 1)
                continue
            for inner in state.contexts_in_call.get(state.calls[branch.number].call, ()):
                yield Branch(depth + 1, "agent", inner)
                yield from below(inner, depth + 2)

    return list(below(top, 0))


def so_far(state: RunData) -> str:
    """How far the run has come, such as `3 steps`. Where some are under others, the latest is named: `step 2.1`."""
    if len(state.histories) == 1 or not state.steps:
        return counted(state.steps, "step")
    _, number = max((history.steps[-1].seq, number) for number, history in state.histories.items() if history.steps)
    return f"step {step_number(state, number, len(state.histories[number].steps) - 1)}"


def steps_taken(state: RunData) -> str:
    own = len(state.histories[0].steps)
    return counted_steps(own, state.steps - own)


def counted_steps(own: int, nested: int) -> str:
    if own and nested:
        return f"{counted(own, 'step')} and {nested:,} nested"
    return counted(nested, "nested step") if nested else counted(own, "step")


def where_it_failed(state: RunData) -> str:
    """The agents, phases and units that the latest error passed through, outermost first."""
    from amph_tui.state.views import PhaseView, UnitView

    parts = []
    for closed in reversed(state.unwound):
        if isinstance(closed, PhaseView):
            parts.append(f"phase “{one_line(closed.goal, 40)}”")
        elif isinstance(closed, UnitView):
            under = state.contexts[closed.started.context]
            step = step_number(state, under.history or 0, len(state.history_of(under).steps))
            parts.append(f"unit {closed.name}, attempt {max(1, closed.attempt)}, at step {step}")
        else:
            parts.append(state.title_of(closed))
    return " › ".join(parts)
