"""The commands `run`, `wrap`, `tour`, `resume` and `fork`."""

from __future__ import annotations

import shlex
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import click

from amph_tui.cli import consent, screen
from amph_tui.cli.flags import (
    agent_option,
    at_option,
    complete_agents,
    complete_runs,
    detach_option,
    image_option,
    open_client,
    run_options,
    set_option,
    some_options,
    to_options,
    view_options,
)
from amph_tui.cli.printing import json_line, print_notice, print_output
from amph_tui.cli.program_flags import TakesProgram, program_options, rerun_option
from amph_tui.config.options import LaunchError, RunOptions

if TYPE_CHECKING:
    from amph_tui.cli.following import Mode
    from amph_tui.client import Link, RunClient

NOT_UNDONE = "A fork does not undo what tools did: files that they wrote and requests that they sent stay as they are."
ONLY_FILES = "Only files are put back. Whatever else tools did, such as requests that they sent, stays as it is."


@click.command(context_settings={"allow_extra_args": True})
@click.argument("agent", shell_complete=complete_agents)
@click.argument("goal", required=False)
@set_option
@image_option
@run_options
@view_options
@detach_option
def run(**flags: Any) -> None:
    """Run AGENT: a sample's name, file.py, file.py:name or file.toml. GOAL replaces the agent's own."""
    from amph_tui.loading.catalog import converses
    from amph_tui.loading.sources import find_agent

    if more := click.get_current_context().args:
        raise click.UsageError(f"Put the goal in quotes: {shlex.quote(' '.join([flags['goal'], *more]))}")
    client, options, mode = open_client(), to_options(**flags), mode_of(flags)
    source = find_agent(flags["agent"], client.project)
    options.conversation = mode is None and not (options.goal or "").strip() and converses(source.path)
    _exit_with(start_and_follow(client, lambda: client.start(options), options, mode, flags))


@click.command(context_settings={"allow_interspersed_args": False})
@click.argument("command", metavar="-- COMMAND...", nargs=-1, type=click.UNPROCESSED)
@program_options
@run_options
@view_options
@detach_option
def wrap(**flags: Any) -> None:
    """Run a program that has its own agent, through a gateway that records and gates its model calls.

    For example: amph-tui wrap --rehearse -- python agent.py
    """
    if not flags["command"]:
        raise click.UsageError("Give the program's command, as in: amph-tui wrap -- python agent.py")
    client, options, mode = open_client(), to_options(**flags), mode_of(flags)
    _exit_with(start_and_follow(client, lambda: client.start(options), options, mode, flags))


@click.command()
@some_options("rehearse", "paused", "yes", "breakpoints")
@view_options
def tour(**flags: Any) -> None:
    """See every pane at work: a sample on the real engine, with scripted replies. No key, and no download."""
    client, options = open_client(), to_options(agent="tour", **flags)
    _exit_with(start_and_follow(client, lambda: client.tour(options), options, mode_of(flags), flags))


@click.command(cls=TakesProgram)
@click.argument("run", shell_complete=complete_runs)
@click.option("--follow-up", metavar="GOAL", help="Once it has finished, go on to this goal in the same context.")
@click.option("--accept-changes", is_flag=True, help="Go on although the code now words its requests differently.")
@click.option("--keep-results", is_flag=True, help="Go on although the data, or the arguments of once, now differ.")
@agent_option
@rerun_option
@program_options
@run_options
@view_options
@detach_option
def resume(run: str, follow_up: str | None, **flags: Any) -> None:
    """Go on with RUN from where it stopped. No finished model call or tool call is made again."""
    client, options, mode = open_client(), to_options(**flags), mode_of(flags)
    run = _announce(client, run, options)
    _exit_with(start_and_follow(client, lambda: client.resume(run, options, follow_up), options, mode, flags))


