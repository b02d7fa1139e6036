"""The tour's stand-in for a model.

It keeps no state and knows only what its prompt says, so it carries on after an edit, a rejection, a resume or a fork.
"""

import json
import re
from dataclasses import dataclass
from typing import Any, Literal

from _market import FIRMS

from amph_tui.models.base import ModelRequest

Stage = Literal["survey", "value", "chart", "report"]
Reply = dict[str, Any]

STEP = re.compile(r"^\[(\d+)\] |Step (\d+) called ", re.MULTILINE)
# A whole call, with its outcome if it has one; or else one that a line of short-term memory has cut off.
CALL = re.compile(r'\b(get_\w+|write_report)\(((?:"(?:[^"\\\n]|\\.)*"|[^"()\n])*)(?:\)|.*?…)(?: -> (.*)| (FAILED))?')


@dataclass
class Call:
    step: int
    tool: str
    arguments: str
    outcome: str
    """Empty once the step has left working memory."""

    @property
    def failed(self) -> bool:
        return self.outcome.startswith("FAILED")

    @property
    def result(self) -> dict[str, Any]:
        try:
            return dict(json.loads(self.outcome))
        except (ValueError, TypeError):
            return {}


class Prompt:
    def __init__(self, request: ModelRequest) -> None:
        self.text = request.messages[-1].content
        self.open = set((request.schema or {}).get("properties", ()))
        self.ticker = self.field("ticker") or "NVK"
        parts = STEP.split(self.text)[1:]
        self.calls = [
            Call(int(number or summarised), tool, arguments, outcome or failed)
            for number, summarised, text in zip(parts[::3], parts[1::3], parts[2::3], strict=True)
            for tool, arguments, outcome, failed in CALL.findall(text)
        ]

    def field(self, name: str) -> str:
        found = re.search(rf"^{name} \(.*\):\n(.*)", self.text, re.MULTILINE)
        return found[1] if found else ""

    def last(self, tool: str) -> Call | None:
        """The latest call of a tool about this firm, in as much detail as the prompt has."""
        about = "" if tool in ("get_portfolio", "write_report") else self.ticker
        calls = [call for call in self.calls if call.tool == tool and about in call.arguments]
        return max(calls, key=lambda call: (call.step, len(call.outcome)), default=None)

    def result(self, tool: str) -> dict[str, Any]:
        return made.result if (made := self.last(tool)) else {}

    def lacks(self, skill: str) -> bool:
        return "details" in self.open and f"Skill: {skill}" not in self.text


def reply(request: ModelRequest) -> Reply | str:
    prompt = Prompt(request)
    if request.purpose == "compress":
        return summarise(prompt)
    return {"survey": survey, "value": value, "chart": chart}.get(prompt.field("stage"), report)(prompt)


def survey(prompt: Prompt) -> Reply:
    if prompt.lacks("portfolio-risk"):
        return acquire("I see only the names of my skills. The one on risk should say how to rate.", "skills", 2)
    return act("The rules cap a holding at 25%, so first I need to know what we own.", call("get_portfolio"))


def value(prompt: Prompt) -> Reply:
    if prompt.lacks("fundamental-analysis"):
        return acquire("A new phase clears what I had read. This one needs the skill on fundamentals.", "skills", 0)
    if not prompt.last("get_financials"):
        return act("The skill says to start from the accounts.", call("get_financials", ticker=prompt.ticker))
    if not prompt.last("get_valuation"):
        calls = [call("get_valuation", ticker=ticker) for ticker in FIRMS]
        return act("A ratio means little alone, so I value all three firms at once.", *calls)
    if not (ratios := prompt.result("get_valuation")):
        return finish("I have no ratios to go on, so I cannot say whether the share is cheap.")
    if "reflection" in prompt.open:
        return {"reflection": "I have the accounts and the ratios of all three firms. That is enough to judge by."}
    return finish(f"A P/E of {ratios['pe']} on growth of {ratios['growth_pct']}% is {price_word(ratios)}.")


def chart(prompt: Prompt) -> Reply:
    if prompt.lacks("technical-analysis"):
        return acquire("For prices there is another skill. I read it before I look.", "skills", 1)
    if not (tried := prompt.last("get_trend")):
        return act("The skill prefers a year of prices.", call("get_trend", ticker=prompt.ticker, weeks=52))
    if tried.failed and "52" in tried.arguments:
        why = "That failed, and the error says why. The skill allows 12 weeks instead."
        return act(why, call("get_trend", ticker=prompt.ticker, weeks=12))
    if not (trend := tried.result):
        return finish("I have no prices to go on, so I cannot say what the trend is.")
    return finish(f"At {trend['price']} against an average of {trend['average']}, the trend is {trend_word(trend)}.")


