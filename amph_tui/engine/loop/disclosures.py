"""Converting between a disclosed item of a context and the `Disclosure` that events carry."""

from amph_tui.context.context import HISTORY, CognitiveContext
from amph_tui.context.history import page_of
from amph_tui.protocol.records import Disclosure


def disclosure(context: CognitiveContext, field: str, index: int) -> Disclosure:
    if field == HISTORY:
        return Disclosure(
            field=field, index=index, name=f"step {index}", page=page_of(context.cognitive_history, index)
        )
    return Disclosure(field=field, index=index, name=context.skills[index].name if field == "skills" else "")


def disclose(context: CognitiveContext, item: Disclosure) -> None:
    if item.field == HISTORY:
        context.cognitive_history.reveal(item.index, item.page)
    else:
        context.get_details(item.field, item.index)
