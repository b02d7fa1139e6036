import random

import pytest

from amph_tui.evals.statistics import Count, interval, p_value

PASS, FAIL = Count(1, 1), Count(0, 1)


def test_with_one_run_of_each_case_the_interval_is_wilsons():
    assert interval([PASS] * 8 + [FAIL] * 2) == pytest.approx((0.4902, 0.9433), abs=1e-4)
    assert interval([FAIL] * 10) == pytest.approx((0, 0.2775), abs=1e-4)
    assert interval([Count(8, 10)]) == interval([PASS] * 8 + [FAIL] * 2)


def test_repeats_narrow_the_interval_only_as_far_as_they_add_something():
    assert interval([Count(10, 10)] * 8 + [Count(0, 10)] * 2) == pytest.approx(interval([PASS] * 8 + [FAIL] * 2))
    assert interval([Count(8, 10)] * 10) == pytest.approx(interval([Count(80, 100)]))


def test_the_interval_covers_the_true_rate_when_cases_differ():
    draw = random.Random(0)
    covered = 0
    for _ in range(1000):
        rates = [draw.betavariate(0.7, 0.3) for _ in range(30)]
        low, high = interval([Count(sum(draw.random() < rate for _ in range(5)), 5) for rate in rates])
        covered += low <= 0.7 <= high
    assert covered >= 930


@pytest.mark.parametrize(
    ("pairs", "p"),
    [
        ([(FAIL, PASS)] * 6 + [(PASS, PASS)] * 20, 2 / 64),
        ([(FAIL, PASS)] * 5 + [(PASS, FAIL)], 14 / 64),
        ([(Count(1, 10), Count(8, 10))], 0.005477),
        ([(Count(3, 5), Count(3, 5))], 1),
        ([], 1),
    ],
)
def test_the_test_agrees_with_mcnemar_and_fisher(pairs, p):
    assert p_value(pairs) == pytest.approx(p, abs=1e-6)


def test_no_change_is_called_real_at_most_one_time_in_twenty():
    draw = random.Random(0)

    def side(rate):
        return Count(sum(draw.random() < rate for _ in range(3)), 3)

    evals = ([(side(rate), side(rate)) for rate in (draw.random() for _ in range(20))] for _ in range(600))
    assert 0 < sum(p_value(pairs) < 0.05 for pairs in evals) <= 30
