"""The options and arguments that several commands share."""

from __future__ import annotations

import dataclasses
import math
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from amph_tui.config.model_options import OptionTable
from amph_tui.config.options import LaunchError, RunOptions, parse_assignments
from amph_tui.formats.ages import parse_age
from amph_tui.models.reply_styles import REPLY_STYLES

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem

    from amph_tui.client import RunClient

F = TypeVar("F", bound=Callable[..., Any])


def open_client() -> RunClient:
    from amph_tui.client import RunClient

    try:
        return RunClient(Path.cwd())
    except FileNotFoundError:
        raise LaunchError("The current folder no longer exists.") from None


def complete_agents(ctx: click.Context, parameter: click.Parameter, typed: str) -> list[CompletionItem]:
    from click.shell_completion import CompletionItem

    from amph_tui.cli.printing import clip
    from amph_tui.formats.display import escaped
    from amph_tui.loading.catalog import list_agents

    entries = [e for e in list_agents(Path.cwd()) if e.spec.startswith(typed) and e.spec == escaped(e.spec)]
    return [CompletionItem(e.spec, help=clip(e.description, 60)) for e in entries] or [CompletionItem(typed, "file")]


def complete_runs(ctx: click.Context, parameter: click.Parameter, typed: str) -> list[CompletionItem]:
    from click.shell_completion import CompletionItem

    from amph_tui.cli.printing import clip

    try:
        runs = {run.id: clip(f"{run.status} {run.agent} {run.goal}", 60) for run in open_client().store.runs(50)}
    except LaunchError:
        return []
    return [CompletionItem(run, help=text) for run, text in ({"last": ""} | runs).items() if run.startswith(typed)]


def _breakpoints(ctx: click.Context, parameter: click.Parameter, specs: tuple[str, ...]) -> tuple[str, ...]:
    if not specs or ctx.resilient_parsing:
        return ()
    from amph_tui.protocol.controls import parse_breakpoint

    try:
        return tuple(map(parse_breakpoint, specs))
    except ValueError as error:
        raise click.BadParameter(str(error)) from None


def assignments(ctx: click.Context, parameter: click.Parameter, texts: tuple[str, ...]) -> dict[str, str]:
    try:
        return parse_assignments(texts, parameter.metavar or "")
    except ValueError as error:
        raise click.BadParameter(f"{error}.") from None


def read_age(ctx: click.Context, parameter: click.Parameter, text: str | None) -> float | None:
    try:
        return None if text is None or ctx.resilient_parsing else parse_age(text)
    except ValueError as error:
        raise click.BadParameter(str(error)) from None


def _finite(ctx: click.Context, parameter: click.Parameter, value: float | None) -> float | None:
    if value is not None and not math.isfinite(value):
        raise click.BadParameter("give an amount in dollars, such as 0.50.")
    return value


def _path(**kinds: bool) -> click.Path:
    return click.Path(exists=True, path_type=Path, **kinds)


class _TopStep(click.IntRange):
    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if nested := re.fullmatch(r"(\d+)(\.\d+)+", str(value)):
            self.fail(f"{value} is under step {nested[1]} of the top agent. Give {nested[1]}.", param, ctx)
        return super().convert(value, param, ctx)


