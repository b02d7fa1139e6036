"""The commands that read stored runs."""

from __future__ import annotations

import sys
import time
from pathlib import Path
from typing import Any

import click

from amph_tui.cli.flags import agent_option, complete_runs, open_client, some_options, view_options
from amph_tui.cli.printing import json_line, print_error, print_notice, print_output, table
from amph_tui.config.options import LaunchError
from amph_tui.formats.attachments import as_typed
from amph_tui.sessions.storage import translate_store_errors

_JSON_FIELDS = (
    "id",
    "agent",
    "goal",
    "model",
    "status",
    "answer",
    "steps",
    "tokens",
    "cost",
    "started",
    "updated",
    "parent",
)
_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


@click.command()
@click.option("--json", "as_json", is_flag=True, help="One JSON array.")
@click.option("--limit", "-n", metavar="N", type=click.IntRange(min=1), help="Only the newest N.")
def runs(as_json: bool, limit: int | None) -> None:
    """List runs, newest first."""
    with translate_store_errors():
        found = open_client().store.runs(limit)
    if as_json:
        import json

        rows = [{name: getattr(run, name) for name in (*_JSON_FIELDS, "owner")} for run in found]
        click.echo(json_line(json.dumps(rows, ensure_ascii=False)), nl=False)
    elif found:
        headings = ("RUN", "STARTED", "STATUS", "AGENT", "STEPS", "TOKENS", "COST", "GOAL")
        lines = [
            (r.id, _when(r.started), r.status, r.agent, f"{r.steps:,}", f"{r.tokens:,}", r.cost_text, as_typed(r.goal))
            for r in found
        ]
        print_output(table(headings, lines, right=("STEPS", "TOKENS", "COST")))
    else:
        print_notice("There are no runs yet. Try: amph-tui tour")


@click.command("open")
@click.argument("run", shell_complete=complete_runs)
@view_options
def open_run(run: str, **flags: Any) -> None:
    """Inspect RUN without its code or its model, or attach to it if it is live."""
    from amph_tui.cli import screen
    from amph_tui.cli.following import follow
    from amph_tui.cli.running import mode_of

    client, mode = open_client(), mode_of(flags)
    run = client.info(run).id
    with translate_store_errors():
        if mode is None:
            sys.exit(screen.show(client, lambda: client.open(run), theme=flags["theme"]))
        sys.exit(follow(client, lambda: client.open(run), mode))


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
@click.option("--format", "form", type=click.Choice(["jsonl", "md"]), default="jsonl", help="Complete, or to read.")
def export(run: str, form: str) -> None:
    """Write RUN to standard output. `import` and `check` read the default, JSON Lines."""
    from amph_tui.journal.transfer import export_jsonl, export_markdown

    store = open_client().store
    with translate_store_errors():
        events = store.events(store.resolve(run))
    output = sys.stdout.buffer
    for line in export_jsonl(events) if form == "jsonl" else [export_markdown(events).rstrip("\n")]:
        output.write(line.encode(errors="backslashreplace") + b"\n")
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


@click.command()
@click.argument("files", metavar="FILE...", nargs=-1, required=True, type=_FILE)
@agent_option
def check(files: tuple[Path, ...], agent: str | None) -> None:
    """Replay exported runs against today's agent code, with no model and no tool running.

    Exits 1 with a diff at the first request that changed.
    """
    from amph_tui.sessions import checking, terminal

    status = 0
    with terminal.redirected() as streams:
        for file in files:
            try:
                end = checking.check(file, agent, Path.cwd(), lambda text: print_notice(text, streams.errors))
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


def _when(seconds: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(seconds))
