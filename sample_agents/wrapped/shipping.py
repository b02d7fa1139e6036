"""A pydantic-ai agent that ships an order. It knows nothing of amph-tui.

    pip install "pydantic-ai-slim[openai]"
    amph-tui wrap --model local --rehearse -- python shipping.py "Ship order 1042."

The firms are fictional, and orders 1041 to 1044 exist. Each dispatch is added to `dispatches.txt`.
"""

import json
import sys
from pathlib import Path

from pydantic_ai import Agent, ModelRetry

BOOKS = json.loads((Path(__file__).parents[1] / "data" / "order_desk.json").read_text(encoding="utf-8"))
INSTRUCTIONS = "You run an order desk. Look up the order, then ship it from a warehouse that has enough in stock."


def get_order(order_id: int) -> dict[str, object]:
    """Look up an order, with the stock of its item in each warehouse."""
    if (order := BOOKS["orders"].get(str(order_id))) is None:
        raise ModelRetry(f"There is no order {order_id}.")
    return {**order, "stock": BOOKS["stock"][order["item"]]}


def ship_order(order_id: int, warehouse: str) -> str:
    """Ship an order from a warehouse."""
    order = get_order(order_id)
    if BOOKS["stock"][order["item"]].get(warehouse, 0) < order["quantity"]:
        raise ModelRetry(f"{warehouse!r} cannot fill order {order_id}. Use get_order to see which warehouse can.")
    note = f"Order {order_id}: {order['quantity']} x {order['item']} from {warehouse} to {order['customer']}."
    with open("dispatches.txt", "a", encoding="utf-8") as dispatches:
        dispatches.write(note + "\n")
    return f"Shipped. {note}"


if __name__ == "__main__":
    agent = Agent("openai-chat:gpt-5.4-mini", instructions=INSTRUCTIONS, tools=[get_order, ship_order], retries=3)
    print(agent.run_sync(" ".join(sys.argv[1:]) or "Ship order 1042.").output)