def report(prompt: Prompt) -> Reply:
    sources = {tool: prompt.last(tool) for tool in ("get_portfolio", "get_valuation", "get_trend")}
    faded = [call.step for call in sources.values() if call and not call.outcome]
    if faded and "details" in prompt.open:
        why = "Figures that I need have left working memory. I acquire those steps rather than guess."
        return acquire(why, "cognitive_history", *faded)
    arguments = {
        "get_portfolio": {},
        "get_valuation": {"ticker": prompt.ticker},
        "get_trend": {"ticker": prompt.ticker},
    }
    if missing := [call(tool, **arguments[tool]) for tool, made in sources.items() if not made]:
        return act(f"I lack some figures for {prompt.ticker}, so I fetch them.", *missing)
    shares, ratios, trend = map(prompt.result, sources)
    if not (prompt.ticker in shares and "pe" in ratios and "price" in trend):
        return finish(f"I cannot rate {prompt.ticker}: some of the figures did not reach me.{closing(prompt)}")
    price, direction, share = price_word(ratios), trend_word(trend), shares[prompt.ticker]
    ratings = {("cheap", "up"): "buy" if share <= 25 else "hold", ("dear", "down"): "sell"}
    rating = ratings.get((price, direction), "hold")
    reasons = f"The share is {price}, its trend is {direction}, and it is {share}% of the portfolio."
    if not (written := prompt.last("write_report")):
        if "rehearsal" in prompt.open:
            return {"rehearsal": f"This creates {prompt.ticker}.md in the run's own folder. Nothing else changes."}
        why = f"By the rules on risk this is a {rating}. Writing a file needs your approval."
        return act(why, call("write_report", ticker=prompt.ticker, rating=rating, reasons=reasons))
    filed = f"The report was not saved. {written.outcome.removeprefix('FAILED').lstrip(': ')}"
    if not written.failed:
        changed = written.result.get("rating", rating)
        filed = (
            f"The report is saved as `{written.result['saved']}`." if "saved" in written.result else "It is on file."
        )
        filed += f" You changed its rating to **{changed}**." if changed != rating else ""
    return finish(
        f"# {FIRMS[prompt.ticker]['name']}: {rating}\n\n{reasons}\n\n"
        "| Evidence | Figure | Against |\n|---|---|---|\n"
        f"| P/E | {ratios['pe']} | growth of {ratios['growth_pct']}% |\n"
        f"| Price | {trend['price']} | an average of {trend['average']} |\n"
        f"| Holding | {share}% | a cap of 25% |\n\n{filed}{closing(prompt)}"
    )


def summarise(prompt: Prompt) -> str:
    steps: dict[int, list[str]] = {}
    for made in prompt.calls:
        steps.setdefault(made.step, []).append(f"{made.tool}({made.arguments}){' FAILED' * made.failed}")
    return " ".join(f"Step {step} called {', '.join(calls)}." for step, calls in steps.items()) or "No calls were made."


def closing(prompt: Prompt) -> str:
    notes = prompt.text.partition("Notes from the operator")[2].partition("\n")[2]
    heard = f"\n\nYour notes reached my prompt, though a script cannot follow them:\n\n{notes}" if notes else ""
    return f"{heard}\n\n*These replies were scripted. The engine, the tools and their figures were real.*"


def price_word(ratios: dict[str, Any]) -> str:
    return "cheap" if ratios["pe"] < 1.5 * ratios["growth_pct"] else "dear"


def trend_word(trend: dict[str, Any]) -> str:
    return "up" if trend["price"] > trend["average"] else "down"


def call(tool: str, **arguments: Any) -> Reply:
    return {"tool": tool, "tool_arguments": arguments}


def act(why: str, *calls: Reply) -> Reply:
    return {"step_content": why, "output": list(calls)}


def acquire(why: str, field: str, *indexes: int) -> Reply:
    return {"step_content": why, "details": [{"field": field, "index": index} for index in indexes]}


def finish(answer: str) -> Reply:
    return {"step_content": answer, "finish": True}
