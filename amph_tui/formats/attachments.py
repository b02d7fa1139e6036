"""How files are attached to a message: each follows what was typed, under its name."""

ATTACHED = "\n\n[Attached: "


def as_typed(message: str) -> str:
    return message.partition(ATTACHED)[0]
