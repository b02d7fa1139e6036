"""A client for OpenAI Chat on the standard library, which starts at once. Tests add what the program does with it."""

import json
import os
import urllib.request

from shop import GOAL, INSTRUCTIONS, SCHEMAS, run_tool

OFFERED = [{"type": "function", "function": {"name": name, "parameters": each}} for name, each in SCHEMAS.items()]


def post(body, path="/chat/completions", timeout=None, variable="OPENAI_BASE_URL"):
    headers = {"Authorization": f"Bearer {os.environ['OPENAI_API_KEY']}", "anthropic-version": "2023-06-01"}
    data = body if isinstance(body, bytes) else json.dumps(body).encode()
    return urllib.request.urlopen(urllib.request.Request(os.environ[variable] + path, data, headers), timeout=timeout)


def ask(messages, timeout=None, **more):
    body = {"model": "gpt-5.4-mini", "messages": messages, **more}
    return json.load(post(body, timeout=timeout))["choices"][0]["message"]


def agent(goal=GOAL, instructions=INSTRUCTIONS, run=run_tool, history=None, **more):
    messages = history if history is not None else []
    messages += [{"role": "system", "content": instructions}] * (not messages) + [{"role": "user", "content": goal}]
    while calls := (said := ask(messages, **{"tools": OFFERED} | more)).get("tool_calls"):
        messages.append(said)
        messages += [{"role": "tool", "tool_call_id": c["id"], "content": run(**c["function"])} for c in calls]
    messages.append(said)
    return said["content"]
