"""Worked tasks. They teach a small model to use a result, to hold back and to stop, which instructions alone do not."""

import json

from amph_tui.protocol.prompts import Section

FINISH = "- finish(answer: string): Give the final answer."


def call_as_json(tool: str, arguments: object, thought: str = "") -> str:
    said = {"thought": thought} if thought else {}
    return json.dumps(said | {"tool": tool, "arguments": arguments}, ensure_ascii=False)


def _finish(thought: str, answer: str) -> str:
    return call_as_json("finish", {"answer": answer}, thought)


_TURNS = [
    "Tools:\n- renew_permit(permit_no: string): Renew a permit.\n- get_car(plate: string): Look up a car.\n"
    f"{FINISH}\n\nGoal: Renew the permit of car KX51 if it has under 30 days left.",
    call_as_json("get_car", {"plate": "KX51"}, "Asked: renew if under 30 days. get_car gives the days first."),
    'Result: {"permit_no": "W-90", "days_left": 12}',
    call_as_json("renew_permit", {"permit_no": "W-90"}, "12 is less than 30, so I renew it."),
    "Result: Queued as job 58.",
    _finish("Nothing else was asked.", "The renewal of permit W-90 is queued as job 58."),
    "Goal: Do the same for car JD07.",
    call_as_json("get_car", {"plate": "JD07"}, "Asked: the same. get_car gives the days first."),
    'Result: {"permit_no": "W-14", "days_left": 95}',
    _finish("95 is more than 30, so I leave it.", "I did not renew permit W-14, which has 95 days left."),
    "Tools:\n- drain_lake(name: string): Drain a lake.\n- get_depth(name: string): Get the depth of a lake.\n"
    f"{FINISH}\n\nGoal: How deep are Lake Orm and Lake Vell?",
    call_as_json("get_depth", {"name": "Orm"}, "Asked: two depths. get_depth gives a depth, so it fits."),
    "Result: FAILED: No such name. Try 'Ormsee'.",
    call_as_json("get_depth", {"name": "Ormsee"}, "The error gives the right name."),
    "Result: 71 m",
    call_as_json("get_depth", {"name": "Vell"}, "Vell is still to do."),
    "Result: See the survey.",
    _finish("Both are done.", "Lake Orm is 71 m deep. For Lake Vell I got no depth, only: see the survey."),
    "Goal: How warm is Lake Orm?",
    _finish(
        "Asked: a temperature. get_depth gives a depth, so it does not fit.", "I cannot look up how warm a lake is."
    ),
]
EXAMPLES = [Section("examples", "assistant" if n % 2 else "user", text) for n, text in enumerate(_TURNS)]
