"""Parts of a prompt that the reply styles share."""

from collections.abc import Iterable

from amph_tui.context.context import HISTORY
from amph_tui.engine.prompting.inputs import EarlierGoal, PromptInputs
from amph_tui.engine.prompting.result_room import ASSUMED_WINDOW, fair_share
from amph_tui.formats.values import clip_middle
from amph_tui.protocol.prompts import Section

_MOST_EARLIER_GOALS = 50
_FIRED = {"acquiring": "", "rehearsal": "Your prediction: ", "reflection": "Your assessment: "}


def section(name: str, role: str, heading: str, lines: Iterable[str], between: str = "\n") -> list[Section]:
    """A list of one section, or an empty list if there is nothing to say."""
    body = between.join(filter(None, lines))
    return [Section(name, role, f"{heading}\n{body}" if heading else body)] if body else []


def reworded(inputs: PromptInputs, field: str, usual: list[Section], name: str, role: str) -> list[Section]:
    """The context's own words for a built-in field if its `summary` has any, and otherwise the usual sections."""
    return section(name, role, "", [inputs.text.reworded[field]]) if field in inputs.text.reworded else usual


def surroundings(inputs: PromptInputs, role: str) -> list[Section]:
    """Where the agent works, and what its tools' makers say. Together they take at most a quarter of the window."""
    guidance = "\n\n".join(dict.fromkeys(spec.guidance for spec in inputs.tools if spec.guidance))
    texts = {**inputs.surroundings, **({"tool guidance": guidance} if guidance else {})}
    limit = fair_share(list(map(len, texts.values())), inputs.window) if inputs.window else None
    return [Section(name, role, clip_middle(text, limit or len(text))) for name, text in texts.items()]


def earlier_goals(inputs: PromptInputs) -> list[EarlierGoal]:
    """The latest of them with their answers, cut to an eighth of the window."""
    goals = inputs.earlier_goals[-_MOST_EARLIER_GOALS:]
    sizes = [len(text) for goal in goals for text in (goal.text, goal.answer or "")]
    limit = fair_share(sizes, (inputs.window or ASSUMED_WINDOW) // 2) or max(sizes, default=0)
    return [
        goal._replace(text=clip_middle(goal.text, limit), answer=goal.answer and clip_middle(goal.answer, limit))
        for goal in goals
    ]


def conversation(inputs: PromptInputs) -> list[Section]:
    lines = (f"{goal.text}\nYour answer: {goal.answer or '(none)'}" for goal in earlier_goals(inputs))
    return section("conversation", "user", "Earlier goals, which you have dealt with:", lines, "\n\n")


def disclosed(inputs: PromptInputs) -> list[Section]:
    usual = section("disclosures", "user", "", [item.text for item in inputs.text.disclosed], "\n\n")
    return reworded(inputs, "disclosed_details", usual, "disclosures", "user")


def older_history(inputs: PromptInputs) -> list[Section]:
    return section("long_term", "user", "", inputs.text.long_term) + section(
        "short_term", "user", "Earlier steps, without their results:", inputs.text.short_term
    )


def history(inputs: PromptInputs) -> list[Section]:
    working = inputs.memory.working_text(inputs.tool_budgets)
    usual = older_history(inputs) + section("working", "user", "Latest steps:", working)
    return reworded(inputs, HISTORY, usual, "working", "user")


def situation(inputs: PromptInputs) -> list[Section]:
    return section("fields", "user", "", inputs.text.fields.values()) + section(
        "observation", "user", "Observation:", [inputs.text.observation]
    )


def this_cycle(inputs: PromptInputs) -> list[str]:
    """What the policies have produced, and what was wrong with the last reply."""
    lines = [_FIRED[event.policy] + event.text for event in inputs.rounds.fired if event.text]
    return lines + [f"Your last reply could not be used: {fault}." for fault in inputs.rounds.faults[-1:]]


def notes(inputs: PromptInputs) -> list[Section]:
    return section("notes", "user", "Notes from the operator, which you must follow:", (f"- {n}" for n in inputs.notes))


def closing(inputs: PromptInputs, steps: list[Section]) -> list[Section]:
    """A round that sees only the results and the goal, and answers in plain text."""
    task = "Write the final answer to the goal from the results below, in plain words. State only what they show."
    return [
        Section("instructions", "system", task),
        *conversation(inputs),
        *disclosed(inputs),
        *steps,
        *situation(inputs),
        *section("goal", "user", "", [inputs.text.goal]),
        *section("policies", "user", "", this_cycle(inputs)),
        *notes(inputs),
    ]
