"""A report in words, for the table and for the screen."""

from __future__ import annotations

from collections.abc import Iterator

from amph_tui.evals.report import CaseResult, Difference, Report, Variant
from amph_tui.evals.statistics import Count
from amph_tui.formats.display import counted, dollars, one_line, value_line

VARIANT_HEADINGS = ("PASSED", "RATE", "95% INTERVAL", "TOKENS", "COST")


def percent(rate: float) -> str:
    """A rate is never rounded to all or to none."""
    return f"{rate:.0%}" if rate in (0, 1) else f"{min(0.99, max(0.01, rate)):.0%}"


def title(report: Report) -> str:
    if fork := report.runs[0].trial.fork:
        return f"Experiment {report.id} · {report.agent} · run {fork.parent} from step {fork.at}"
    sizes = f"{counted(len(report.cases), 'case')}, {counted(len(report.runs), 'run')}"
    return f"Eval {report.id} · {report.agent} · {sizes}"


def variant_cells(variant: Variant) -> list[str]:
    (low, high), totals = variant.interval, variant.totals
    passed, between = f"{variant.tally('passed'):,} of {len(variant.runs):,}", f"{percent(low)} to {percent(high)}"
    return [passed, percent(variant.pass_rate), between, f"{totals.tokens:,}", totals.cost_text]


def case_cell(case: CaseResult | None) -> str:
    if case is None:
        return ""
    (passed, runs), ended = case.count, case.ended.runs
    sign = "✓" if passed == runs else "~" if case.is_flaky else "…" if passed == ended else "✗"
    return f"{sign} {passed}/{runs}"


def verdict(report: Report, difference: Difference) -> str:
    lead = f"{difference.after} against" if report.variants[1:] else "Against"
    is_the_edit = report.is_experiment and difference in report.against_first
    lead = "The effect of the edit" if is_the_edit else f"{lead} {difference.before}"
    if not difference.pairs:
        return f"{lead}: no case has results on both sides."
    (before, after), p = difference.rates, difference.p_value
    shown = "p < 0.001" if p < 0.001 else f"p = {p:.{3 if p < 0.1 else 2}f}"
    chance = "could be chance" if difference.could_be_chance else "is unlikely to be chance"
    text = f"{lead}: {percent(before)} → {percent(after)}"
    if len(difference.pairs) > 1:
        text += f", with {counted(len(difference.better), 'case')} better and {len(difference.worse):,} worse"
    text += f". The difference {chance} ({shown})." if before != after else ". That is no difference overall."
    if any(difference.errors):
        text += " Errors count as failures: {:,} before and {:,} after.".format(*difference.errors)
    if difference.unmatched:
        text += f" It leaves out {counted(difference.unmatched, 'case')} that only one side has results for."
    if difference.redefined:
        text += f" The expectations of {counted(difference.redefined, 'case')} have changed."
    return text


def movement(before: Count, after: Count) -> str:
    return f"{before.passed}/{before.runs} → {after.passed}/{after.runs}"


def remarks(report: Report) -> Iterator[str]:
    """What a reader should know before trusting the rates."""
    for change in next((run.trial.changes for run in report.runs if run.trial.changes), ()):
        yield f"The edit: {change.field} = {value_line(change.value, 120)}"
    edited = report.variants[-1].runs[0].options if report.is_experiment else None
    for name, value in (("model", edited.model), ("agent", edited.agent)) if edited else ():
        if value:
            yield f"The edit: the {name} is {one_line(value, 120)}"
    flaky = {name for variant in report.variants for name, case in variant.cases.items() if case.is_flaky}
    if flaky and not report.is_experiment:
        yield f"{counted(len(flaky), 'case')} passed only sometimes (~)."
    if report.repeats_are_alike:
        yield "The repeats are all alike. If the model always gives the same reply, they add no certainty."
    if errors := [run for run in report.runs if run.result == "error"]:
        why = one_line(errors[0].why_in_short, 200)
        yield f"{counted(len(errors), 'run')} ended in an error, and so did not pass: {why}"
    if unfinished := report.overall.tally("unfinished"):
        yield f"{counted(unfinished, 'run')} {'has' if unfinished == 1 else 'have'} not ended, and so not passed yet."
    if usages := [scored.usage for scored in report.judged if scored.usage]:
        tokens = sum(usage.input_tokens + usage.output_tokens for usage in usages)
        cost = dollars(sum(usage.cost or 0 for usage in usages), "≥" * any(usage.cost is None for usage in usages))
        yield (
            f"Model-judged: {report.runs[0].trial.judge_model} scored {counted(len(usages), 'run')}, and may be wrong. "
            f"The totals include its {tokens:,} tokens ({cost})."
        )
    if any(len({run.scored.code for run in each.runs if run.scored}) > 1 for each in report.variants):
        yield "The agent's source changed during this eval, so its runs are not all of the same code."
