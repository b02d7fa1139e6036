"""The options for a wrapped program, and the `-- COMMAND...` that names one."""

from __future__ import annotations

import os
from typing import Any

import click

from amph_tui.cli.flags import stacked

tiers_option = click.option(
    "--tiers", is_flag=True, help="Mask and summarise the program's old results, and add cache marks."
)
program_options = stacked(
    tiers_option,
    click.option("--hold-replies", is_flag=True, help="Hold every reply, for a program that acts on the model's text."),
    click.option("--no-hook", is_flag=True, help="Load nothing into the program. A replay then runs its tools again."),
)
rerun_option = click.option(
    "--rerun-tools",
    is_flag=True,
    help="Agree that a wrapped program runs the tools again that have no recorded result.",
)


class TakesProgram(click.Command):
    """What follows `--` is the parameter `command`, unless it is one of this command's own arguments."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        at = args.index("--") if "--" in args else len(args)
        own, command = args[:at], args[at + 1 :]
        if not (command and self._has_an_argument(ctx, own)) or _is_data(command[0]):
            own, command = args, []
        rest = super().parse_args(ctx, own)
        ctx.params["command"] = tuple(command)
        return rest

    def collect_usage_pieces(self, ctx: click.Context) -> list[str]:
        return [*super().collect_usage_pieces(ctx), "[-- COMMAND...]"]

    def _has_an_argument(self, ctx: click.Context, args: list[str]) -> bool:
        values: dict[str, Any] = self.make_parser(ctx).parse_args(list(args))[0]
        first = next(each.name for each in self.params if isinstance(each, click.Argument))
        return isinstance(value := values.get(first or ""), str | tuple) and bool(value)


def _is_data(word: str) -> bool:
    return os.path.isfile(word) and not os.access(word, os.X_OK) and not word.endswith(".py")
