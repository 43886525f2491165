import random

from rigrun.bisection.levels import FEWEST_RUNS, MOST_RUNS, Levels, levels_of


def accepted(loss, hiccup=0):
    """Of 500 pairs of ends at 2% noise, how many come to differ clearly."""
    gauss, count = random.Random(1).gauss, 0
    for _ in range(500):
        good, bad = ([gauss(level, 2) for _ in range(MOST_RUNS)] for level in (100, 100 - loss))
        good[1] -= hiccup
        steps = (levels_of("m", good[:runs], bad[:runs]) for runs in range(FEWEST_RUNS, MOST_RUNS + 1))
        count += any(levels.worsens("higher") and levels.clear for levels in steps)
    return count


def test_ends_must_differ_beyond_noise():
    assert accepted(loss=0) <= 5
    assert accepted(loss=10) >= 495
    assert accepted(loss=10, hiccup=40) >= 490


def test_a_steady_metric_needs_only_to_change_for_the_worse():
    assert not levels_of("m", [5, 5, 5], [5, 5, 5]).clear
    levels = levels_of("m", [5, 5, 5], [5.01, 5.01, 5.01])
    assert levels.clear
    assert [levels.worsens(better) for better in ("lower", "higher", None)] == [True, False, True]


def test_a_close_call_is_repeated_but_not_for_ever():
    levels = Levels(metric="m", good=100, bad=90, noise=2.5, runs=6, clear=True)
    assert [levels.side_of([value]) for value in (99, 94, 91)] == ["good", None, "bad"]
    assert levels.side_of([94] * 3) == "bad"
    assert levels.side_of([95.01] * (MOST_RUNS - 1)) is None
    assert levels.side_of([95.01] * MOST_RUNS) == "good"
