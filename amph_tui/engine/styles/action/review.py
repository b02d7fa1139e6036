"""Checking a small model's decision for known mistakes. It costs another round only when one is found.

The model may answer without a result that has left its prompt, make up a value that a lookup would give, or loop.
"""

import re
from collections.abc import Iterator

from amph_tui.context import step_text
from amph_tui.context.data import calls_of
from amph_tui.engine.prompting.decision import Call, Decision, Objection
from amph_tui.engine.prompting.inputs import PromptInputs
from amph_tui.engine.prompting.tool_text import arguments_schema
from amph_tui.engine.styles.action.offers import alternatives_to, goal_calls, seems_unasked
from amph_tui.engine.styles.action.relevance import best_matches, words
from amph_tui.formats.values import as_text

INVENTED = "it has a figure that no result shows; call a tool for it, or say only what the results say"
STEPS_RECALLED = 3
STEPS_SEARCHED = 200
_LONGEST_NAME = 40
_FIGURE = re.compile(r"\d+(?:[.,]\d+)*")


def review(decision: Decision, inputs: PromptInputs) -> Objection | None:
    rounds, progress = inputs.rounds, inputs.progress
    if rounds.closing or decision.is_typed or not inputs.model_is_small:
        return None
    call = decision.calls[0] if decision.calls else None
    if call:
        fault = None if rounds.faults else _mistake(call, inputs)
    elif not (decision.step_content or rounds.faults):
        return Objection("the answer is empty")
    else:
        fault = _invention(decision.step_content, inputs) if list(rounds.faults) in ([], [INVENTED]) else None
    is_again = call in [Call(made.tool_name, made.tool_arguments) for made in goal_calls(inputs) if made.success]
    needs_the_past = fault or not call or not progress.goal_steps or is_again
    if needs_the_past and "acquiring" in rounds.open_policies and (steps := _out_of_view(inputs)):
        return Objection(steps_to_recall=steps)
    return Objection(fault) if fault else None


def keeps_inventing(inputs: PromptInputs) -> bool:
    """Then it is shown only the results. What it says next is accepted, since a figure may be worked out from them."""
    return inputs.rounds.faults.count(INVENTED) > 1


def _mistake(call: Call, inputs: PromptInputs) -> str | None:
    progress = inputs.progress
    if seems_unasked(call, inputs):
        return f"the goal does not mention {call.tool}; unless it asks for that, finish with the answer"
    if not alternatives_to(call, inputs):
        return None
    if call in progress.log.succeeded:
        still_a_repeat = inputs.on_repeat in (None, "finish") and call in progress.repeats
        return f"you already have the result of {call.tool}" if still_a_repeat else None
    if call in progress.log.failed:
        return f"that call to {call.tool} has already failed"
    if name := next(_made_up(call, inputs), None):
        return f"you do not know the {name} yet; look it up"
    return None


def _invention(answer: str, inputs: PromptInputs) -> str | None:
    calls = goal_calls(inputs)
    told = "\n".join([*_told(inputs), *(as_text([made.tool_arguments, made.error]) for made in calls)])
    known = {value for figure in _FIGURE.findall(told) for part in _with_parts(figure) for value in _readings(part)}
    figures = (figure for figure in _FIGURE.findall(answer) if len(figure) > 1)
    return INVENTED if calls and any(known.isdisjoint(_readings(figure)) for figure in figures) else None


def _with_parts(figure: str) -> list[str]:
    """Commas may separate the items of a list."""
    return [figure, *figure.split(",")]


def _readings(figure: str) -> set[float]:
    """Languages write 1,250.5 in several ways, and with other digits."""
    *groups, last = re.split("[.,]", figure)
    whole = {float("".join([*groups, last]))} if len(last) == 3 or not groups else set()
    return whole | ({float(f"{''.join(groups)}.{last}")} if groups else set())


def _told(inputs: PromptInputs) -> list[str]:
    text, memory = inputs.text, inputs.memory
    told = [inputs.instructions, text.goal, text.observation, *text.tools, *(item.text for item in text.disclosed)]
    told += [*text.long_term, *text.fields.values(), *inputs.notes, *text.reworded.values()]
    told += [*inputs.surroundings.values(), *(f"{goal.text} {goal.answer}" for goal in inputs.earlier_goals)]
    for index in memory.tiers.working:
        if index not in inputs.progress.replaced_goal_steps:
            told += [as_text(made.tool_result)[:100_000] for made in calls_of(memory.steps[index]) if made.success]
    return told


def _made_up(call: Call, inputs: PromptInputs) -> Iterator[str]:
    """The arguments that look like a name or a figure, and appear nowhere in what the model has been told."""
    spec = next((spec for spec in inputs.tools if spec.tool_name == call.tool), None)
    if spec is None:
        return
    told = "\n".join(_told(inputs))
    schema, known = arguments_schema(spec), words(told)
    for failed in goal_calls(inputs):  # an error may name the right value, and often echoes the wrong one
        known |= words(failed.error or "") - words(as_text(failed.tool_arguments))
    for name in schema.get("required", ()):
        value = call.tool_arguments.get(name)
        given = str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)
        is_short = type(value) in (str, int, float) and len(given) <= _LONGEST_NAME and len(given.split()) <= 3
        is_new = not all(_is_inflected_in(word, told) for word in words(given) - known)
        if is_short and is_new and "format" not in schema["properties"].get(name, {}):
            yield name


def _is_inflected_in(word: str, text: str) -> bool:
    """Outside ASCII, a name may change its ending, or stand in a sentence that has no spaces."""
    return not word.isascii() and word[: max(2, len(word) - 1)] in text.lower()


def _out_of_view(inputs: PromptInputs) -> list[int]:
    """The steps most relevant to the goal whose results have left working memory, unless they are acquired."""
    memory = inputs.memory
    older = reversed(memory.shown(range(memory.tiers.working.start)[-STEPS_SEARCHED:]))
    steps = [i for i in older if memory.steps[i].result is not None and i not in memory.shape.pinned]
    matches = best_matches(inputs.goal, [step_text.detailed(i, memory.steps[i], 500) for i in steps])
    best = dict.fromkeys([*(steps[n] for n in matches), *(i for i in steps if i in inputs.progress.goal_steps)])
    return sorted(index for index in list(best)[:STEPS_RECALLED] if index not in inputs.acquired_steps)
