"""The public surface as plain data: for each thing, a line about each of its parts.

Module paths, annotations and the names of unexported classes are left out, since they may change.
`python -m tests.released.surface` prints it in the form of `surface_0_1_0.txt`.
"""

import asyncio
import enum
import inspect
import typing

import click
from pydantic import BaseModel

import amph_tui
import amph_tui.testing
import amph_tui.toolkits

# The only imports in this package that are not public. Change them when these names move.
from amph_tui.cli.main import cli
from amph_tui.protocol.commands import AnyCommand
from amph_tui.protocol.events import event_kinds

REQUIRED = "required"
PROTOCOLS = ("__call__", "__getitem__", "__iter__", "__len__")


def shown(value):
    if isinstance(value, enum.Enum):
        return f"{type(value).__name__}.{value.name}"
    if isinstance(value, BaseModel):
        return repr(value.model_dump(exclude_defaults=True))
    if value is None or isinstance(value, str | int | float | tuple | list | dict):
        return repr(value)
    return f"a {type(value).__name__}"


def parameters(function, *, skip=0):
    parts = {}
    for position, each in enumerate(list(inspect.signature(function).parameters.values())[skip:], 1):
        default = REQUIRED if each.default is each.empty else f"default {shown(each.default)}"
        match each.kind:
            case each.VAR_POSITIONAL:
                parts["*"] = f"from position {position}"
            case each.VAR_KEYWORD:
                parts["**"] = "any keyword"
            case each.KEYWORD_ONLY:
                parts[each.name] = f"keyword only, {default}"
            case each.POSITIONAL_ONLY:
                parts[each.name] = f"position {position} only, {default}"
            case _:
                parts[each.name] = f"position {position}, {default}"
    return parts


def fields(model, prefix=""):
    """Nested records and the values of literals too. A default is that of the stored format."""
    model.model_rebuild()
    parts = {}
    for name, field in model.model_fields.items():
        default = None if field.is_required() else shown(field.get_default(call_default_factory=True))
        parts[prefix + name] = REQUIRED if default is None else f"default {default}"
        parts |= inside(field.annotation, prefix + name)
    return parts


def inside(annotation, path):
    if typing.get_origin(annotation) is typing.Literal:
        values = typing.get_args(annotation)
        return {f"{path}={value}": "choice" for value in values if len(values) > 1}
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return fields(annotation, f"{path}.")
    return {key: text for part in typing.get_args(annotation) for key, text in inside(part, path).items()}


def routine(name, function, *, skip=0):
    call = "async" if inspect.iscoroutinefunction(function) else "sync"
    yield f"{name}()", {"(call)": call} | parameters(function, skip=skip)


def members(name, kind, exported):
    if issubclass(kind, enum.Enum):
        yield name, {member.name: repr(member.value) for member in kind}
        return
    ours = [base for base in kind.__mro__ if base.__module__.partition(".")[0] == "amph_tui"]
    bases = [base for base in kind.__mro__[1:-1] if base in exported or base.__module__ == "builtins"]
    parts = {f"(is a {base.__name__})": "yes" for base in bases}
    if issubclass(kind, BaseModel):
        parts |= fields(kind)
    elif any("__init__" in vars(base) for base in ours):
        yield from routine(name, kind.__init__, skip=1)
    for member in sorted({member for base in ours for member in vars(base)} - {"model_config"}):
        if member in PROTOCOLS:
            parts[member] = "defined"
        elif not member.startswith("_") and member not in parts:
            if inspect.isroutine(value := getattr(kind, member)):
                unbound = inspect.isfunction(inspect.getattr_static(kind, member))
                yield from routine(f"{name}.{member}", value, skip=int(unbound))
            else:
                parts[member] = "property" if inspect.isdatadescriptor(value) else f"default {shown(value)}"
    yield name, parts


def exports():
    modules = (amph_tui, amph_tui.testing, amph_tui.toolkits)
    exported = [getattr(module, name) for module in modules for name in module.__all__]
    for module in modules:
        yield module.__name__, dict.fromkeys(sorted(module.__all__), "exported")
        for name in sorted(module.__all__):
            value, path = getattr(module, name), f"{module.__name__}.{name}"
            if isinstance(value, type):
                yield from members(path, value, exported)
            elif inspect.isfunction(value):
                yield from routine(path, value)
    yield from routine("the options of amph_tui.tool", typing.get_overloads(amph_tui.tool)[-1])


