"""The hook's own forms of a tool's value."""

import dataclasses
import datetime
import decimal
import enum
import json
import uuid
from pathlib import Path

import pytest
from pydantic import BaseModel

from amph_tui.gateway.hook.amph_tui_hook.values import decode, encode, plain


class Colour(enum.Enum):
    RED = "red"


@dataclasses.dataclass(frozen=True)
class Point:
    x: int


class Order(BaseModel):
    at: Point


def again(value):
    return decode(json.loads(json.dumps(encode(value), allow_nan=False)))


@pytest.mark.parametrize(
    "value",
    [
        {"a": [1, 2.5, None, "é"], "$amph": True},
        {(1, 2): {3}, 4: frozenset()},
        [datetime.datetime(2026, 1, 2, 3, tzinfo=datetime.UTC), datetime.date(2026, 1, 2), datetime.time(3)],
        [decimal.Decimal("1.10"), uuid.UUID(int=7), Path("a/b"), b"\xff", float("inf")],
        [Colour.RED, Order(at=Point(1))],
    ],
)
def test_a_value_comes_back_with_its_types(value):
    assert repr(again(value)) == repr(value)


@pytest.mark.parametrize("error", [KeyError("k"), FileNotFoundError(2, "No such file", "a.txt")])
def test_an_error_comes_back_with_its_class_and_its_words(error):
    assert isinstance(again(error), type(error)) and str(again(error)) == str(error)


def test_nothing_that_a_journal_names_is_imported_or_called():
    for named in (["subprocess", "Popen"], ["this", "Zen"], ["os", "system"]):
        for tag in ("model", "dataclass", "enum"):
            assert decode({"$amph": tag, "class": named, "value": {"args": "true"}}) == {"args": "true"}


def test_other_objects_become_their_text():
    assert again(range(3)) == "range(0, 3)" and plain(encode(Order(at=Point(1)))) == {"at": {"x": 1}}
