"""The `worker` command, which runs a fleet worker."""

from __future__ import annotations

import signal
import time
from dataclasses import replace
from typing import Any

import click

from amph_tui.cli import consent
from amph_tui.cli.batch_flags import scorer_option
from amph_tui.cli.flags import complete_agents, open_client, some_options, to_options
from amph_tui.cli.printing import print_notice
from amph_tui.config.model_options import unknown_notice

DRAIN_SECONDS = 25
"""Less than the 30 that Kubernetes leaves between SIGTERM and SIGKILL."""


@click.command()
@click.argument("agents", metavar="AGENT...", nargs=-1, required=True, shell_complete=complete_agents)
@click.option(
    "--concurrency", "-j", metavar="N", type=click.IntRange(1, 256), default=4, help="Runs at once. Default: 4."
)
@some_options("model", "base_url", "model_options", "reply_style", "skills", "mcp", "workspace")
@scorer_option
@click.option("--yes", "-y", "downloads", is_flag=True, help="Agree to a model's download. It approves no call.")
def worker(agents: tuple[str, ...], concurrency: int, downloads: bool, **flags: Any) -> None:
    """Work on the queued runs of these agents, and of no others, until interrupted.

    With AMPH_DATABASE_URL set to PostgreSQL, start it on any number of machines. A batch's own --model,
    --base-url and --model-option outrank the worker's. On Ctrl-C or SIGTERM the calls in flight finish, and its runs
    go back to the queue.
    """
    from amph_tui.fleet.queue import require_dbos

    require_dbos()
    from amph_tui.cli.signals import Interrupted, end_children, interrupting
    from amph_tui.fleet.agents import FleetAgent
    from amph_tui.fleet.processes import fleet_worker_log_path
    from amph_tui.fleet.worker import FleetWorker
    from amph_tui.scoring.functions import find_scorer
    from amph_tui.sessions import terminal
    from amph_tui.sessions.storage import translate_store_errors

    client, options = open_client(), to_options(**flags)
    client.settings.check_model_options()  # Otherwise each run that this worker takes would fail.
    tables = (*options.model_options, *client.settings.model_options)
    if unknown := unknown_notice({name: None for table in tables for name in table.options}):
        print_notice(unknown)
    for agent in agents:
        consent.ask_before_start(client, replace(options, agent=agent), downloads=False)
        for download in client.consents(replace(options, agent=agent), "download"):
            if downloads:
                download.grant()
            elif options.model:  # Without --model, the batches may name their own models, so nothing is asked.
                consent.ask(download, consent.standard_streams())
    with translate_store_errors(), interrupting(client), terminal.redirected() as streams:
        log = fleet_worker_log_path("worker")
        terminal.use_shared_log(log)
        options.scorers = tuple(find_scorer(spec, client.project) for spec in options.scorers)
        loaded = [FleetAgent(client, agent) for agent in agents]
        serves = {agent.name: replace(options, agent=agent.spec) for agent in loaded}

        def report(line: str) -> None:
            print_notice(f"{time.strftime('%H:%M:%S')}  {line}", streams.errors)

        try:
            with FleetWorker(client, serves, concurrency, report=report, warn=report) as fleet_worker:
                signals = _catch_first_signal()
                report(f"Working on {', '.join(serves)} from {client.store.name}, {concurrency} at a time. Log: {log}")
                while not signals:
                    time.sleep(0.1)
                report(f"Stopping. Calls in flight have {DRAIN_SECONDS} seconds to finish; Ctrl-C cuts them off.")
                fleet_worker.drain(DRAIN_SECONDS)
                raise Interrupted
        except Interrupted:
            end_children()
            report("Stopped. The runs in hand are back in the queue.")
            raise


def _catch_first_signal() -> list[int]:
    """Return a list that receives the first Ctrl-C or SIGTERM. Later signals go to the previous handlers."""
    caught: list[int] = []

    def catch(number: int, frame: object) -> None:
        caught.append(number)
        for each, handler in before.items():
            signal.signal(each, handler)

    before = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}
    for number in before:
        signal.signal(number, catch)
    return caught
