"""Parts of a prompt that the reply styles share."""

from collections.abc import Iterable

from amph_tui.context.context import HISTORY
from amph_tui.engine.material import Material
from amph_tui.engine.turn import Turn
from amph_tui.protocol.prompts import Section

_FIRED = {"acquiring": "", "rehearsal": "Your prediction: ", "reflection": "Your assessment: "}


def section(name: str, role: str, heading: str, lines: Iterable[str], between: str = "\n") -> list[Section]:
    """A list of one section, or of none if there is nothing to say."""
    body = between.join(filter(None, lines))
    return [Section(name, role, f"{heading}\n{body}" if heading else body)] if body else []


def reworded(material: Material, field: str, usual: list[Section], name: str, role: str) -> list[Section]:
    """The context's own words for a built-in field, if its `summary` has any."""
    return section(name, role, "", [material.reworded[field]]) if field in material.reworded else usual


def disclosed(material: Material) -> list[Section]:
    usual = section("disclosures", "user", "", material.disclosed, "\n\n")
    return reworded(material, "disclosed_details", usual, "disclosures", "user")


def older_history(material: Material) -> list[Section]:
    return section("long_term", "user", "", material.long_term) + section(
        "short_term", "user", "Earlier steps, without their results:", material.short_term
    )


def history(turn: Turn, material: Material) -> list[Section]:
    working = turn.unit.context.cognitive_history._working_text(material.tool_budgets)
    usual = older_history(material) + section("working", "user", "Latest steps:", working)
    return reworded(material, HISTORY, usual, "working", "user")


def situation(material: Material) -> list[Section]:
    return section("fields", "user", "", material.fields) + section(
        "observation", "user", "Observation:", [material.observation]
    )


def this_cycle(turn: Turn) -> list[str]:
    """What the policies have brought up, and what was wrong with the last reply."""
    lines = [_FIRED[event.policy] + event.text for event in turn.fired if event.text]
    return lines + [f"Your last reply could not be used: {fault}." for fault in turn.faults[-1:]]


def notes(material: Material) -> list[Section]:
    return section(
        "notes", "user", "Notes from the operator, which you must follow:", (f"- {n}" for n in material.notes)
    )


def closing(turn: Turn, material: Material, steps: list[Section]) -> list[Section]:
    """A round that sees only the results and the goal, and answers in plain text."""
    told = "Write the final answer to the goal from the results below, in plain words. State only what they show."
    return [
        Section("instructions", "system", told),
        *disclosed(material),
        *steps,
        *situation(material),
        *section("goal", "user", "", [material.goal]),
        *section("policies", "user", "", this_cycle(turn)),
        *notes(material),
    ]
