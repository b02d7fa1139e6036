"""A server that starts at once, and does what the JSON file that it is given says.

`tools` maps names to schemas. A call gets its entry in `results`, or else an echo. A call to a tool in `changes`
replaces `tools`, and the notice of that follows the result. With `persists`, the change outlasts the process.
"""

import json
import os
import sys
from pathlib import Path


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def answer(script, method, params):
    if method == "initialize":
        about = {"protocolVersion": "2025-06-18", "serverInfo": {"name": "scripted", "version": "1"}}
        return about | {"capabilities": {"tools": {"listChanged": True}}, "instructions": script.get("instructions")}
    if method == "tools/list":
        return {"tools": [{"name": name, "inputSchema": schema} for name, schema in script["tools"].items()]}
    echo = {"tool": params["name"], "arguments": params.get("arguments")}
    if "shows" in script:
        echo = {"args": sys.argv[2:], "cwd": os.getcwd(), "env": {name: os.getenv(name) for name in script["shows"]}}
    return script.get("results", {}).get(params["name"]) or {"content": [{"type": "text", "text": json.dumps(echo)}]}


def serve(file):
    script = json.loads(file.read_bytes())
    for asked in map(json.loads, sys.stdin):
        if asked.get("method") not in ("initialize", "tools/list", "tools/call"):
            if "id" in asked:
                send(id=asked["id"], error={"code": -32601, "message": "no"})
            continue
        send(id=asked["id"], result=answer(script, asked["method"], asked.get("params")))
        if asked["method"] == "tools/call" and asked["params"]["name"] in script.get("changes", ()):
            script["tools"] = script["changes"][asked["params"]["name"]]
            if script.get("persists"):
                file.write_text(json.dumps(script), encoding="utf-8")
            send(method="notifications/tools/list_changed")


def entry(folder, **script):
    """The settings that start this server with that script."""
    (file := folder / "script.json").write_text(json.dumps(script), encoding="utf-8")
    return {"command": sys.executable, "args": [__file__, str(file)]}


if __name__ == "__main__":
    serve(Path(sys.argv[1]))
