"""A metric's level at the two ends, and on which side of them a commit's values lie."""

import math
from collections.abc import Sequence
from statistics import median
from typing import Literal

from msgspec import Struct

from rigrun.comparison.statistics import RISK_OF_ALARM, RISK_OF_CLEARING, Estimate, estimate

FEWEST_RUNS, MOST_RUNS = 3, 12  # of a commit that the answer rests on


class Levels(Struct, frozen=True, kw_only=True):
    metric: str
    good: float
    bad: float
    noise: float  # the standard deviation of one run
    runs: int  # of each end
    clear: bool  # the ends differ beyond noise

    @property
    def threshold(self) -> float:
        return (self.good + self.bad) / 2

    def worsens(self, better: str | None) -> bool:
        """Where the suite does not say which way is better, any change counts."""
        return self.bad != self.good and better != ("higher" if self.bad > self.good else "lower")

    def side_of(self, values: Sequence[float]) -> Literal["good", "bad"] | None:
        """Once they fit only one level, or cannot be at the threshold. None is a close call: run it again."""
        is_bad = (median(values) - self.threshold) * (self.bad - self.good) > 0
        error = self.noise * math.sqrt(1 / len(values) + 1 / self.runs)
        fits_good, fits_threshold, fits_bad = (
            not Estimate(median(values) - level, error, self.runs - 1).is_clear(RISK_OF_CLEARING)
            for level in (self.good, self.threshold, self.bad)
        )
        if fits_threshold and fits_good == fits_bad and len(values) < MOST_RUNS:
            return None
        return "bad" if is_bad else "good"


def levels_of(metric: str, good: Sequence[float], bad: Sequence[float]) -> Levels:
    step, runs = estimate([new - old for old, new in zip(good, bad, strict=False)]), min(len(good), len(bad))
    noise, clear = step.error * math.sqrt(runs / 2), step.is_clear(RISK_OF_ALARM)
    return Levels(metric=metric, good=median(good), bad=median(bad), noise=noise, runs=runs, clear=clear)
