"""The `doctor` command, which checks the set-up and says how to fix each fault."""

from __future__ import annotations

import asyncio
import functools
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import click

from amph_tui.cli.flags import open_client, some_options, to_options
from amph_tui.cli.printing import print_output
from amph_tui.config import model_choice
from amph_tui.config.folders import data_folder
from amph_tui.config.model_options import merged, options_text, unknown_notice, without_none
from amph_tui.config.options import LaunchError, RunOptions
from amph_tui.config.settings import Settings
from amph_tui.config.settings_file import PROJECT_FILE, user_settings_path
from amph_tui.formats.user_files import UserFileError, reporting_guesses
from amph_tui.sessions import telemetry, terminal

if TYPE_CHECKING:
    from amph_tui.client import RunClient

Finding = tuple[Literal["ok", "note", "FAULT"], str]
MODEL_SECONDS = 30


@click.command()
@some_options("model", "base_url", "model_options", "skills", "mcp")
@click.option("--offline", is_flag=True, help="Call no model, and start no MCP server.")
def doctor(offline: bool, **flags: Any) -> None:
    """Check settings, store, rules, model, skills and MCP servers. Exits 1 if anything is at fault.

    The model is asked for a reply of a few tokens. Nothing is downloaded.
    """
    client, options = open_client(), to_options(**flags)
    checks = {
        "settings": _settings(client),
        "store": _store(client),
        "rules": _rules(client),
        "model": _model(client, options, offline),
        "skills": _skills(client, options),
        "MCP": _servers(client, options, offline),
        "traces": _traces(),
    }
    faults = 0
    guesses: list[str] = []
    report = functools.cache(guesses.append)  # Several checks read the same file.
    with terminal.redirected() as streams, reporting_guesses(report):
        for guess in client.settings.guesses:
            report(guess)
        for subject, findings in checks.items():
            for level, text in _with_errors_and_guesses(findings, guesses):
                faults += level == "FAULT"
                print_output(f"{level:<6}{subject:<9}" + text.strip().replace("\n", "\n" + " " * 15), streams.output)
    sys.exit(1 if faults else 0)


def _with_errors_and_guesses(findings: Iterator[Finding], guesses: list[str]) -> Iterator[Finding]:
    try:
        yield from findings
    except LaunchError as error:
        yield "FAULT", f"{error.message}\n{error.detail}"
    except UserFileError as error:
        yield "FAULT", str(error)
    while guesses:
        yield "note", guesses.pop(0)


def _settings(client: RunClient) -> Iterator[Finding]:
    files = [str(path) for path in (client.project / PROJECT_FILE, user_settings_path()) if path.exists()]
    problems = [*client.settings.problems, *client.settings.option_faults, *_console_problems(client.settings)]
    yield from (("FAULT", problem) for problem in problems)
    if not problems:
        yield "ok", ", ".join(files) or f"None yet. Yours would go in {user_settings_path()}"
    if client.settings.withheld:
        asks = "".join(f"\n  - {line}" for line in client.settings.withheld)
        yield "note", f"This folder is not trusted, so it may not:{asks}\nTo agree, run: amph-tui trust"


def _console_problems(settings: Settings) -> list[str]:
    from amph_tui.console.keys import check_keymap
    from amph_tui.console.theming import load_themes

    themes, problems = load_themes()
    if settings.theme and settings.theme not in themes:
        problems.append(f"No theme is called {settings.theme!r}. The themes: {', '.join(themes)}.")
    return problems + check_keymap(settings.keys)[1]


def _store(client: RunClient) -> Iterator[Finding]:
    from amph_tui.sessions.storage import translate_store_errors

    with translate_store_errors():
        # This proves that the store can be written, and leaves no run behind.
        client.store.claim(client.store.new_run_id()).release()
        yield "ok", f"{client.store.name} (runs: {len(client.store.runs()):,})"


def _rules(client: RunClient) -> Iterator[Finding]:
    from amph_tui.config.rule_files import RuleFiles

    rule_files = RuleFiles(client.project)
    yield (
        "ok",
        "\n".join(
            [
                f"{len(rule_files.rules())} in force. Yours for this project: {rule_files.own}",
                *map(str, rule_files.rules()),
            ]
        ),
    )