@click.command(cls=TakesProgram, epilog=f"{NOT_UNDONE} --restore-files puts the files back.")
@click.argument("run", shell_complete=complete_runs)
@at_option
@click.option("--skip-finished", is_flag=True, help="Give a call that RUN made after step N its recorded result.")
@click.option("--restore-files", is_flag=True, help="First put the files back as they were before step N.")
@agent_option
@rerun_option
@program_options
@run_options
@view_options
@detach_option
def fork(run: str, at: int, **flags: Any) -> None:
    """Keep steps 0 to N-1 of RUN, and go on as a new run. The console and --json pause there."""
    client, options, mode = open_client(), to_options(**flags), mode_of(flags)
    run = _announce(client, run, options)
    options.paused |= mode in (None, "json")
    print_notice(ONLY_FILES if options.restore_files else NOT_UNDONE)
    if options.restore_files and not options.skip_finished:
        from amph_tui.cli.restore import agree_to, idle_rewinder

        if agree_to(idle_rewinder(client, run).before_step(at), yes=options.yes, was_asked_for=True):
            print_notice(f"To undo that: amph-tui restore {run} --undo")
    if ran := _tools_run_since(client, run, at):
        again = "and run again only with other arguments" if options.skip_finished else "and may run again"
        print_notice(f"These ran from step {at} on, {again}: {ran}")
    _exit_with(start_and_follow(client, lambda: client.fork(run, at, options), options, mode, flags))


def mode_of(flags: dict[str, Any]) -> Mode | None:
    """Return the output mode, or None for the console."""
    if flags.get("headless") and flags.get("as_json"):
        raise click.UsageError("Choose one of --headless and --json.")
    if flags.get("detach"):
        return "detach"
    if flags.get("as_json"):
        return "json"
    return "headless" if flags.get("headless") or not screen.is_available() else None


def start_and_follow(
    client: RunClient, start: Callable[[], Link], options: RunOptions, mode: Mode | None, flags: dict[str, Any]
) -> int:
    """Start a run, and show it in the console or print its events. Returns the exit status."""
    consent.ask_before_start(
        client, options, downloads=False
    )  # A download is asked about later, once the agent's file shows that it is needed.
    if mode is None:
        # The console starts other runs with these, and what was said of this program does not hold for those.
        lasting = replace(options, command=(), tiers=False, hold_replies=False, no_hook=False, rerun_tools=False)
        return screen.show(
            client, start, theme=flags.get("theme"), options=lasting, leave_answer=not flags.get("watch")
        )
    from amph_tui.cli.following import follow

    options.pause_on_budget = False
    if mode != "detach":
        return follow(client, start, mode)
    wanted_paused, options.paused, options.hands_over = options.paused, True, True
    options.checks_price = options.max_cost is not None
    status = follow(client, start, mode)
    if (
        client.latest is None
        or client.latest.finished is None
        or client.latest.finished.status not in ("parked", "finished")
    ):
        return status
    run = client.latest.run
    if client.latest.finished.status == "parked":
        if wanted_paused:
            from amph_tui.protocol.commands import Pause

            client.store.post(run, Pause())
        client.detach(run)
        print_notice(f"Attach with: amph-tui open {run}")
    if flags.get("as_json"):
        click.echo(json_line(f'{{"run": "{run}"}}'), nl=False)
    else:
        print_output(run)
    return 0


def _announce(client: RunClient, run: str, options: RunOptions) -> str:
    """Print which agent file is about to run, and return the run's full id."""
    info = client.info(run)
    options.rerun_tools |= options.yes
    print_notice(f"Loading {client.agent_of(info.id, options)}")
    streams = consent.standard_streams()
    needs_confirmation = info.imported and not (options.agent or options.command) and consent.can_ask(streams)
    if needs_confirmation and not consent.confirm("This run was imported. Run that file?", streams):
        raise LaunchError("Nothing was run.")
    return info.id


def _tools_run_since(client: RunClient, run: str, at: int) -> str:
    from amph_tui.journal.skimming import skim
    from amph_tui.sessions.storage import translate_store_errors
    from amph_tui.state.forking import tools_run_since
    from amph_tui.state.way_on import tally

    with translate_store_errors():
        state = skim(client.store, run)
        for event in client.store.events(run, state.seq):
            state.apply(event)
    return tally(tools_run_since(state, at)) if at <= len(state.histories[0].steps) else ""


def _exit_with(status: int) -> None:
    click.get_current_context().exit(status)
