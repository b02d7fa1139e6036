"""Acquiring, rehearsal and reflection: the rounds that a model may take before it commits."""

from amph_tui.context.context import HISTORY, layered
from amph_tui.engine.styles.decision import acquirable
from amph_tui.engine.turn import Decision, Turn, Wanted
from amph_tui.protocol import events as ev
from amph_tui.protocol.records import Disclosure
from amph_tui.runtime.mirror import disclose, disclosure


def first_to_fire(turn: Turn, decision: Decision) -> ev.PolicyFired | None:
    """The earliest open policy that a reply fills."""
    for policy in turn.open:
        if policy == "acquiring" and decision.details:
            found = [_find(turn, wanted) for wanted in decision.details]
            feedback = " ".join(item for item in found if isinstance(item, str))
            return ev.PolicyFired(
                policy=policy, text=feedback, acquired=[i for i in found if isinstance(i, Disclosure)]
            )
        if policy != "acquiring" and (text := getattr(decision, policy)):
            return ev.PolicyFired(policy=policy, text=text)
    return None


def take_effect(turn: Turn, fired: ev.PolicyFired) -> None:
    turn.fired.append(fired)
    turn.faults.clear()
    for item in fired.acquired:
        disclose(turn.unit.context, item)
    turn.unit.mind.seam.sync()


def _find(turn: Turn, wanted: Wanted) -> Disclosure | str:
    """The item, or feedback for the model."""
    context, field = turn.unit.context, HISTORY if wanted.field == "history" else wanted.field
    history = context.cognitive_history
    if field not in acquirable(turn):
        return f"There is nothing to acquire in {field!r}; the fields are {', '.join(acquirable(turn))}."
    names = {skill.name: index for index, skill in enumerate(context.skills)} if field == "skills" else {}
    asked = str(wanted.index).strip()
    index = int(asked) if asked.isdecimal() else names.get(asked, -1)
    valid = turn.unit.skills if field == "skills" else range(len(layered(context)[field]))
    if index not in valid or (field == HISTORY and index in history._shape.omitted):
        span = ", ".join(map(str, valid)) if field == "skills" else f"0 to {len(valid) - 1}"
        return f"{field} has no item {asked}: " + (f"its indexes are {span}." if valid else "it is empty.")
    item = disclosure(context, field, index)
    if field == HISTORY:
        pages = history._page_count(index)
        following = item.page % pages + 1 if index in history._disclosed else 1
        item.page = wanted.page if isinstance(wanted.page, int) and wanted.page > 0 else following
        if item.page > pages:
            return f"Step {index} has no page {item.page}: it has {pages}."
    return item
