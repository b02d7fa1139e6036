"""The commands `eval`, `experiment` and `case`."""

from __future__ import annotations

import math
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from amph_tui.cli import consent
from amph_tui.cli.batch_flags import (
    background_option,
    encoding_option,
    limit_options,
    limits_of,
    scorer_option,
    stored_action,
    wait_option,
    worker_option,
)
from amph_tui.cli.flags import (
    assignments,
    at_option,
    complete_agents,
    complete_runs,
    open_client,
    some_options,
    stacked,
    to_options,
)
from amph_tui.cli.printing import json_line, print_notice
from amph_tui.cli.program_flags import TakesProgram, tiers_option
from amph_tui.config.options import LaunchError
from amph_tui.sessions.storage import translate_store_errors

if TYPE_CHECKING:
    from amph_tui.client import RunClient
    from amph_tui.evals.submitting import Plan
    from amph_tui.protocol.trials import Expectations


def _rate(ctx: click.Context, parameter: click.Parameter, rate: float | None) -> float | None:
    if rate is not None and (math.isnan(rate) or not 0 <= rate <= 1):
        raise click.BadParameter("give a rate from 0 to 1, such as 0.9 for 90%.")
    return rate


def _writable(ctx: click.Context, parameter: click.Parameter, file: Path | None) -> Path | None:
    if file and not file.parent.is_dir():
        raise click.BadParameter(f"there is no folder {file.parent}.")
    return file and file.absolute()


_judge_options = stacked(
    scorer_option,
    click.option("--judge", metavar="MODEL", help="The model that judges runs by their criterion."),
    click.option("--judge-base-url", metavar="URL", help='The judge\'s server. Default: --base-url. "" means none.'),
)
_report_options = stacked(
    click.option("--json", "as_json", is_flag=True, help="The report as one JSON object."),
    click.option(
        "--junit",
        metavar="FILE",
        type=click.Path(dir_okay=False, writable=True, path_type=Path),
        callback=_writable,
        help="Also write the report as JUnit XML.",
    ),
    click.option("--headless", is_flag=True, hidden=True),
    wait_option,
    background_option,
)
_expectation_options = stacked(
    click.option("--expected", metavar="TEXT", multiple=True, help="The answer must contain this. Repeatable."),
    click.option("--expected-pattern", metavar="REGEX", help="The answer must have a match for this."),
    click.option(
        "--expected-field",
        metavar="FIELD=VALUE",
        multiple=True,
        callback=assignments,
        help="A final field. Repeatable.",
    ),
    click.option("--must-call", metavar="TOOL", multiple=True, help="A tool that must run. Repeatable."),
    click.option("--must-not-call", metavar="TOOL", multiple=True, help="A tool that must not be called. Repeatable."),
    click.option("--criterion", metavar="TEXT", help="What a model as judge should look for."),
)


@click.command("eval", cls=TakesProgram)
@click.argument("agent", required=False, shell_complete=complete_agents)
@click.argument("cases", required=False, type=click.Path(path_type=Path))
@click.option("--repeat", metavar="N", type=click.IntRange(1), default=1, help="Runs of each case. Default: 1.")
@click.option("--model", "models", metavar="NAME", multiple=True, help="Repeat it to compare models side by side.")
@click.option("--baseline", metavar="EVAL", help="Compare with an earlier eval.")
@click.option("--min-pass-rate", metavar="P", type=float, callback=_rate, help="Exit 1 under this rate, from 0 to 1.")
@_judge_options
@_report_options
@limit_options
@encoding_option
@some_options(
    "base_url", "model_options", "reply_style", "rehearse", "yes", "breakpoints", "skills", "mcp", "workspace"
)
@tiers_option
@worker_option
@click.option("--show", metavar="EVAL", help="Follow an eval and print its report, running nothing.")
@click.option("--resume", metavar="EVAL", help="Go on with an eval, and try again what ended in an error.")
@click.option("--accept-changes", is_flag=True, help="With --resume: go on although the code has been reworded.")
@click.option("--stop", metavar="EVAL", help="Stop every run of an eval for good.")
@click.pass_context
def evaluate(ctx: click.Context, /, **flags: Any) -> None:
    """Run AGENT on each case in CASES, score the runs, and report the pass rate.

    CASES is a goals file. The answer must contain a row's `expected`. Other expectations are `expected_pattern`,
    `expected.FIELD`, `must_call`, `must_not_call` and `judge`. Each run gets its own copy of the workspace.
    EVAL is an eval's id, a unique prefix of one, or `last`.

    To score a program of your own, leave AGENT out: amph-tui eval CASES -- python agent.py {goal}
    """
    if flags["command"] and flags["cases"] is None:
        flags["agent"], flags["cases"] = None, Path(flags["agent"])
    action = stored_action(ctx, flags, ("as_json", "junit", "headless", "baseline", "min_pass_rate"))
    if not action and flags["cases"] is None:
        ctx.fail("Give an AGENT and a file of CASES.")
    _refuse_report_if_detached(ctx, flags)
    from amph_tui.cli.batch_following import follower_for
    from amph_tui.cli.eval_report import follow_and_report
    from amph_tui.evals import submitting
    from amph_tui.fleet.jobs import Jobs

    models = dict.fromkeys(name.strip() or None for name in flags["models"] or [""])
    client, variants = open_client(), [to_options(**flags | {"model": name, "scorers": ()}) for name in models]
    if not action:
        consent.ask_before_start(client, variants[0], downloads=False)
    with follower_for(client, flags) as follower:
        flags["baseline"] = flags["baseline"] and Jobs(client.store).baseline(flags["baseline"])
        if action:
            queued = follower.stored(action, "eval")
        else:
            queued = follower.submit(submitting.submit, variants, flags["cases"], _plan(flags))
        ctx.exit(follow_and_report(follower, queued, flags))


