import random

import pytest

from rigrun.comparison.decision import Decision
from rigrun.comparison.statistics import Estimate
from rigrun.report.differences import describe_difference
from tests.comparison.simulation import DRIFTS, compare, simulate

WANDERING = DRIFTS["wandering by 1% a run"]


def decided(pairs, better="higher"):
    decision = Decision({"m": better}, 1)
    for old, new in pairs:
        if not decision.is_clear:
            decision.add({"m": old}, {"m": new})
    return decision.differences.get("m")


@pytest.mark.parametrize(
    ("risk", "freedom", "tabled"), [(0.025, 1, 12.706), (0.025, 2, 4.303), (0.025, 5, 2.571), (0.001, 10, 4.144)]
)
def test_margins_are_students(risk, freedom, tabled):
    assert Estimate(0, 1, freedom).margin(risk) == pytest.approx(tabled, abs=0.001)


@pytest.mark.parametrize(
    ("old", "new", "better", "verdict"),
    [
        (100, 97.9, "higher", "regression"),
        (100, 98, "higher", "no-regression"),
        (100, 102.1, "lower", "regression"),
        (100, 97, "lower", "better"),
        (-100, -103, "higher", "regression"),
        (0, 0, "lower", "no-regression"),
        (0, 3, "lower", "regression"),
        (3, 0, "higher", "regression"),
        (1e308, 100, "higher", "regression"),
        (1e-320, 100, "lower", "regression"),
    ],
)
def test_a_steady_metric_is_decided_in_four_pairs(old, new, better, verdict):
    assert decided([(old, new)] * 3, better) is None
    difference = decided([(old, new)] * 20, better)
    assert (difference.verdict, len(difference.pairs)) == (verdict, 4)


def test_a_cold_start_of_the_baseline_hides_no_loss():
    difference = decided([(60, 95), *((100 + n % 3 / 10, 95) for n in range(19))])
    assert (difference.verdict, round(difference.change, 2)) == ("regression", -0.05)


def test_a_large_loss_does_not_hide_in_its_own_noise():
    assert decided([(100, 250), (100, 1000), (101, 300), (99, 800)], "lower").verdict == "regression"


def test_a_large_loss_in_every_other_turn_is_a_regression():
    assert decided([(100, 10), (100, 100)] * 10).verdict == "regression"


def test_a_metric_that_was_cleared_is_still_watched():
    decision = Decision({"m": "higher", "noisy": "higher"}, 2)
    for pair in range(20):
        decision.add({"m": 100, "noisy": 100}, {"m": 100 if pair < 4 else 80, "noisy": 50 + pair % 2 * 100})
    assert decision.differences["m"].verdict == "regression"


def test_a_change_from_zero_is_not_given_in_percent():
    assert describe_difference("m", decided([(0, 5000)] * 4, "lower")) == "m is 5000, and the baseline's is 0 (4 pairs)"


def test_much_noise_is_inconclusive():
    difference = compare(random.Random(1), WANDERING, {"m": 0.03}, 1, noise=0.2)["m"]
    assert (difference.verdict, len(difference.pairs)) == ("inconclusive", 20)
    assert difference.low < -0.03 < 0 < difference.high


def test_losses_are_caught_and_more_metrics_raise_no_more_false_alarms():
    assert simulate(300, WANDERING, 0.05).alarms >= 0.95
    same = simulate(1000, WANDERING, 0)
    assert same.alarms < 0.01
    assert same.pairs <= 6
    assert simulate(200, WANDERING, 0, jobs=2, metrics=5).alarms <= 0.01
