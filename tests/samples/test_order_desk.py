import pytest

from amph_tui import ScriptedLLM, ToolError
from sample_agents.order_desk import BOOKS, OrderDesk, dispatch_note, find_warehouse, launch
from tests.rig import Rig

SHIP = {"tool": "ship_order", "arguments": {"order_id": 1042, "warehouse": "Leeds"}}
REPLIES = [
    {"tool": "get_order", "arguments": {"order_id": 1042}},
    {"tool": "find_warehouse", "arguments": {"item": "steel trolley"}},
    SHIP,
    {"tool": "finish", "arguments": {"answer": "Over."}},
]


async def held_at_shipping(folder):
    llm = ScriptedLLM(REPLIES, reply_style="action")
    rig = Rig(OrderDesk(llm=llm), setup={"origin": {"folder": str(folder)}}, **launch.keywords)
    held = await rig.next("approval_requested")
    assert (held.tool, held.preview.text) == ("ship_order", "Order 1042: 6 x steel trolley from Leeds to Norvik Foods.")
    return rig, held.call, llm.requests


@pytest.mark.parametrize("warehouse", ["Leeds", "Bristol"])
async def test_it_ships_as_approved_and_says_where_the_note_is(tmp_path, warehouse):
    rig, call, requests = await held_at_shipping(tmp_path)
    rig.send("approve", call=call, arguments={"order_id": 1042, "warehouse": warehouse})
    assert (await rig.end()).status == "finished"
    [note] = tmp_path.glob("dispatch-*")
    assert f"from {warehouse}" in note.read_text(encoding="utf-8") and str(note) in requests[-1].text


async def test_a_rejected_shipment_writes_nothing(tmp_path):
    rig, call, _ = await held_at_shipping(tmp_path)
    rig.send("reject", call=call)
    await rig.end()
    assert not list(tmp_path.glob("dispatch-*"))


@pytest.mark.parametrize("number", BOOKS["orders"])
def test_every_order_can_be_filled(number):
    warehouse = find_warehouse(BOOKS["orders"][number]["item"])["warehouse"]
    assert warehouse in dispatch_note(int(number), warehouse)


def test_a_warehouse_without_the_stock_is_refused_with_the_cure():
    with pytest.raises(ToolError, match="find_warehouse"):
        dispatch_note(1042, "Dundee")