def objects():
    """The attributes of instances, and of the objects that the API hands out though their classes are not exported."""

    @amph_tui.tool(needs_approval=True)
    def pay(amount: int) -> str:
        return "paid"

    class Clerk(amph_tui.AmphibiousAutoma[amph_tui.CognitiveContext]):
        work = amph_tui.think_unit(amph_tui.CognitiveWorker.inline("Pay."))

        async def on_agent(self, ctx):
            await self.work

    held, spec = [], amph_tui.FunctionToolSpec.from_raw(lambda: None)
    llm = amph_tui.ScriptedLLM(lambda request: {"output": [{"tool": "pay", "tool_arguments": {"amount": 5}}]})
    agent = Clerk(llm=llm)
    asyncio.run(agent.arun(goal="Pay", tools=[pay], trace_running=True, approver=held.append))
    decision = asyncio.run(amph_tui.CognitiveWorker.inline("Pay.", llm=llm).arun(context=agent.context))
    reply, outline = llm.chat("Hello"), agent.trace.build()
    for name, found, attributes in (
        ("an ActionCall", amph_tui.ActionCall("pay"), "tool_name description worker arguments"),
        ("an AgentCall", amph_tui.AgentCall(), "goal tools skills history max_attempts worker"),
        ("a HumanCall", amph_tui.HumanCall(), "prompt timeout"),
        ("an agent", agent, "name llm context final_answer spent_tokens spent_time trace _agent_trace"),
        ("a FunctionToolSpec", spec, "tool_name tool_description tool_parameters"),
        ("request_human_tool", amph_tui.request_human_tool, "tool_name tool_description tool_parameters arun"),
        ("a Launch", amph_tui.Launch(Clerk), "agent llm toolkits keywords"),
        ("an LLM", amph_tui.LLM("openai/never-called"), "name reply_style window timeout max_tokens max_retries"),
        ("a ModelError", amph_tui.ModelError("No."), "kind retry_after"),
        ("a ScriptedLLM", llm, "requests reply_style window delay"),
        ("a request", llm.requests[0], "messages schema purpose text"),
        ("a reply", reply, "text usage calls reasoning cut_off"),
        ("a reply's usage", reply.usage, "input_tokens output_tokens cost"),
        ("a decision", decision, "step_content finish output details rehearsal reflection"),
        ("a decision's call", decision.output[0], "tool tool_arguments"),
        ("an approver's call", held[0], "tool arguments"),
        (
            "a trace's step",
            outline["steps"][0],
            "name step_content tool_calls observation structured_output output_type",
        ),
        ("an agent's think unit", agent.work, "__await__ until"),
    ):
        yield name, {attribute: "attribute" for attribute in attributes.split() if hasattr(found, attribute)}
    yield "a trace's outline", dict.fromkeys(outline, "key")
    yield from routine("an agent's think unit.until", agent.work.until)


def command_line():
    context = click.Context(cli)
    commands = {f"amph-tui {name}": cli.get_command(context, name) for name in cli.list_commands(context)}
    for name, command in {"amph-tui": cli, **commands}.items():
        parts, position = {}, 0
        for parameter in command.params:
            info = parameter.to_info_dict()
            if isinstance(parameter, click.Argument):
                position += 1
                names, kind = [f"argument {position}"], "many values" if parameter.nargs == -1 else "one value"
            else:
                names = parameter.opts + parameter.secondary_opts
                kind = "flag" if parameter.is_flag else "repeatable" if parameter.multiple else "one value"
            unset = info["default"] is None or info["default"] is False  # releases of click differ in this
            default = REQUIRED if parameter.required else "optional" if unset else f"default {shown(info['default'])}"
            parts |= dict.fromkeys(names, f"{kind}, {default}")
            parts |= {f"{names[0]}={choice}": "choice" for choice in info["type"].get("choices", ())}
        yield name, parts


def protocol():
    for command in typing.get_args(typing.get_args(AnyCommand)[0]):
        yield f"command {command.model_fields['type'].default}", fields(command)
    for name, event in sorted(event_kinds().items()):
        yield f"event {name}", fields(event)


def surface():
    return dict([*exports(), *objects(), *command_line(), *protocol()])


def to_text(things):
    return "\n".join(
        "\n".join([name, *(f"    {part}: {text}" for part, text in parts.items())]) for name, parts in things.items()
    )


def from_text(text):
    things, parts = {}, {}
    for line in text.splitlines():
        if line.startswith(" "):
            part, _, parts[part] = line.strip().partition(": ")
        elif line and not line.startswith("#"):
            parts = things[line] = {}
    return things


if __name__ == "__main__":
    print(to_text(surface()))
