"""An agent loop on the standard library, which times its model calls. It takes 1 to stream, and a result's size."""

import http.client
import json
import os
import sys
import time
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

TOOL = {"type": "function", "function": {"name": "read", "parameters": {"type": "object", "properties": {}}}}


def read_stream(response: http.client.HTTPResponse, arrivals: list[float]) -> dict[str, Any]:
    text, calls = "", []
    for line in response:
        if line.startswith(b"data: {"):
            delta = json.loads(line[6:])["choices"][0]["delta"]
            if piece := delta.get("content"):
                arrivals.append(time.monotonic())
                text += piece
            for call in delta.get("tool_calls", ()):
                if "id" in call:
                    calls.append({name: value for name, value in call.items() if name != "index"})
                else:
                    calls[-1]["function"]["arguments"] += call["function"]["arguments"]
    return {"role": "assistant", "content": text, "tool_calls": calls}


def main(streams: bool, size: int) -> None:
    address = urlsplit(os.environ["OPENAI_BASE_URL"])
    connection, timed = http.client.HTTPConnection(address.netloc), []
    messages: list[dict[str, Any]] = [{"role": "user", "content": "Read the ledger."}]
    while messages[-1]["role"] != "assistant":
        body = json.dumps({"model": "gpt-5.4-mini", "messages": messages, "tools": [TOOL], "stream": streams})
        began, pieces = time.monotonic(), list[float]()
        connection.request("POST", f"{address.path}/chat/completions", body.encode(), {"Authorization": "Bearer none"})
        response = connection.getresponse()
        said = read_stream(response, pieces) if streams else json.load(response)["choices"][0]["message"]
        timed.append({"began": began, "ended": time.monotonic(), "pieces": pieces})
        result = os.urandom(size // 2).hex()
        messages += [
            said,
            *({"role": "tool", "tool_call_id": c["id"], "content": result} for c in said.get("tool_calls", ())),
        ]
    Path("calls.json").write_text(json.dumps(timed))


if __name__ == "__main__":
    main(sys.argv[1] == "1", int(sys.argv[2]))
