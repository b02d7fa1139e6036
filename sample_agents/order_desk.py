"""Ships an order: two lookups, then one action that waits for your approval.

The firms are fictional. Orders 1041 to 1044 exist, so pause the run and edit its goal to ship another one.
A dispatch note is written to the run's own folder, and the tool's result says where.
"""

import json
from pathlib import Path

from amph_tui import (
    AmphibiousAutoma,
    CognitiveContext,
    CognitiveWorker,
    Launch,
    ToolError,
    run_folder,
    think_unit,
    tool,
)

BOOKS = json.loads((Path(__file__).parent / "data" / "order_desk.json").read_text(encoding="utf-8"))


@tool(read_only=True)
def get_order(order_id: int) -> dict[str, str | int]:
    """Look up an order's customer, item and quantity."""
    if str(order_id) not in BOOKS["orders"]:
        raise ToolError(f"There is no order {order_id}.")
    return dict(BOOKS["orders"][str(order_id)])


@tool(read_only=True)
def find_warehouse(item: str) -> dict[str, str | int]:
    """Find the warehouse that has the most of an item."""
    stock = BOOKS["stock"].get(item.strip().lower())
    if stock is None:
        raise ToolError(f"There is no item {item!r}. Use get_order to find an order's item.")
    warehouse = max(stock, key=stock.get)
    return {"warehouse": warehouse, "in_stock": stock[warehouse]}


def dispatch_note(order_id: int, warehouse: str) -> str:
    order = get_order(order_id)
    if BOOKS["stock"][order["item"]].get(warehouse, 0) < order["quantity"]:
        raise ToolError(f"{warehouse!r} cannot fill order {order_id}. Use find_warehouse to find one that can.")
    return f"Order {order_id}: {order['quantity']} x {order['item']} from {warehouse} to {order['customer']}."


@tool(needs_approval=True, preview=dispatch_note)
def ship_order(order_id: int, warehouse: str) -> str:
    """Ship an order from a warehouse."""
    note, file = dispatch_note(order_id, warehouse), run_folder() / f"dispatch-{order_id}.txt"
    if file.exists():
        raise ToolError(f"Order {order_id} has already been shipped.")
    file.write_text(note + "\n", encoding="utf-8")
    return f"Shipped. {note} The note is in {file}"


class OrderDesk(AmphibiousAutoma[CognitiveContext]):
    clerk = think_unit(
        CognitiveWorker.inline(
            "You run an order desk. Look up the order, find the warehouse for its item, then ship it."
        ),
        max_attempts=10,
    )

    async def on_agent(self, ctx: CognitiveContext) -> None:
        await self.clerk


launch = Launch(OrderDesk, goal="Ship order 1042.", tools=[get_order, find_warehouse, ship_order])
