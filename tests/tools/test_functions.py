import enum
import functools
import threading
from typing import Annotated

import pytest
from pydantic import BaseModel, Field

from amph_tui import FunctionToolSpec, tool
from amph_tui.tools.spec import ArgumentError


class Size(enum.Enum):
    SMALL = "small"


class Line(BaseModel):
    title: str
    count: int


def order(lines: list[Line], size: Size, json: str | None = None, rush: Annotated[int, Field(ge=0)] = 0):
    """Place an order.

    Args:
        lines: What to buy.
    """
    return lines, size, json, rush


async def test_arguments_arrive_in_the_functions_own_types():
    spec = FunctionToolSpec.from_raw(order)
    assert (spec.tool_name, spec.tool_description) == ("order", "Place an order.")
    assert spec.tool_parameters["properties"]["lines"]["description"] == "What to buy."
    assert "title" in spec.tool_parameters["$defs"]["Line"]["properties"]
    result = await spec.arun(lines=[{"title": "tea", "count": "2"}], size="small")
    assert result == ([Line(title="tea", count=2)], Size.SMALL, None, 0)


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ({"lines": []}, "size: Field required"),
        ({"lines": [], "size": "huge"}, "'small', not 'huge'"),
        ({"lines": [], "size": "small", "rush": -1}, "rush: Input should be greater"),
        ({"line": [], "size": "small"}, "Did you mean 'lines'"),
    ],
)
def test_bad_arguments_are_named(arguments, said):
    with pytest.raises(ArgumentError, match=said):
        FunctionToolSpec.from_raw(order).validate(arguments)


async def test_a_sync_tool_runs_in_a_thread_and_a_decorated_function_stays_callable():
    @tool(read_only=True, timeout=3)
    def where() -> int:
        return threading.get_ident()

    spec = FunctionToolSpec.from_raw(where)
    assert (spec.options.read_only, spec.options.timeout) == (True, 3)
    assert await spec.arun() != where()


async def test_methods_and_partials_are_tools_and_what_a_partial_binds_is_not_the_models():
    class Bank:
        async def pay(self, account: str, amount: int) -> str:
            return f"{account}:{amount}"

    held = FunctionToolSpec.from_raw(tool(needs_approval=True)(Bank().pay))
    assert held.options.needs_approval and await held.arun(account="a", amount=1) == "a:1"
    mine = FunctionToolSpec.from_raw(functools.partial(Bank().pay, account="mine"))
    assert await mine.arun(amount=2) == "mine:2"
    with pytest.raises(ArgumentError):
        await mine.arun(account="yours", amount=2)
