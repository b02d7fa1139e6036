"""The commands that read stored runs."""

from __future__ import annotations

import sys
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from amph_tui.cli.flags import agent_option, complete_runs, open_client, some_options, view_options
from amph_tui.cli.printing import print_error, print_notice, print_output
from amph_tui.cli.program_flags import TakesProgram, rerun_option
from amph_tui.config.options import LaunchError, RunOptions
from amph_tui.protocol.stored_names import EVAL
from amph_tui.sessions.storage import translate_store_errors

if TYPE_CHECKING:
    from amph_tui.client import RunClient

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


@click.command("open")
@click.argument("run", shell_complete=complete_runs)
@view_options
def open_run(run: str, **flags: Any) -> None:
    """Inspect RUN without its code or its model, or attach to it if it is live. An eval opens as its report."""
    from amph_tui.cli import screen
    from amph_tui.cli.following import follow
    from amph_tui.cli.running import mode_of

    client, mode = open_client(), mode_of(flags)
    with translate_store_errors():
        is_eval = run.startswith(EVAL) and not client.store.has(run)
    if is_eval:
        return _open_eval(client, run, mode, flags["theme"])
    run = client.info(run).id
    with translate_store_errors():
        if mode is None:
            sys.exit(screen.show(client, lambda: client.open(run), theme=flags["theme"]))
        sys.exit(follow(client, lambda: client.open(run), mode))


def _open_eval(client: RunClient, name: str, mode: str | None, theme: str | None) -> None:
    from amph_tui.cli import screen
    from amph_tui.cli.evaluating import evaluate
    from amph_tui.fleet.jobs import Jobs

    with translate_store_errors():
        name = Jobs(client.store).batch(name, "eval").id
    if mode is not None:
        evaluate.main(["--show", name, *["--json"] * (mode == "json")], "amph-tui eval")
    from amph_tui.console.messages import ShowEval

    sys.exit(screen.show(client, theme=theme, over_launcher=lambda app: app.post_message(ShowEval(name))))


@click.command()
@click.argument("first", metavar="RUN", shell_complete=complete_runs)
@click.argument("second", metavar="RUN", shell_complete=complete_runs)
@some_options("theme", "headless")
def diff(first: str, second: str, theme: str | None, headless: bool) -> None:
    """Show where two runs part, then their calls, answers, tokens and cost. On a terminal, side by side."""
    from amph_tui.cli import screen

    client = open_client()
    first, second = client.info(first).id, client.info(second).id
    if screen.is_available() and not headless:
        from amph_tui.console.runs.actions import show_diff

        sys.exit(screen.show(client, theme=theme, over_launcher=lambda app: show_diff(app, first, second, alone=True)))
    from amph_tui.journal.compare import compare, describe

    with translate_store_errors():
        print_output(describe(compare(client.store.events(first), client.store.events(second))))


@click.command()
@click.argument("run", shell_complete=complete_runs)
@click.option(
    "--format",
    "form",
    type=click.Choice(["jsonl", "md", "html"]),
    default="jsonl",
    help="Complete, or to read as Markdown or as one web page.",
)
def export(run: str, form: str) -> None:
    """Write RUN to standard output. `import` and `check` read the default, JSON Lines."""
    from amph_tui.journal.transfer import export_as

    store = open_client().store
    with translate_store_errors():
        events = store.events(store.resolve(run))
    output = sys.stdout.buffer
    output.writelines(export_as(form, events))
    output.flush()


@click.command("import")
@click.argument("file", type=click.Path(exists=True, dir_okay=False, allow_dash=True))
def import_file(file: str) -> None:
    """Take an exported run into the store, and print its id. Nothing in FILE, or named in it, is run."""
    from amph_tui.journal.transfer import import_run, parse_export, read_export

    with translate_store_errors():
        is_piped = file == "-"
        found = parse_export(sys.stdin.buffer.read(), "standard input") if is_piped else read_export(Path(file))
        imported = import_run(open_client().store, found)
    for warning in imported.warnings:
        print_notice(f"Warning: {warning}")
    print_output(imported.run)


@click.command(cls=TakesProgram)
@click.argument("files", metavar="FILE...", nargs=-1, required=True, type=_FILE)
@agent_option
@rerun_option
@click.option("--yes", "-y", is_flag=True, help="The same as --rerun-tools.")
def check(files: tuple[Path, ...], agent: str | None, command: tuple[str, ...], rerun_tools: bool, yes: bool) -> None:
    """Replay exported runs against today's agent code, with no model and no tool running.

    Exits 1 with a diff at the first request that changed. For a run of a wrapped program, give its command. You are
    asked first if any of its tools would run.
    """
    from amph_tui.cli.consent import with_consent
    from amph_tui.sessions import checking, terminal

    status, agreed = 0, set[str]()
    options = RunOptions(agent=agent, command=command, rerun_tools=rerun_tools or yes)
    with terminal.redirected() as streams:
        report = partial(print_notice, stream=streams.errors)
        for file in files:
            try:
                end = with_consent(partial(checking.check, file, agent, Path.cwd(), report, options, agreed), streams)
            except LaunchError as error:
                print_error(error, streams.errors)
                status = 2
                continue
            if end.status == "finished":
                print_output(f"ok       {file}", streams.output)
            else:
                print_output(f"changed  {file}\n{end.reason}\n{end.detail}".rstrip(), streams.output)
                status = max(status, 1)
    sys.exit(status)