_COUNT = click.IntRange(min=0)
_RUN_OPTIONS: dict[str, Callable[[Any], Any]] = {
    "model": click.option("--model", metavar="NAME", help="A litellm name, such as openai/NAME, or `local`."),
    "base_url": click.option("--base-url", metavar="URL", help="An OpenAI-compatible server. Its key is API_KEY."),
    "model_options": click.option(
        "--model-option",
        "model_options",
        metavar="KEY=VALUE",
        multiple=True,
        help="A keyword of LLM, such as temperature=0.2, reasoning_effort=high or timeout=300. Repeatable.",
    ),
    "reply_style": click.option(
        "--reply-style",
        type=click.Choice(REPLY_STYLES),
        help="`native` uses the model's own tool calls, `decision` asks for JSON, and `action` suits small models.",
    ),
    "rehearse": click.option("--rehearse", is_flag=True, help="Hold every call that is not read-only."),
    "paused": click.option("--paused", is_flag=True, help="Start paused."),
    "yes": click.option("--yes", "-y", is_flag=True, help="Hold no call, and agree to a model's download."),
    "breakpoints": click.option(
        "--break",
        "breakpoints",
        metavar="SPEC",
        multiple=True,
        callback=_breakpoints,
        help="Pause at tool:GLOB, error, phase, disclose, cycle:N, field:GLOB, repeat or attempts.",
    ),
    "skills": click.option("--skills", metavar="DIR", multiple=True, type=_path(), help="Add the skills in a folder."),
    "mcp": click.option(
        "--mcp", metavar="FILE", multiple=True, type=_path(dir_okay=False), help="Add the servers in an MCP file."
    ),
    "workspace": click.option(
        "--workspace", metavar="DIR", type=_path(file_okay=False), help="For the file and shell tools. Default: here."
    ),
    "no_checkpoints": click.option(
        "--no-checkpoints", is_flag=True, help="Keep no copies of files, so none can be put back."
    ),
    "max_steps": click.option("--max-steps", metavar="N", type=_COUNT, help="A budget of steps."),
    "max_tokens": click.option("--max-tokens", metavar="N", type=_COUNT, help="A budget of tokens."),
    "max_cost": click.option(
        "--max-cost", metavar="DOLLARS", type=click.FloatRange(min=0), callback=_finite, help="A budget of cost."
    ),
}
_VIEW_OPTIONS: dict[str, Callable[[Any], Any]] = {
    "theme": click.option("--theme", metavar="NAME", help="The console's colours."),
    "headless": click.option("--headless", is_flag=True, help="Readable lines, and no screen."),
    "as_json": click.option("--json", "as_json", is_flag=True, help="Events out and commands in, as JSON Lines."),
}
detach_option = click.option("--detach", is_flag=True, help="Go on in the background, and print the run's id.")
image_option = click.option(
    "--image",
    "images",
    metavar="FILE",
    multiple=True,
    type=_path(dir_okay=False),
    help="Show a PNG, JPEG, GIF or WebP image with the goal. Repeatable.",
)
at_option = click.option("--at", metavar="N", type=_TopStep(min=0), required=True, help="The first step to take anew.")
set_option = click.option(
    "--set",
    "typed_fields",
    metavar="FIELD=VALUE",
    multiple=True,
    callback=assignments,
    help="Fill a field of the agent's context. A list or an object is JSON. Repeatable.",
)
agent_option = click.option(
    "--agent", metavar="AGENT", shell_complete=complete_agents, help="Load this, and not the file that the run names."
)


def stacked(*options: Callable[[Any], Any]) -> Callable[[F], F]:
    def decorate(command: F) -> F:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def some_options(*names: str) -> Callable[[F], F]:
    return stacked(*((_RUN_OPTIONS | _VIEW_OPTIONS)[name] for name in names))


def run_options(command: F) -> F:
    return some_options(*_RUN_OPTIONS)(command)


def view_options(command: F) -> F:
    return some_options(*_VIEW_OPTIONS)(command)


def to_options(**flags: Any) -> RunOptions:
    """Takes the flags that are fields of `RunOptions`, and ignores the others."""
    from amph_tui.config.option_reading import parse_flags, take_address

    given = {field.name: flags[field.name] for field in dataclasses.fields(RunOptions) if field.name in flags}
    options = RunOptions(**given)
    try:
        model_options = parse_flags(flags.get("model_options", ()))
        options.base_url = take_address(model_options, options.base_url)
    except ValueError as error:
        raise click.BadParameter(f"{error}.", param_hint="'--model-option'") from None
    table = OptionTable(model_options, (options.model or "").strip() or None, options.base_url)
    options.model_options = (table,) if model_options else ()
    options.rehearse = options.rehearse or None
    options.skills = tuple(Path(os.path.abspath(path)) for path in options.skills)
    options.images = tuple(Path(os.path.abspath(path)) for path in options.images)
    options.mcp = tuple(Path(os.path.abspath(path)) for path in options.mcp)
    options.workspace = options.workspace and Path(os.path.abspath(options.workspace))
    options.goal = options.typed_fields.pop("goal", options.goal)
    if options.goal:  # bytes that are not UTF-8 arrive as surrogates, which cannot be stored
        options.goal = options.goal.encode(errors="backslashreplace").decode()
    return options