@click.command()
@click.argument("run", shell_complete=complete_runs)
@at_option
@click.option("--repeat", metavar="N", type=click.IntRange(1), default=5, help="Forks on each side. Default: 5.")
@click.option(
    "--edit",
    metavar="PATH=VALUE",
    multiple=True,
    callback=assignments,
    help="The edit: goal, instructions, a field, or any edit path. Repeatable.",
)
@click.option("--note", metavar="TEXT", help="The edit is a note for the model.")
@click.option("--model", metavar="NAME", help="The edit is another model.")
@click.option("--base-url", metavar="URL", help="That model's server.")
@click.option("--agent", metavar="AGENT", shell_complete=complete_agents, help="The edit is another agent file.")
@_expectation_options
@_judge_options
@_report_options
@limit_options
@some_options("yes")
@click.pass_context
def experiment(ctx: click.Context, /, **flags: Any) -> None:
    """Fork RUN from a step, N times with an edit and N times without, and compare their pass rates.

    It first says which tools may run again and what that may cost. A run of an eval keeps its case's expectations,
    unless you give others. The experiment is an eval, so `amph-tui eval --resume` goes on with it.
    """
    _refuse_report_if_detached(ctx, flags)
    from amph_tui.cli.batch_following import follower_for
    from amph_tui.cli.eval_report import follow_and_report
    from amph_tui.evals.experiments import Experiment, Fix, typed_changes

    client = open_client()
    options = to_options(yes=flags["yes"], **{name: flags[name] for name in ("max_steps", "max_tokens", "max_cost")})
    with follower_for(client, flags | {"worker": True}) as follower:
        planned, streams = Experiment(client, _subject(client, flags["run"]), flags["at"]), follower.streams
        changes = typed_changes(planned, flags["edit"]) + ([planned.note(flags["note"])] if flags["note"] else [])
        fix, expects = Fix(changes, flags["model"], flags["base_url"], flags["agent"]), _expectations(flags)
        planned.check(fix, expects, plan := _plan(flags))
        print_notice(f"Loading {client.agent_of(planned.parent, options)}", streams.errors)
        print_notice("\n".join(planned.forecast(plan.repeat)), streams.errors)
        if consent.can_ask(streams) and not options.yes and not consent.confirm("Start them?", streams):
            raise LaunchError("Nothing was run.")
        queued = consent.with_consent(lambda: planned.submit(fix, expects, options, plan, follower.warn), streams)
        ctx.exit(follow_and_report(follower, queued, flags))


@click.command()
@click.argument("run", shell_complete=complete_runs)
@click.argument("file", required=False, type=click.Path(dir_okay=False, path_type=Path))
@click.option("--name", metavar="NAME", help="A name for the case.")
@_expectation_options
def case(run: str, file: Path | None, name: str | None, **flags: Any) -> None:
    """Add RUN's goal and fields as a case to FILE, which is JSON Lines. With no FILE, print the line.

    If you give no expectations, the case expects the tools that RUN called, or what RUN's own case did.
    """
    from amph_tui.evals.saving import append_case, as_it_went, case_line
    from amph_tui.protocol.trials import Expectations
    from amph_tui.state.run_state import RunState

    client, expects = open_client(), _expectations(flags)
    with translate_store_errors():
        state = RunState.of(client.store.events(client.info(run).id))
    line = case_line(state, as_it_went(state) if expects == Expectations() else expects, name)
    if file is None:
        return click.echo(json_line(line), nl=False)
    append_case(file, line)
    return print_notice(f"Added to {file}: {line}")


def _subject(client: RunClient, run: str) -> str:
    """`last` passes over the forks of experiments, so that a second edit is tested on the same run as the first."""
    if run.strip() == "last" and client.info(run).in_experiment:
        run = next((info.id for info in client.store.runs() if not info.in_experiment), run)
    return client.info(run).id


def _refuse_report_if_detached(ctx: click.Context, flags: dict[str, Any]) -> None:
    if flags["detach"] and (flags["junit"] or flags.get("min_pass_rate") is not None):
        ctx.fail("--detach gives no report. Give --junit and --min-pass-rate to `amph-tui eval --show` later.")


def _plan(flags: dict[str, Any]) -> Plan:
    from amph_tui.evals.submitting import Plan

    judge = flags["judge"], flags["judge_base_url"]
    return Plan(flags["repeat"], flags["scorers"], *judge, flags.get("baseline"), limits_of(flags))


def _expectations(flags: dict[str, Any]) -> Expectations:
    from amph_tui.evals.cases import read_expectations

    cells = {name: list(flags[name]) for name in ("expected", "must_call", "must_not_call")}
    cells |= {f"expected.{name}": text for name, text in flags["expected_field"].items()}
    cells |= {"expected_pattern": flags["expected_pattern"], "judge": flags["criterion"]}
    try:
        return read_expectations(cells, None, as_text=True)
    except ValueError as error:
        raise click.UsageError(f"{error}.") from None
