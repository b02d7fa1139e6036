"""Two worked tasks. They teach a small model to use a result and to stop, which instructions alone do not."""

import json

from amph_tui.protocol.prompts import Section

FINISH = "- finish(answer: string): Give the final answer, once the goal is met."


def call_as_json(tool: str, arguments: object) -> str:
    return json.dumps({"tool": tool, "arguments": arguments}, ensure_ascii=False)


_TURNS = [
    "Tools:\n- renew_permit(permit_no: string): Renew a permit.\n- get_car(plate: string): Look up a car.\n"
    f"{FINISH}\n\nGoal: Renew the permit of car KX51.",
    call_as_json("get_car", {"plate": "KX51"}),
    'Result: {"colour": "red", "permit_no": "W-90"}',
    call_as_json("renew_permit", {"permit_no": "W-90"}),
    "Result: Valid until June.",
    call_as_json("finish", {"answer": "I renewed permit W-90 of car KX51. It is valid until June."}),
    "Tools:\n- get_lake(lake_id: integer): Get facts about a lake.\n- search_lakes(name: string): Search for a lake.\n"
    f"{FINISH}\n\nGoal: How deep is Lake Orm?",
    call_as_json("search_lakes", {"name": "Orm"}),
    "Result: FAILED: No such name. Try 'Ormsee'.",
    call_as_json("search_lakes", {"name": "Ormsee"}),
    'Result: {"id": 6}',
    call_as_json("get_lake", {"lake_id": 6}),
    'Result: {"depth": "71 m", "fish": "pike"}',
    call_as_json("finish", {"answer": "Lake Orm is 71 m deep."}),
]
EXAMPLES = [Section("examples", "assistant" if n % 2 else "user", text) for n, text in enumerate(_TURNS)]
