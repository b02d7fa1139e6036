"""The tools that every test program has. They write each run to a ledger."""

import json
import os
import time
from pathlib import Path

INSTRUCTIONS, GOAL = "You run a shop's refund desk.", "Settle order 7."


def note(line):
    with open("ledger.txt", "a", encoding="utf-8") as ledger:
        ledger.write(line + "\n")
    while os.path.exists(f"block {line}"):
        time.sleep(0.02)


def look_up(order: int) -> dict:
    """Find an order."""
    note(f"look_up {order}")
    return {"order": order, "total": 40, **({"at": time.time_ns()} if os.environ.get("STAMPED") else {})}


def refund(order: int, amount: int) -> str:
    """Pay money back."""
    note(f"refund {order} {amount}")
    return f"refunded {amount}"


TOOLS = {"look_up": look_up, "refund": refund}
SCHEMAS = {
    name: {"type": "object", "properties": {each: {"type": "integer"} for each in names}, "required": names}
    for name, names in {"look_up": ["order"], "refund": ["order", "amount"]}.items()
}


def run_tool(name, arguments):
    result = TOOLS[name](**(json.loads(arguments) if isinstance(arguments, str) else arguments))
    return result if isinstance(result, str) else json.dumps(result)


def finish(answer):
    print("answer:", answer)
    Path("answer.txt").write_text(str(answer), encoding="utf-8")