def _model(client: RunClient, options: RunOptions, offline: bool) -> Iterator[Finding]:
    from amph_tui.models.base import ModelError
    from amph_tui.models.local import source

    choice = model_choice.flag_choice(options, client.settings) or model_choice.settings_choice(
        options, client.settings
    )
    choice = choice or (None if offline else model_choice.served_choice(options, client.settings))
    choice = choice or model_choice.ModelChoice("local")
    name = choice.name + (f" at {choice.address}" if choice.base_url else "")
    tables = [*options.model_options, *client.settings.model_options]
    given = without_none(merged(tables, choice.name, choice.address))
    if given:
        yield "ok", f"Options: {options_text(given)}"
    if unknown := unknown_notice(given):
        yield "note", unknown
    try:
        if not model_choice.is_local(choice.name):
            if not offline:
                asyncio.run(asyncio.wait_for(_ask(choice, given), MODEL_SECONDS))
            yield "ok", f"{name} {'was not called' if offline else 'answers'}"
        elif not source.local_available():
            yield "FAULT", f"{name} is not installed: {source.INSTALL_HINT}. Or set AMPH_MODEL to another model."
        elif download := source.pending_download(choice.name):
            yield "note", f"{name} is not downloaded yet ({download.size_text}). Its first run asks."
        else:
            yield "ok", f"{name}: {source.locate(choice.name).path}"
    except (ModelError, ValueError) as error:
        yield "FAULT", f"{name}: {error}"
    except TimeoutError:
        yield "FAULT", f"{name} gave no reply in {MODEL_SECONDS} s. Check the address, and that the server is up."


async def _ask(choice: model_choice.ModelChoice, options: dict[str, Any]) -> None:
    # A provider refuses a limit of tokens that is below the budget for thinking.
    thinks = options.keys() & {"thinking", "reasoning_effort"}
    limit = {} if thinks else {"max_completion_tokens" if "max_completion_tokens" in options else "max_tokens": 16}
    await choice.make(options | limit | {"max_retries": 0}).achat("Say ok.")


def _skills(client: RunClient, options: RunOptions) -> Iterator[Finding]:
    from amph_tui.loading import toolsets

    problems: list[str] = []
    folders = [*options.skills, *client.settings.skills, *toolsets.default_skill_folders(client.project)]
    skills = toolsets.load_skills(folders, problems)
    yield from (("FAULT", problem) for problem in problems)
    if skills or not problems:
        yield "ok", ", ".join(skill.name for skill in skills) or "None. Put SKILL.md folders in .agents/skills"


def _servers(client: RunClient, options: RunOptions, offline: bool) -> Iterator[Finding]:
    from amph_tui.loading import toolsets
    from amph_tui.toolkits import ServerConfig, connect_servers
    from amph_tui.toolkits.mcp.config import surroundings_of

    async def probe(server: ServerConfig, log: Path) -> list[Finding]:
        async with connect_servers([server], log) as connected:
            faults: list[Finding] = [("FAULT", problem) for problem in connected.problems if problem not in notes]
            return faults or [("ok", f"{server.name} (tools: {len(connected.tools)})")]

    async def probe_all() -> list[list[Finding]]:
        return await asyncio.gather(*(probe(server, data_folder() / "doctor-mcp.log") for server in servers))

    problems: list[str] = []
    servers = toolsets.load_servers([*options.mcp, *client.settings.mcp], problems)
    yield from (("FAULT", problem) for problem in problems)
    notes = dict.fromkeys(text for server in servers for text in surroundings_of(server).ignored)
    yield from (("note", text) for text in notes)
    if offline:
        yield from (("ok", f"{server.describe()} (not started)") for server in servers)
    else:
        yield from (finding for findings in asyncio.run(probe_all()) for finding in findings)
    if not servers and not problems:
        yield "ok", "None. Add servers with --mcp FILE, or with `mcp` in the settings"


def _traces() -> Iterator[Finding]:
    problems: list[str] = []
    if tracer := telemetry.tracer_for((), problems):
        tracer.close()
        yield "ok", f"Sent by {', '.join(telemetry.exporters())}"
    yield from (("FAULT", problem) for problem in problems)
