"""Replaying an exported run of a wrapped program, with no model."""

from __future__ import annotations

import asyncio
import tempfile
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from amph_tui.config.model_choice import secrets
from amph_tui.config.options import LaunchError, RunOptions
from amph_tui.gateway.program import Command
from amph_tui.gateway.provider import ChosenModel, Provider
from amph_tui.gateway.running import run_program
from amph_tui.gateway.shared import Gateway
from amph_tui.protocol import events as ev
from amph_tui.runtime.config import EventListener, RunConfig, Services
from amph_tui.runtime.program_seam import ProgramSeam
from amph_tui.sessions import programs, restoring
from amph_tui.sessions.origin import recorded_origin
from amph_tui.sessions.wrapping import command_words, note_sources, start_event, variables_for
from amph_tui.state.run_state import RunState


def check_program(
    past: Sequence[ev.Event], options: RunOptions, here: Path, warn: EventListener, agree: Callable[[str], None]
) -> ev.RunFinished:
    """`agree` is told which tools will run again, and raises if they may not."""
    if not options.command:
        raise LaunchError("This run wrapped a program, and an export never chooses a command. Add: -- python agent.py")
    state, origin = RunState.of(past), recorded_origin(past, here, imported=True)
    program = programs.take_command(origin, options, here)
    words = command_words(program, origin.goal, here)
    note_sources(origin, program, here)
    provider = Provider(programs.choose_upstreams(program, None, here, []))
    if reruns := programs.reruns_notice(state):
        agree(reruns)
    restoring.keep_redacted(past)
    config = RunConfig(
        run=state.run,
        attended=True,
        controls=state.controls,
        origin=origin.model_dump(exclude_defaults=True),
        checking=True,
    )
    seam = ProgramSeam(config, Services(make_model=lambda name, _: ChosenModel(name), listeners=[warn]), past)
    gateway = Gateway(seam, provider, program.tiers, is_a_check=True, may_rerun_tools=options.rerun_tools)
    with tempfile.TemporaryDirectory(prefix="amph-check-", ignore_cleanup_errors=True) as scratch:
        command = Command(words, here, Path(scratch, "log"), variables=variables_for(origin, needs_no_key=True))
        ended = run_program(gateway, command, start_event(origin, program), [*past, ev.InputSent(end=True)], secrets())
        with ThreadPoolExecutor(1) as own_loop:  # the caller may be an async test
            return own_loop.submit(asyncio.run, ended).result()
