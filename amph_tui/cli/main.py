"""The `amph-tui` command. A subcommand's module is imported only when it is used, so that `--help` is instant."""

from __future__ import annotations

import gc
import importlib
import os
import sys
from typing import Any

import click

COMMANDS = {
    "Run an agent": {
        "tour": ("running", "See every pane at work, with scripted replies and no key."),
        "run": ("running", "Run an agent: a sample's name, file.py[:name] or file.toml."),
        "wrap": ("running", "Watch and gate your own program: wrap -- python agent.py"),
        "resume": ("running", "Go on with a run from where it stopped."),
        "fork": ("running", "Keep a run's first steps, and go on as a new run."),
        "restore": ("restore", "Put a run's files back as they were before a step."),
        "batch": ("batch", "Queue one run for each goal in a file."),
        "worker": ("worker", "Work on queued runs."),
    },
    "Make it better": {
        "eval": ("evaluating", "Run and score cases, and compare with a baseline."),
        "experiment": ("evaluating", "Test an edit on forks of a run, from any step."),
        "case": ("evaluating", "Save a run as a case."),
    },
    "Look at runs": {
        "runs": ("run_list", "List runs, newest first, or total their cost."),
        "open": ("stored_runs", "Inspect a stored run or an eval, or attach to a live run."),
        "diff": ("stored_runs", "Compare two runs."),
        "export": ("stored_runs", "Write a run to standard output."),
        "import": ("stored_runs", "Take an exported run into the store."),
        "check": ("stored_runs", "Replay exported runs against today's agent code."),
        "delete": ("delete", "Remove runs by name, age or batch, and free their space."),
    },
    "Set up": {
        "new": ("scaffold", "Write a working agent to start from."),
        "doctor": ("doctor", "Check settings, model, MCP servers and skills."),
        "trust": ("trust", "Let this folder's files start servers and set the model."),
        "completion": ("completion", "Print the script that completes commands in a shell."),
    },
}
_MODULES = {name: module for group in COMMANDS.values() for name, (module, _) in group.items()}


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _MODULES:
            return None
        members = vars(importlib.import_module(f"amph_tui.cli.{_MODULES[cmd_name]}")).values()
        return next(member for member in members if isinstance(member, click.Command) and member.name == cmd_name)

    def resolve_command(self, ctx: click.Context, args: list[str]) -> Any:
        if args[0] not in _MODULES and not args[0].startswith("-") and not ctx.resilient_parsing:
            import difflib

            close = difflib.get_close_matches(args[0], _MODULES, n=1)
            hint = f"Did you mean {close[0]!r}?" if close else f"To run an agent: amph-tui run {args[0]!r}"
            ctx.fail(f"No such command {args[0]!r}. {hint}")
        return super().resolve_command(ctx, args)

    def shell_complete(self, ctx: click.Context, incomplete: str) -> Any:
        from click.shell_completion import CompletionItem

        texts = {name: text for group in COMMANDS.values() for name, (_, text) in group.items()}
        names = [CompletionItem(name, help=text) for name, text in texts.items() if name.startswith(incomplete)]
        return names + click.Command.shell_complete(self, ctx, incomplete)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for heading, group in COMMANDS.items():
            with formatter.section(heading):
                formatter.write_dl([(name.ljust(10), text) for name, (_, text) in group.items()])

    def invoke(self, ctx: click.Context) -> Any:
        from amph_tui.cli.printing import print_error
        from amph_tui.config.options import LaunchError

        try:
            return super().invoke(ctx)
        except LaunchError as error:
            print_error(error)
            ctx.exit(2)
        except BrokenPipeError:  # click ends quietly on a closed pipe.
            raise
        except OSError as error:  # For example, the output is redirected to a full disk.
            where = f"{error.filename}: " if error.filename else ""
            print_error(LaunchError(f"{where}{error.strerror or error}."))
            _drop_unwritten_output()
            ctx.exit(1)
        except KeyboardInterrupt:
            ctx.exit(130)


@click.group(cls=_LazyGroup, invoke_without_command=True, context_settings={"help_option_names": ["-h", "--help"]})
@click.option("--theme", metavar="NAME", help="The launcher's colours.")
@click.option(
    "--model-option", "model_options", metavar="KEY=VALUE", multiple=True, help="For the run that the launcher starts."
)
@click.version_option(None, "--version", package_name="amph-tui", message="amph-tui %(version)s")
@click.pass_context
def cli(ctx: click.Context, theme: str | None, model_options: tuple[str, ...]) -> None:
    """Watch an LLM agent live, pause it to edit its context, and approve its tool calls.

    With no command, opens the launcher. RUN is an id, a unique prefix of one, or `last`.
    """
    if ctx.invoked_subcommand and model_options:
        ctx.fail(f"Put --model-option after {ctx.invoked_subcommand}.")
    if ctx.invoked_subcommand is None:
        from amph_tui.cli import screen
        from amph_tui.cli.flags import open_client, to_options

        options = to_options(model_options=model_options)
        if not screen.is_available():
            ctx.fail("The launcher needs a terminal. Without one, use: amph-tui run AGENT --headless")
        ctx.exit(screen.show(open_client(), theme=theme, options=options))


def main() -> None:
    # At the default of 700, garbage collection during imports takes a tenth of the start-up time.
    gc.set_threshold(10_000)
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="backslashreplace")
    try:
        cli.main(prog_name="amph-tui", complete_var="_AMPH_TUI_COMPLETE", windows_expand_args=False)
    except SystemExit as leaving:
        if leaving.code and "amph_tui.sessions.local_run" in sys.modules:
            _exit_despite_threads(leaving.code if isinstance(leaving.code, int) else 1)
        raise


def _drop_unwritten_output() -> None:
    """Otherwise Python would retry the write at exit, print an error, and change the exit status."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _exit_despite_threads(status: int) -> None:
    """Force the exit after a second. Python waits for threads, and an interrupted tool may still be blocked in one."""
    import atexit
    import threading

    threads_ended = threading.Event()

    def leave() -> None:
        if not threads_ended.wait(1):
            atexit._run_exitfuncs()
            os._exit(status)

    atexit.register(threads_ended.set)
    threading.Thread(target=leave, daemon=True).start()
