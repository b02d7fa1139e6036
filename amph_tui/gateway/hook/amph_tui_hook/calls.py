"""Asking the gateway about a tool call, and telling it how the call ended."""

from __future__ import annotations

import http.client
import json
import os
from collections.abc import Callable
from typing import Any
from urllib.parse import urlsplit

from .values import decode, encode, plain

_HOOK = urlsplit(os.environ["AMPH_HOOK_URL"])
GATEWAY = f"http://{_HOOK.netloc}/"


def tell(kind: str, **message: Any) -> Any:
    """If the gateway is gone this raises, so that no tool runs unrecorded."""
    connection = http.client.HTTPConnection(_HOOK.netloc)
    try:
        connection.request("POST", f"{_HOOK.path}/{kind}", json.dumps(message).encode())
        response = connection.getresponse()
        return json.load(response) if response.status == 200 else {}
    finally:
        connection.close()


def tell_no_tool_ran(framework: str, call: str, answer: str | None = None, failed: bool = False) -> None:
    hooked = {"framework": framework, "outcome": "no_tool", "is_final": answer is not None}
    tell("end", call=call, hooked=hooked, result=answer, failed=failed)


def tell_output_function_ran(framework: str, call: str, answer: str) -> None:
    tell("end", call=call, hooked={"framework": framework, "outcome": "runs_again", "is_final": True}, result=answer)


class Call:
    """Use it around the tool, unless `is_recorded`."""

    def __init__(self, framework: str, call: str | None, tool: str, arguments: Any = None) -> None:
        self._framework = framework
        self._answer = tell(
            "start", framework=framework, call=call, tool=tool, arguments=None if call else plain(encode(arguments))
        )
        self.is_recorded = "returned" in self._answer or "raised" in self._answer
        self.came_before_the_tool: Callable[[BaseException], bool] = lambda error: False

    def recorded(self) -> Any:
        if "raised" in self._answer:
            raise decode(self._answer["raised"])
        return decode(self._answer["returned"])

    def returned(self, value: Any, shown: Any, failed: bool = False) -> Any:
        """`shown` is the part of the value that the model gets."""
        if "call" in self._answer:
            form, result = encode(value), plain(encode(shown))
            hooked = {"framework": self._framework, "form": None if form == result and not failed else form}
            tell("end", call=self._answer["call"], hooked=hooked, result=result, failed=failed)
        return value

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if "call" not in self._answer or not isinstance(error, Exception):
            return
        if self.came_before_the_tool(error):
            tell_no_tool_ran(self._framework, self._answer["call"], failed=True)
        else:
            hooked = {"framework": self._framework, "outcome": "raised", "form": encode(error)}
            tell("end", call=self._answer["call"], hooked=hooked, failed=True)
