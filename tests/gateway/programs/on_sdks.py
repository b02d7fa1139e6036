"""A loop of its own on the openai or the anthropic SDK. Its arguments are the protocol, and `stream` or not."""

import sys

from shop import GOAL, INSTRUCTIONS, SCHEMAS, finish, run_tool

protocol, streams = sys.argv[1], "stream" in sys.argv


def ask(api, final, **request):
    if not streams:
        return api.create(**request)
    with api.stream(**request) as stream:
        return getattr(stream, final)()


def chat():
    from openai import OpenAI

    api = OpenAI().chat.completions
    tools = [{"type": "function", "function": {"name": name, "parameters": each}} for name, each in SCHEMAS.items()]
    messages = [{"role": "system", "content": INSTRUCTIONS}, {"role": "user", "content": GOAL}]
    while True:
        said = ask(api, "get_final_completion", model="gpt-5.4-mini", messages=messages, tools=tools).choices[0].message
        if not said.tool_calls:
            return said.content
        calls = [
            {"id": c.id, "type": "function", "function": {"name": c.function.name, "arguments": c.function.arguments}}
            for c in said.tool_calls
        ]
        messages.append({"role": "assistant", "content": said.content, "tool_calls": calls})
        messages += [{"role": "tool", "tool_call_id": c["id"], "content": run_tool(**c["function"])} for c in calls]


def responses():
    from openai import OpenAI

    api = OpenAI().responses
    tools = [{"type": "function", "name": name, "parameters": each, "strict": False} for name, each in SCHEMAS.items()]
    news = {"input": GOAL}
    while True:
        reply = ask(api, "get_final_response", model="gpt-5.6", instructions=INSTRUCTIONS, tools=tools, **news)
        if not (calls := [item for item in reply.output if item.type == "function_call"]):
            return reply.output_text
        results = [
            {"type": "function_call_output", "call_id": c.call_id, "output": run_tool(c.name, c.arguments)}
            for c in calls
        ]
        news = {"input": results, "previous_response_id": reply.id}


def messages():
    from anthropic import Anthropic

    api, history = Anthropic().messages, [{"role": "user", "content": GOAL}]
    tools = [{"name": name, "input_schema": each} for name, each in SCHEMAS.items()]
    settings = {"model": "claude-sonnet-5-5", "max_tokens": 1000, "system": INSTRUCTIONS, "tools": tools}
    while True:
        reply = ask(api, "get_final_message", messages=history, **settings)
        if not (calls := [block for block in reply.content if block.type == "tool_use"]):
            return "".join(block.text for block in reply.content if block.type == "text")
        results = [{"type": "tool_result", "tool_use_id": c.id, "content": run_tool(c.name, c.input)} for c in calls]
        history += [{"role": "assistant", "content": reply.content}, {"role": "user", "content": results}]


finish({"chat": chat, "responses": responses, "messages": messages}[protocol]())
