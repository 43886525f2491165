"""A metric's level at the two ends, and on which side of them a commit's values lie."""

import math
from collections.abc import Sequence
from statistics import median, variance
from typing import Literal

from msgspec import Struct

FEWEST_RUNS, MOST_RUNS = 3, 9  # of a commit that the answer rests on
_CLEAR_GAP = 20  # runs of each end, times the gap in standard deviations
_CONVINCING = 7  # the logarithm of the odds at which a commit is called


class Levels(Struct, frozen=True, kw_only=True):
    metric: str
    good: float
    bad: float
    noise: float  # the standard deviation of one run
    runs: int  # of each end

    @property
    def threshold(self) -> float:
        return (self.good + self.bad) / 2

    @property
    def clarity(self) -> float:
        """From 1 up, the ends differ beyond noise."""
        gap = abs(self.bad - self.good)
        return gap and (self.runs * gap / self.noise / _CLEAR_GAP if self.noise else math.inf)

    def worsens(self, better: str | None) -> bool:
        """Where the suite does not say which way is better, any change counts."""
        return self.bad != self.good and better != ("higher" if self.bad > self.good else "lower")

    def side_of(self, values: Sequence[float]) -> Literal["good", "bad"] | None:
        """A sequential probability ratio test. None is a close call: run it again."""
        lean = (median(values) - self.threshold) * (self.bad - self.good)
        if len(values) * abs(lean) < _CONVINCING * self.noise**2 and len(values) < MOST_RUNS:
            return None
        return "bad" if lean > 0 else "good"


def levels_of(metric: str, good: Sequence[float], bad: Sequence[float]) -> Levels:
    noise = math.sqrt((_variance(good) + _variance(bad)) / 2)
    return Levels(metric=metric, good=median(good), bad=median(bad), noise=noise, runs=min(len(good), len(bad)))


def _variance(values: Sequence[float]) -> float:
    """Given enough runs, without the farthest: one hiccup of the machine must not hide a real change."""
    middle = median(values)
    return variance(sorted(values, key=lambda value: abs(value - middle))[:-1] if len(values) == MOST_RUNS else values)
