"""How sure a pass rate is, and whether a difference between two could be chance."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

_Z = 1.959964
_NEGLIGIBLE = 1e-15


class Count(NamedTuple):
    """The runs of one case."""

    passed: int
    runs: int


def interval(cases: Sequence[Count]) -> tuple[float, float]:
    """Wilson's 95% interval for the pass rate.

    Repeats of a case tend to agree, so they are worth less than as many cases. The sample counts for what the spread
    between cases shows: at least one run of each case, and at most all runs. With one case, the interval is about it.
    """
    if not (runs := sum(case.runs for case in cases)):
        return 0.0, 1.0
    rate, size = sum(case.passed for case in cases) / runs, float(runs)
    if len(cases) > 1:
        variance = sum((case.passed - rate * case.runs) ** 2 for case in cases) / runs**2
        effective = len(cases) if rate in (0, 1) else rate * (1 - rate) / variance if variance else runs
        size = min(runs, max(len(cases), effective))
    middle, scale = rate + _Z**2 / (2 * size), 1 + _Z**2 / size
    half = _Z * math.sqrt(rate * (1 - rate) / size + _Z**2 / (4 * size**2))
    return 0.0 if rate == 0 else (middle - half) / scale, 1.0 if rate == 1 else (middle + half) / scale


def p_value(pairs: Sequence[tuple[Count, Count]]) -> float:
    """How often a difference this large, either way, would arise if each case's runs were dealt to the sides at random.

    It is exact. With one run a side it is McNemar's test, and with one case a form of Fisher's.
    """
    chances, expected, observed = {0: 1.0}, 0.0, 0
    for before, after in pairs:
        passed, runs = before.passed + after.passed, before.runs + after.runs
        if passed in (0, runs):
            continue
        expected, observed = expected + passed * after.runs / runs, observed + after.passed
        dealt = {
            k: math.comb(passed, k) * math.comb(runs - passed, after.runs - k) / math.comb(runs, after.runs)
            for k in range(min(passed, after.runs) + 1)
        }
        summed: dict[int, float] = defaultdict(float)
        for total, chance in chances.items():
            for k, its_chance in dealt.items():
                summed[total + k] += chance * its_chance
        chances = {total: chance for total, chance in summed.items() if chance > _NEGLIGIBLE}
    distance = abs(observed - expected) - 1e-9
    return min(1.0, sum(chance for total, chance in chances.items() if abs(total - expected) >= distance))
