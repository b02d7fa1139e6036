"""A report for programs: as JSON, and as JUnit XML."""

from __future__ import annotations

from typing import Any
from xml.etree import ElementTree

from amph_tui.evals import wording
from amph_tui.evals.report import CaseResult, Difference, Report, RunResult, Variant
from amph_tui.formats.display import escaped, one_line
from amph_tui.journal.overview import Totals


def as_json(report: Report) -> dict[str, Any]:
    flaky = {name for variant in report.variants for name, case in variant.cases.items() if case.is_flaky}
    return {
        "eval": report.id,
        "agent": report.agent,
        **_figures(report.overall),
        "judge": report.runs[0].trial.judge_model,
        "cases": [_case(case, is_flaky=name in flaky) for name, case in report.cases.items()],
        "variants": [{"name": variant.name, **_figures(variant)} for variant in report.variants],
        "against_first": [_difference(each) for each in report.against_first],
        "baseline": report.baseline,
        "against_baseline": [_difference(each) for each in report.against_baseline],
        "remarks": list(wording.remarks(report)),
    }


def _spent(totals: Totals) -> dict[str, Any]:
    return {"tokens": totals.tokens, "cost": None if totals.cost_mark == "≥" else round(totals.cost, 8)}


def _figures(variant: Variant) -> dict[str, Any]:
    return {
        "pass_rate": variant.pass_rate,
        "interval": [round(bound, 4) for bound in variant.interval],
        "runs": len(variant.runs),
        "passed": variant.tally("passed"),
        "failed": variant.tally("failed"),
        "errors": variant.tally("error"),
        "unfinished": variant.tally("unfinished"),
        **_spent(variant.totals),
    }


def _case(result: CaseResult, *, is_flaky: bool) -> dict[str, Any]:
    (passed, runs), first = result.count, result.runs[0]
    return {
        "case": result.case.name,
        "goal": first.info.goal,
        "fields": first.options.fields,
        **result.case.expects.model_dump(mode="json", exclude_defaults=True),
        "carried": result.case.carried,
        "pass_rate": passed / runs,
        "flaky": is_flaky,
        "runs": [_run(run) for run in result.runs],
    }


def _run(run: RunResult) -> dict[str, Any]:
    return {
        "run": run.info.id,
        "variant": run.trial.variant or run.info.model,
        "result": run.result,
        "why": run.why,
        "status": run.info.status,
        "answer": run.info.answer,
        "checks": [check.model_dump() for check in run.scored.checks] if run.scored else [],
        **_spent(Totals.of([run.info])),
    }


def _difference(difference: Difference) -> dict[str, Any]:
    return {
        "variant": difference.after,
        "against": difference.before,
        "cases": len(difference.pairs),
        "pass_rate_before": difference.rates[0],
        "pass_rate": difference.rates[1],
        "better": difference.better,
        "worse": difference.worse,
        "p_value": difference.p_value,
        "could_be_chance": difference.could_be_chance,
    }


def as_junit(report: Report) -> bytes:
    """A suite for each variant, and a test for each run."""

    def element(parent: ElementTree.Element, tag: str, text: str = "", **attributes: object) -> ElementTree.Element:
        made = ElementTree.SubElement(parent, tag, {name: _xml(str(value)) for name, value in attributes.items()})
        made.text = _xml(text) or None
        return made

    def counts(variant: Variant) -> dict[str, str]:
        errors = variant.tally("error") + variant.tally("unfinished")
        return {"tests": str(len(variant.runs)), "failures": str(variant.tally("failed")), "errors": str(errors)}

    root = ElementTree.Element("testsuites", counts(report.overall), name=report.id)
    for variant in report.variants:
        suite_name = f"{report.agent} ({variant.name})"
        suite = element(root, "testsuite", name=suite_name, **counts(variant))
        for name, case in variant.cases.items():
            for number, run in enumerate(case.runs, start=1):
                shown = one_line(name, 300) + f" [{number}]" * (len(case.runs) > 1)
                seconds = f"{max(0.0, run.info.updated - run.info.started):.3f}"
                test = element(suite, "testcase", classname=suite_name, name=shown, time=seconds)
                if run.result != "passed":
                    element(test, "failure" if run.result == "failed" else "error", run.why, message=run.why[:300])
                judged = [str(check) for check in (run.scored.checks if run.scored else ()) if check.by == "model"]
                element(test, "system-out", "\n".join([f"Run {run.info.id}", *judged, run.info.answer or ""]))
    ElementTree.indent(root)
    return bytes(ElementTree.tostring(root, encoding="utf-8", xml_declaration=True)) + b"\n"


def _xml(text: str) -> str:
    """XML cannot hold control characters, or the last two code points of the first plane."""
    return escaped(text).replace("\ufffe", "\\ufffe").replace("\uffff", "\\uffff")
