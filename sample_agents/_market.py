"""Tools on three fictional firms, shared by the analysts and the tour."""

import json
import statistics
from itertools import pairwise
from pathlib import Path
from typing import Any, Literal

from amph_tui import ToolError, run_folder, tool

Ticker = Literal["NVK", "TLM", "QSL"]
Rating = Literal["buy", "hold", "sell"]

DATA = Path(__file__).parent / "data"
FIRMS: dict[str, Any] = json.loads((DATA / "market.json").read_text(encoding="utf-8"))
SKILLS = [
    DATA / "skills" / "investing" / name for name in ("fundamental-analysis", "technical-analysis", "portfolio-risk")
]


@tool(read_only=True)
def get_portfolio() -> dict[str, float]:
    """How much of the portfolio's value each firm is, in percent."""
    values = {ticker: firm["shares_held"] * firm["weekly_closes"][-1] for ticker, firm in FIRMS.items()}
    return {ticker: round(100 * value / sum(values.values()), 1) for ticker, value in values.items()}


@tool(read_only=True)
def get_financials(ticker: Ticker) -> dict[str, Any]:
    """A firm's name and its last accounts, in millions."""
    return {"name": FIRMS[ticker]["name"], **FIRMS[ticker]["accounts"]}


@tool(read_only=True)
def get_valuation(ticker: Ticker) -> dict[str, float]:
    """A firm's price-to-earnings ratio, revenue growth, margin and debt."""
    accounts, price = FIRMS[ticker]["accounts"], FIRMS[ticker]["weekly_closes"][-1]
    return {
        "pe": round(price * accounts["shares"] / accounts["net_income"], 1),
        "growth_pct": round(100 * (accounts["revenue"] / accounts["revenue_last_year"] - 1), 1),
        "margin_pct": round(100 * accounts["net_income"] / accounts["revenue"], 1),
        "debt_to_equity": round(accounts["debt"] / accounts["equity"], 2),
    }


@tool(read_only=True)
def get_trend(ticker: Ticker, weeks: int = 12) -> dict[str, float]:
    """A share's last price, with its average and its weekly volatility over some weeks."""
    closes = FIRMS[ticker]["weekly_closes"]
    if not 3 <= weeks <= len(closes):
        raise ToolError(f"There are prices for 3 to {len(closes)} weeks, not {weeks}.")
    moves = [100 * (after / before - 1) for before, after in pairwise(closes[-weeks:])]
    return {
        "price": closes[-1],
        "average": round(statistics.mean(closes[-weeks:]), 2),
        "volatility_pct": round(statistics.stdev(moves), 1),
    }


def _report(ticker: Ticker, rating: Rating, reasons: str) -> str:
    return f"# {FIRMS[ticker]['name']}: {rating}\n\n{reasons}\n"


def _preview(ticker: Ticker, rating: Rating, reasons: str) -> str:
    return f"Writes {ticker}.md in this run's own folder:\n{_report(ticker, rating, reasons).rstrip()}"


@tool(needs_approval=True, idempotent=True, preview=_preview)
def write_report(ticker: Ticker, rating: Rating, reasons: str) -> dict[str, str]:
    """Save a rating and the reasons for it, and say where."""
    path = run_folder() / f"{ticker}.md"
    path.write_text(_report(ticker, rating, reasons), encoding="utf-8")
    return {"rating": rating, "saved": str(path)}
